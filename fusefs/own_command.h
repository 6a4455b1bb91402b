/* Runs ckptsafe for the mount, which so shares its every rule and needs none of its libraries. */
#pragma once

#define OWN_COMMAND_WORDS_MAX 4

/* `ckptsafe -C DIR WORDS...`, where `words` ends with NULL. The rest is as for command_run(). */
int own_command_run(const char *dir, const char *const words[], const int streams[3]);
