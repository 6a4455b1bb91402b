#include "report/export/safetensors_export.h"

#include "formats/safetensors.h"
#include "formats/tensors/rounding.h"
#include "report/export/tensor_writing.h"
#include "report/json_values.h"
#include "report/output_file.h"
#include "sys/notice.h"
#include "sys/path.h"
#include "sys/room.h"

#include <endian.h>

/* How the header of every export begins. */
#define HEADER_START "{\"__metadata__\":{\"format\":\"pt\",\"ckptsafe\":"

void export_free(struct export *export)
{
    VEC_EACH (weights, &export->versions)
        version_weights_free(weights);
    VEC_FREE(&export->versions);
    strings_free(&export->not_averaged);
}

void export_put_versions(struct buf *out, const struct export *export)
{
    size_t count = export->versions.count;
    buf_puts(out, count > 1 ? "the mean of " : "");
    for (size_t i = count; i-- > 0;)
        buf_printf(out, "v%u%s", export->versions.items[i].version,
                   i > 1 ? ", " : (i ? " and " : ""));
}

static int newest_first(const void *left, const void *right)
{
    const struct version_weights *a = left, *b = right;
    return ORDER(b->version, a->version);
}

/* The widest first, so that each tensor is aligned. Otherwise as they were saved. */
static int by_width(const void *left, const void *right)
{
    const struct planned_tensor *a = left, *b = right;
    int order = ORDER(dtype_size(b->dense.dtype), dtype_size(a->dense.dtype));
    return order ? order : ORDER(a->place, b->place);
}

static json_t *describe(const struct tensor *dense)
{
    uint64_t end = dense->storage_offset + dense->storage_length;
    struct tensor shown = safetensors_header_shape(dense);
    json_t *shape = json_array();
    for (unsigned axis = 0; axis < shown.rank; axis++)
        if (json_array_append_new(shape, json_integer((json_int_t)shown.shape[axis])) < 0)
            json_decref(TAKE(shape, NULL));
    return json_pack("{ss so s[II]}", "dtype", safetensors_dtype_code(dense->dtype), "shape", shape,
                     "data_offsets", (json_int_t)dense->storage_offset, (json_int_t)end);
}

static int make_header(const export_plan *plan, const struct export *export, struct buf *out)
{
    AUTO_BUF struct buf versions = {0};
    export_put_versions(&versions, export);
    TRY(versions.error);
    json_t *header =
        json_pack("{s{ss ss}}", "__metadata__", "format", "pt", "ckptsafe", versions.data);
    int failed = 0;
    VEC_EACH (planned, plan) {
        json_t *name = json_text(planned->name);
        failed |= json_object_set_new(header, json_string_value(name), describe(&planned->dense));
        json_decref(name);
    }
    bool whole = json_object_size(header) == plan->count + 1;
    AUTO_FREE char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    if (!text || !whole)
        return text ? -ENOTUNIQ : -ENOMEM;
    size_t padding = -strlen(text) % 8;
    uint64_t length = htole64(strlen(text) + padding);
    buf_add(out, &length, sizeof length);
    buf_printf(out, "%s%*s", text, (int)padding, "");
    return out->error;
}

static int write_file(int fd, export_plan *plan, struct export *export,
                      const struct tensor_source **unread)
{
    AUTO_BUF struct buf header = {0};
    VEC_SORT(plan, by_width);
    VEC_EACH (planned, plan) {
        TRY(tensor_place(&planned->dense, export->bytes, false));
        export->bytes += planned->dense.storage_length;
    }
    TRY(make_header(plan, export, &header));
    VEC_EACH (planned, plan)
        planned->dense.storage_offset += header.length;
    TRY(file_write_all(fd, header.data, header.length));
    room_reserve(fd, header.length, export->bytes);
    TRY(tensor_writing_run(plan, fd, export->bytes, unread));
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
static mode_t mode_for(const struct export *export)
{
    mode_t mode = 0666;
    VEC_EACH (weights, &export->versions)
        VEC_EACH (file, &weights->files)
            mode &= (*file)->chosen ? (*file)->file.entry->stamp.mode | 0600 : mode;
    return mode;
}

struct filling {
    export_plan *plan;
    struct export *export;
    const struct tensor_source **unread;
};

static int fill(int fd, void *context)
{
    const struct filling *filling = context;
    return write_file(fd, filling->plan, filling->export, filling->unread);
}

static int check_target(const struct export *export, struct buf *why)
{
    struct stamp stamp;
    if (stamp_at(AT_FDCWD, export->to, &stamp) < 0 || !stamp.mode)
        return 0;
    if (!S_ISREG(stamp.mode) && !S_ISLNK(stamp.mode))
        return problem_say(why, "'%s' is not a regular file", export->to);
    if (export->force || may_replace(export->to))
        return 0;
    problem_say(why, "'%s' exists, and is no earlier export", export->to);
    return problem_hint(why, "choose another name, or replace it with --force");
}

static int list_not_averaged(const export_plan *plan, struct export *export)
{
    VEC_EACH (planned, plan)
        if (planned->sources.count < export->versions.count)
            TRY(strings_add(&export->not_averaged, planned->name));
    return 0;
}

static void warn_of_changes(const export_plan *plan, struct export *export)
{
    const struct planned_tensor *overflowed = NULL, *spoiled = NULL;
    VEC_EACH (planned, plan) {
        export->overflows += planned->overflows;
        overflowed = !overflowed && planned->overflows ? planned : overflowed;
        spoiled = !spoiled && planned->non_finite_in ? planned : spoiled;
    }
    if (export->not_averaged.count)
        notice(NOTICE_WARNING,
               "integers, booleans and packed types have no mean, so they are those of v%u: "
               "'%s'%s",
               export->versions.items->version, export->not_averaged.items[0],
               export->not_averaged.count > 1 ? " and more" : "");
    if (spoiled)
        notice(NOTICE_WARNING, "v%u has NaNs or Infs, as in '%s', and so has the mean",
               spoiled->non_finite_in, spoiled->name);
    if (overflowed)
        notice(NOTICE_WARNING, "values that are too big for %s became %s, as in '%s' (%llu in all)",
               dtype_name(overflowed->dense.dtype),
               rounding_overflow_words(overflowed->dense.dtype), overflowed->name,
               (unsigned long long)export->overflows);
}

int export_weights(struct export *export, struct buf *why)
{
    CLEANUP(export_plan_free) export_plan plan = {0};
    const struct tensor_source *unread = NULL;
    VEC_SORT(&export->versions, newest_first);
    TRY(check_target(export, why));
    TRY(export_plan_make(&export->versions, export->dtype, &plan, why));
    int result = list_not_averaged(&plan, export);
    if (result == 0)
        result = output_file_write(export->to, mode_for(export), fill,
                                   &(struct filling){&plan, export, &unread});
    if (unread) {
        problem_with(why, result, "cannot read '%s' of v%u", unread->file->file.path,
                     unread->weights->version);
        return problem_hint(why, "'ckptsafe verify' tells which versions are damaged");
    }
    if (result < 0)
        return problem_with(why, result, "cannot export to '%s'", export->to);
    export->tensors = plan.count;
    warn_of_changes(&plan, export);
    return 0;
}
