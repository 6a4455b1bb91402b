/* JSON as a stream of tokens, in constant memory. The shim cannot link a JSON library.
 * It is lenient: commas and colons only separate, and Python's NaN and Infinity are numbers. */
#pragma once

#include "formats/parsing/cursor.h"

enum json_token {
    JSON_TOKEN_FAILED, /* see the cursor's error */
    JSON_TOKEN_OBJECT,
    JSON_TOKEN_ARRAY,
    JSON_TOKEN_CLOSE,
    JSON_TOKEN_STRING,
    JSON_TOKEN_WORD, /* a number, true, false or null */
};

/* `text` gets as much of a string or a word as fits. */
enum json_token json_next(struct cursor *cursor, char *text, size_t room);
/* Passes the rest of the value that starts with `token`. */
int json_skip(struct cursor *cursor, enum json_token token);
/* The next key of an object. False at its end, or on an error. */
bool json_next_key(struct cursor *cursor, char *key, size_t room);

/* A decimal number, NaN or Infinity that is all of `text`, in any locale. */
bool json_number(const char *text, double *value);
