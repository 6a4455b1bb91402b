/* Which compressed stream a file is, and what its first bytes show of the content. This is all
 * that the shim can tell, as it links no library: decoded_check.h does the rest. */
#pragma once

#include "formats/parsing/parser.h"

#define COMPRESSED_PICKLE "compressed-pickle" /* or a compressed file of torch's */

enum compression {
    COMPRESSION_NONE,
    COMPRESSION_GZIP,
    COMPRESSION_ZLIB,
    COMPRESSION_BZIP2,
    COMPRESSION_XZ,
    COMPRESSION_LZMA,
    COMPRESSION_ZSTD,
    COMPRESSION_LZ4,
};

#define COMPRESSION_SIGNATURE_MAX 6
/* `bytes` are that many, with zeros past the file's end. */
enum compression compression_of(const uint8_t *bytes);
const char *compression_name(enum compression compression);
/* Whether the file ends within one of the signatures. */
bool compression_is_stub(const struct file_head *head);

/* COMPRESSED_PICKLE, "nemo", or else the compression's name. The content of bzip2 and zstd cannot
 * be seen. */
const char *compression_recognise(const struct file_head *head);
/* Only sets check->compression. */
int compression_check(const struct file_head *head, struct check *check);
