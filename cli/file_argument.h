/* The files that `inspect` and `diff` look into: FILE on disk, or REF:PATH in history.
 * Each call reports its own failure and returns an exit status. */
#pragma once

#include "cli/invocation.h"

struct operand {
    const char *path;
    const struct source *source; /* NULL once it is released */
    struct contents contents;
    struct source file;
    struct object *object;
};

/* Whether the text is FILE or REF:PATH, and not a REF alone. */
bool operand_is_file(const struct invocation *call, const char *text);
/* Opens `*history` when it is first needed. The operand starts zeroed, and must not move. */
int operand_open(const struct invocation *call, struct history **history, const char *text,
                 struct operand *operand);
int operand_open_entry(struct history *history, const struct entry *entry, struct operand *operand);
/* Closes the file and keeps its contents. */
void operand_release(struct operand *operand);
void operand_free(struct operand *operand);
#define AUTO_OPERAND CLEANUP(operand_free)

/* {"name", "dtype", "shape"}. */
json_t *tensor_json(const struct tensor *tensor);

struct shape_text {
    char text[TENSOR_RANK_MAX * 22 + 3];
};

/* "[2, 3]". */
struct shape_text tensor_shape_text(const struct tensor *tensor);
