/* The system call openat2, which programs make through syscall(). Returns a descriptor, -errno, or
 * NOT_OURS to leave the call to the kernel. */
#pragma once

#include <stddef.h>
#include <sys/syscall.h>

#ifndef SYS_openat2
#define SYS_openat2 437
#endif

int openat2_open(int dir, const char *path, const void *how, size_t size);
