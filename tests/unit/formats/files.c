#include "tests/unit/formats/files.h"

#include "save/completeness.h"
#include "sys/file.h"

#include <math.h>

void add_number(struct buf *file, uint64_t value, size_t width)
{
    for (size_t i = 0; i < width; i++)
        buf_add(file, &(uint8_t){i < 8 ? value >> 8 * i : 0}, 1);
}

static void add_entry(struct buf *directory, bool zip64, const struct member *member, size_t offset)
{
    ADD(directory, "PK\1\2");
    add_number(directory, 0, 16);
    add_number(directory, zip64 ? UINT32_MAX : member->size, 4);
    add_number(directory, zip64 ? UINT32_MAX : member->size, 4);
    add_number(directory, strlen(member->name), 2);
    add_number(directory, zip64 ? 28 : 0, 12);
    add_number(directory, zip64 ? UINT32_MAX : offset, 4);
    buf_puts(directory, member->name);
    if (zip64) {
        ADD(directory, "\1\0\30\0");
        add_number(directory, member->size, 8);
        add_number(directory, member->size, 8);
        add_number(directory, offset, 8);
    }
}

void add_zip(struct buf *file, bool zip64, const struct member *members)
{
    AUTO_BUF struct buf directory = {0};
    size_t start = file->length;
    for (; members->name; members++) {
        bool by_torch = str_starts(members->name, "archive/");
        add_entry(&directory, zip64, members, file->length - start);
        ADD(file, "PK\3\4");
        add_number(file, 0, 22);
        add_number(file, strlen(members->name), 2);
        add_number(file, by_torch ? 4 : 0, 2);
        buf_puts(file, members->name);
        buf_add(file, "FB\0", by_torch ? 4 : 0);
        buf_add(file, members->data, members->size);
    }
    size_t offset = file->length - start;
    buf_add(file, directory.data, directory.length);
    if (zip64) {
        ADD(file, "PK\6\6");
        add_number(file, 44, 36);
        add_number(file, directory.length, 8);
        add_number(file, offset, 8);
        ADD(file, "PK\6\7");
        add_number(file, 0, 16);
    }
    ADD(file, "PK\5\6");
    add_number(file, 0, 8);
    add_number(file, zip64 ? UINT32_MAX : directory.length, 4);
    add_number(file, zip64 ? UINT32_MAX : offset, 6);
}

void add_torch_zip(struct buf *file)
{
    add_zip(file, false,
            (struct member[]){MEMBER("archive/data.pkl", STATE_DICT),
                              MEMBER("archive/data/0", ONE_AND_NAN),
                              MEMBER("archive/version", "3\n"),
                              {0}});
}

void add_torch_legacy(struct buf *file)
{
    ADD(file, "\x80\2\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19.\x80\2M\xe9\3.\x80\2}.");
    ADD(file, STATE_DICT "\x80\2]U\0010a.\2\0\0\0\0\0\0\0" ONE_AND_NAN);
}

void add_safetensors(struct buf *file, const char *header, const void *data, size_t size)
{
    int padded = (int)(strlen(header) + 7) / 8 * 8;
    add_number(file, padded, 8);
    buf_printf(file, "%-*s", padded, header);
    buf_add(file, data, size);
}

void add_npy(struct buf *file, const char *description, const char *shape, size_t size)
{
    AUTO_FREE char *dict =
        str_format("{'descr': %s, 'fortran_order': False, 'shape': %s, }", description, shape);
    ADD(file, "\x93NUMPY\1\0\166\0");
    buf_printf(file, "%-117s\n", dict);
    add_number(file, 0, size);
}

struct buf real_file(const char *name)
{
    struct buf file = {0};
    AUTO_FREE char *path = str_format("%s/formats/%s", FIXTURES, name);
    cr_assert_eq(file_load_at(AT_FDCWD, path, MIB, &file), 0, "%s", path);
    return file;
}

struct check check_of(const struct buf *file, const char *name)
{
    struct source source = source_of_memory(file->data, file->length);
    return format_check(&source, name);
}

struct contents contents_of(const struct buf *file)
{
    struct source source = source_of_memory(file->data, file->length);
    struct contents contents;
    cr_assert_eq(contents_read(&source, NULL, &contents), 0);
    return contents;
}

void expect_only_whole_passes(const struct buf *file, const char *format)
{
    struct check check = check_of(file, NULL);
    cr_assert_eq(check.verdict, VERDICT_COMPLETE, "%s", check.reason ? check.reason : "unknown");
    cr_assert_str_eq(check.format, format);
    for (struct buf cut = *file; cut.length--;) {
        check = check_of(&cut, NULL);
        cr_assert(check.verdict == VERDICT_INCOMPLETE ? check.reason != NULL
                                                      : check.doubtful && cut.length < 16,
                  "%s passes at %zu of %zu bytes", format, cut.length, file->length);
    }
}

void expect_cuts_refused(const struct buf *file, const char *format, size_t least, size_t most)
{
    AUTO_CONTENTS struct contents whole = contents_of(file);
    cr_assert_str_eq(whole.check.format, format);
    cr_assert_not(completeness_is_in_question(whole.check), "%s is refused whole", format);
    for (struct buf cut = {.data = file->data, .length = least}; cut.length <= most; cut.length++) {
        AUTO_CONTENTS struct contents part = contents_of(&cut);
        cr_assert(completeness_compare(part.check, whole.check), "%s passes at %zu of %zu bytes",
                  format, cut.length, file->length);
    }
}

enum format_class class_of(const struct buf *file)
{
    struct source source = source_of_memory(file->data, file->length);
    return format_class_of(&source);
}

double scalar_of(const struct buf *file, const char *name)
{
    AUTO_CONTENTS struct contents contents = contents_of(file);
    VEC_EACH (scalar, &contents.scalars)
        if (str_equal(scalar->name, name))
            return scalar->value;
    return NAN;
}

enum verdict verdict_of_zip(const struct member *members)
{
    AUTO_BUF struct buf file = {0};
    add_zip(&file, false, members);
    return check_of(&file, "model.keras").verdict;
}
