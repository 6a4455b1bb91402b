#include "fusefs/own_command.h"

#include "sys/command.h"
#include "sys/path.h"

int own_command_run(const char *dir, const char *const words[], const int streams[3])
{
    AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
    AUTO_FREE char *program = self ? path_find_sibling(self, "ckptsafe") : NULL;
    const char *argv[3 + OWN_COMMAND_WORDS_MAX + 1] = {program ? program : "ckptsafe", "-C", dir};
    for (size_t i = 0; i < OWN_COMMAND_WORDS_MAX && words[i]; i++)
        argv[3 + i] = words[i];
    return command_run(argv, streams);
}
