/* What format a checkpoint file has, and whether it is whole. Nothing is ever executed.
 *
 * To add a format, write a parser as parsing/parser.h describes, and give it a row in the table at
 * the top of format.c. A format that is a zip is told from the others in zip/archive.c instead.
 *
 * Input is untrusted. Past the limits in parsing/limits.h a file is opaque bytes: a check stops
 * with VERDICT_UNKNOWN, and a listing is empty. */
#pragma once

#include "formats/check.h"
#include "sys/source.h"

/* The format's name from the first bytes alone, or NULL. format_check() may find a closer one. */
const char *format_recognise(const struct source *source);

enum format_class {
    FORMAT_UNKNOWN,
    FORMAT_CONTAINER, /* a generic one, which could as well hold data */
    FORMAT_MODEL,     /* the content alone proves a model, or a simulation's restart file */
};

/* From the first bytes, so the file may be cut short. One small read settles most files. */
enum format_class format_class_of(const struct source *source);

/* Runs inside the host program: under 512 KiB of memory and 16 KiB of stack for any real
 * checkpoint, and it reads structure only. `name` is the file's name, for the formats that only a
 * name tells apart; it may be NULL. A read error or a lack of memory gives VERDICT_UNKNOWN. */
struct check format_check(const struct source *source, const char *name);

struct listing;

/* Checks the file, and then has the same parser add to the listing. A file of no known format is
 * read as JSON or YAML. Errors are those of parsing/cursor.h. Commands use contents_read(). */
int format_list(const struct source *source, const char *name, struct listing *listing);
