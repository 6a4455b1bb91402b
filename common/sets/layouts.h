/* Whether a group has a known framework's layout, going by what its folders hold. */
#pragma once

#include "frameworks/frameworks.h"
#include "sets/groups.h"

struct layout {
    const struct framework *framework; /* NULL if none is recognised */
    const struct member *marker;       /* the file that it needs, if any set has had that */
    bool satisfied;                    /* the set at hand has it */
    bool guessed; /* from the files that its first checkpoint begins with, which others write too */
};

struct layout layout_of(const struct group *group);
