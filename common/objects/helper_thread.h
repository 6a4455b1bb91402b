/* Threads that work in the background of a program, and leave signals to its own threads. */
#pragma once

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* False if there is no thread to be had. */
static inline bool helper_thread_start(pthread_t *thread, void *(*work)(void *), void *context)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(thread, NULL, work, context);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return !error;
}
