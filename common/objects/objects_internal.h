/* The fields of `struct objects`. Only this folder includes it, which keeps the types of packs out
 * of the rest of the program. */
#pragma once

#include "objects/objects.h"
#include "objects/packs/pack_reader.h"

struct objects {
    struct catalog catalog;
    struct pack_reader_pool pool;
};
