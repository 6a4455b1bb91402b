#include "report/export/safetensors_export.h"

#include "formats/safetensors.h"
#include "formats/tensors/elements.h"
#include "objects/progress_meter.h"
#include "report/json_values.h"
#include "store/log/writer_id.h"
#include "store/names.h"
#include "store/problem.h"
#include "sys/path.h"

#include <endian.h>
#include <stdio.h>

#define BLOCK MIB
/* How the header of every export begins. */
#define HEADER_START "{\"__metadata__\":{\"format\":\"pt\",\"ckptsafe\":"

struct item {
    const struct weights_file *file;
    const struct tensor *tensor;
    size_t place;
};

typedef VEC(struct item) items;

/* The widest first, so that each tensor is aligned. */
static int by_width(const void *left, const void *right)
{
    const struct item *a = left, *b = right;
    int order = ORDER(dtype_size(b->tensor->dtype), dtype_size(a->tensor->dtype));
    return order ? order : ORDER(a->place, b->place);
}

static int list_items(const struct version_weights *found, items *list, struct buf *why)
{
    VEC_EACH (each, &found->files) {
        const struct weights_file *file = *each;
        for (size_t i = 0; file->chosen && i < file->weights.tensors.count; i++) {
            const struct tensor *tensor = file->weights.tensors.items[i];
            if (!tensor_can_be_exported(file->file.source, tensor)) {
                problem_say(why, "cannot export '%s' of '%s': %s", tensor->name, file->file.path,
                            safetensors_dtype_code(tensor->dtype)
                                ? "its elements cannot be decoded, or are not in the file"
                                : "safetensors has no such type");
                return problem_hint(why, "`ckptsafe restore` copies the whole file");
            }
            if (VEC_PUSH(list, (struct item){file, tensor, list->count}) < 0)
                return problem_with(why, -ENOMEM, "cannot export");
        }
    }
    VEC_SORT(list, by_width);
    return 0;
}

static int make_header(const items *list, uint32_t version, struct export *export, struct buf *out)
{
    json_t *header = json_pack("{s{ss so}}", "__metadata__", "format", "pt", "ckptsafe",
                               json_sprintf("v%u", version));
    int failed = 0;
    VEC_EACH (item, list) {
        const struct tensor *tensor = item->tensor;
        json_t *shape = json_array(), *name = json_text(weights_file_name_of(item->file, tensor));
        struct tensor shown = safetensors_header_shape(tensor);
        for (unsigned axis = 0; axis < shown.rank; axis++)
            failed |= json_array_append_new(shape, json_integer((json_int_t)shown.shape[axis]));
        uint64_t start = export->bytes;
        export->bytes += tensor_elements(tensor) * dtype_size(tensor->dtype);
        failed |= json_object_set_new(
            header, json_string_value(name),
            json_pack("{ss so s[II]}", "dtype", safetensors_dtype_code(tensor->dtype), "shape",
                      shape, "data_offsets", (json_int_t)start, (json_int_t) export->bytes));
        json_decref(name);
    }
    bool whole = json_object_size(header) == list->count + 1;
    AUTO_FREE char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    if (!text || !whole)
        return text ? -ENOTUNIQ : -ENOMEM;
    size_t padding = -strlen(text) % 8;
    uint64_t length = htole64(strlen(text) + padding);
    buf_add(out, &length, sizeof length);
    buf_printf(out, "%s%*s", text, (int)padding, "");
    export->tensors = list->count;
    return out->error;
}

static int write_file(int fd, const struct buf *header, const items *list, uint64_t bytes)
{
    AUTO_FREE char *block = malloc(BLOCK);
    AUTO_METER struct meter meter;
    const struct pace *pace = meter_start(&meter, "exporting", bytes);
    TRY(block ? file_write_all(fd, header->data, header->length) : -ENOMEM);
    VEC_EACH (item, list) {
        AUTO_ELEMENTS struct element_reader reader;
        TRY(elements_open(&reader, item->file->file.source, item->tensor));
        for (ssize_t count; (count = elements_read(&reader, block, BLOCK));) {
            TRY(count);
            TRY(file_write_all(fd, block, count * dtype_size(item->tensor->dtype)));
            TRY(pace_step(pace, count * dtype_size(item->tensor->dtype)));
        }
    }
    return file_sync(fd);
}

static bool may_replace(const char *path)
{
    struct stat status;
    char start[8 + sizeof HEADER_START - 1];
    AUTO_CLOSE int fd = file_open_regular(AT_FDCWD, path, &status);
    return fd == -ENOENT || (fd >= 0 && (!status.st_size ||
                                         (file_read_exact(fd, start, sizeof start, 0) == 0 &&
                                          memcmp(start + 8, HEADER_START, sizeof start - 8) == 0)));
}

/* It has no readers that the saved files kept out. */
static int write_and_name(const char *to, const struct buf *header, const items *list,
                          uint64_t bytes)
{
    mode_t mode = 0666;
    VEC_EACH (item, list)
        mode &= item->file->file.entry->stamp.mode | 0600;
    AUTO_FREE char *folder_path = path_folder(to);
    AUTO_FREE char *staged =
        str_format(STAGED_PREFIX "%s", event_tag(writer_id_new().text, 1).text);
    AUTO_CLOSE int folder = folder_path && staged
                                ? file_open_at(AT_FDCWD, folder_path, O_RDONLY | O_DIRECTORY, 0)
                                : -ENOMEM;
    AUTO_CLOSE int fd =
        folder < 0 ? folder : file_open_at(folder, staged, O_WRONLY | O_CREAT | O_EXCL, mode);
    TRY(fd);
    int result = write_file(fd, header, list, bytes);
    if (result == 0)
        result = sys_result(renameat(folder, staged, folder, path_base(to)));
    if (result < 0)
        unlinkat(folder, staged, 0);
    return result < 0 ? result : file_sync(folder);
}

int export_weights(const struct version_weights *found, uint32_t version, struct export *export,
                   struct buf *why)
{
    AUTO_VEC items list = {0};
    AUTO_BUF struct buf header = {0};
    struct stamp stamp;
    if (stamp_at(AT_FDCWD, export->to, &stamp) == 0 && stamp.mode && !S_ISREG(stamp.mode) &&
        !S_ISLNK(stamp.mode))
        return problem_say(why, "'%s' is not a regular file", export->to);
    if (!export->force && stamp.mode && !may_replace(export->to)) {
        problem_say(why, "'%s' exists, and is no earlier export", export->to);
        return problem_hint(why, "choose another name, or replace it with --force");
    }
    TRY(list_items(found, &list, why));
    int result = make_header(&list, version, export, &header);
    if (result == 0)
        result = write_and_name(export->to, &header, &list, export->bytes);
    return result < 0 ? problem_with(why, result, "cannot export to '%s'", export->to) : 0;
}
