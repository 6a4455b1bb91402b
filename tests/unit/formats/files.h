/* Small files of each format, spelled out byte by byte. Real writers are in tests/system, and some
 * of their files in tests/fixtures. */
#pragma once

#include "formats/contents.h"
#include "formats/format.h"
#include "sys/containers/buf.h"

#include <criterion/criterion.h>

#ifndef FIXTURES
#define FIXTURES "tests/fixtures"
#endif

#define ADD(file, literal) buf_add(file, literal, sizeof(literal) - 1)
#define AUTO_CONTENTS CLEANUP(contents_free)

struct member {
    const char *name, *data;
    size_t size;
};

#define MEMBER(name, literal)              \
    {                                      \
        name, literal, sizeof(literal) - 1 \
    }

/* A float32 tensor of two elements, whose storage's key is what the opcodes in `key` push. */
#define TENSOR_WITH_KEY(key)                                                    \
    "ctorch._utils\n_rebuild_tensor_v2\n((U\7storagectorch\nFloatStorage\n" key \
    "U\3cpuK\2tQK\0K\2\x85K\1\x85\x89NtR"
#define STATE_DICT "\x80\2}(U\1w" TENSOR_WITH_KEY("U\0010") "U\5epochK\7u."
#define ONE_AND_NAN "\0\0\x80\x3f\0\0\xc0\x7f"

void add_number(struct buf *file, uint64_t value, size_t width);
/* The members end with one that has no name. */
void add_zip(struct buf *file, bool zip64, const struct member *members);
void add_torch_zip(struct buf *file);
void add_torch_legacy(struct buf *file);
void add_safetensors(struct buf *file, const char *header, const void *data, size_t size);
void add_npy(struct buf *file, const char *description, const char *shape, size_t size);

/* A file of tests/fixtures/formats, from its real writer. */
struct buf real_file(const char *name);

struct check check_of(const struct buf *file, const char *name);
enum verdict verdict_of_zip(const struct member *members);
struct contents contents_of(const struct buf *file);
/* The whole file is complete, and no shorter copy could replace it. */
void expect_only_whole_passes(const struct buf *file, const char *format);

/* The same by every rule of a save, compressed or not, for the lengths from `least` to `most`. */
void expect_cuts_refused(const struct buf *file, const char *format, size_t least, size_t most);
enum format_class class_of(const struct buf *file);
/* NAN if the file has none of that name. */
double scalar_of(const struct buf *file, const char *name);

#define VERDICT_OF_ZIP(...) verdict_of_zip((struct member[]){__VA_ARGS__, {0}})
#define CHECK_OF(literal) \
    check_of(&(struct buf){.data = literal, .length = sizeof(literal) - 1}, NULL)
