/* The commit that a working directory stands on, read from git's files: the shim runs no git. */
#pragma once

#include "sys/containers/buf.h"

bool git_head(const char *directory, struct buf *commit);
bool git_is_commit_name(const char *text);
