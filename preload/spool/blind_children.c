#include "preload/spool/blind_children.h"

#include "preload/guard.h"
#include "preload/spool/spool_waits.h"
#include "store/shim_obstacle.h"

#include <fcntl.h>

/* What may stand around a path in an option, or in a command for a shell. */
#define SEPARATORS " \t\n=,;'\"<>|&@"
#define WORDS_MAX 1024

static bool keeps_shim(char *const envp[])
{
    for (; envp && *envp; envp++)
        if (str_starts(*envp, "LD_PRELOAD=") && strstr(*envp, "libckptsafe"))
            return true;
    return false;
}

static void wait_for_words(const char *argument, unsigned *left)
{
    spool_waits_for_path(AT_FDCWD, argument, true);
    for (size_t length; *(argument += strspn(argument, SEPARATORS)) && *left; argument += length) {
        length = strcspn(argument, SEPARATORS);
        /* Of a pattern, the folder that it starts in. */
        size_t plain = strcspn(argument, "*?[{$");
        while (plain < length && plain && argument[plain - 1] != '/')
            plain--;
        AUTO_FREE char *word = strndup(argument, MIN(plain, length));
        spool_waits_for_path(AT_FDCWD, word, true);
        --*left;
    }
}

void blind_child_wait(const char *program, char *const argv[], char *const envp[])
{
    if (!spool_is_set() || !guard_may_enter() || !program || !argv || !*argv)
        return;
    /* No guard lets the child of a vfork in. But it is the thread that it has stopped. */
    int saved = errno;
    guard_inside = true;
    unsigned left = WORDS_MAX;
    if (spool_glance(settings()->spool, "") != SPOOL_EMPTY &&
        (!keeps_shim(envp) || shim_obstacle(program, &(bool){0})))
        while (*++argv && left)
            wait_for_words(*argv, &left);
    guard_inside = false;
    errno = saved;
}
