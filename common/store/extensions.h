/* What a file name's extension says. Every open() and stat() of the host program asks, so it is one
 * look into a hash table. */
#pragma once

enum extension {
    EXTENSION_NONE,
    EXTENSION_UNKNOWN,
    EXTENSION_IGNORED,
    EXTENSION_UNFINISHED, /* .part */
    EXTENSION_TEXT,
    EXTENSION_JSON,
    EXTENSION_PACKED, /* .zip, .gz */
    EXTENSION_INDEX,  /* of a known framework's small files */
    EXTENSION_WEAK,
    EXTENSION_CHECKPOINT,
};

/* `dot` is the name's last one, or NULL. */
enum extension extension_of(const char *dot);
