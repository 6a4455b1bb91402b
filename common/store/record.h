/* The line that all of the store's own files are made of:
 *
 *     CHECKSUM TYPE KEY=VALUE KEY=VALUE...\n
 *
 * CHECKSUM is the XXH3-64 of the rest of the line, in 16 hex digits. In a value, %XX stands for a
 * byte. A key that is left out means 0 or no text, and readers pass over the keys and types that
 * they do not know. */
#pragma once

#include "sys/containers/buf.h"
#include "sys/hash/hash.h"

void record_begin(struct buf *out, const char *type);
void record_put_text(struct buf *out, const char *key, const char *value);
void record_put_number(struct buf *out, const char *key, int64_t value);
void record_put_hash(struct buf *out, const char *key, struct hash value);
void record_end(struct buf *out);

#define RECORD_FIELDS_MAX 40

struct record {
    const char *type;
    size_t offset; /* of its line in the text */
    size_t count;
    struct {
        const char *key, *value;
    } fields[RECORD_FIELDS_MAX];
};

/* Decodes `text` in place; records point into it. */
struct record_reader {
    char *text;
    size_t length, offset;
    size_t damaged; /* whole lines passed over so far. An unfinished last line is not one. */
};

bool record_next(struct record_reader *reader, struct record *record);
/* NULL if it is left out. */
const char *record_text(const struct record *record, const char *key);
/* Clamped, so that any two can be added or subtracted. */
#define RECORD_NUMBER_MAX (INT64_MAX / 2)
int64_t record_number(const struct record *record, const char *key);
bool record_hash(const struct record *record, const char *key, struct hash *hash);
/* Which of `words` the value is, or -1. */
int record_word(const struct record *record, const char *key, const char *const words[],
                size_t count);
/* Reads one number of a value that has several, and moves past it. */
uint64_t record_digits(const char **text, unsigned base);
