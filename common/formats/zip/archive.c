#include "formats/zip/archive.h"

#include "formats/hdf5.h"
#include "formats/numpy/npz.h"
#include "formats/torch/zip.h"
#include "formats/zip/sb3.h"

#include <stdio.h>

struct members_seen {
    struct check *check;
    const char *file_name;
    size_t archives, members, arrays;
    bool keras_metadata, keras_config, keras_weights;
};

const char *archive_recognise(const struct file_head *head)
{
    if (memcmp(head->bytes, ZIP_END_SIGNATURE, 4) == 0)
        return "zip";
    if (memcmp(head->bytes, ZIP_MEMBER_SIGNATURE, 4) != 0)
        return NULL;
    uint64_t name_end = ZIP_HEADER_SIZE + load_le(head->bytes + 26, 2);
    uint64_t data = name_end + load_le(head->bytes + 28, 2);
    /* "FB" is the padding with which torch aligns its members. */
    if (span_has(head->file, name_end - 9, "/data.pkl", 9) ||
        (data > name_end && span_has(head->file, name_end, "FB", 2)))
        return "torch-zip";
    if (span_has(head->file, name_end - 4, ".npy", 4))
        return "npz";
    if (sb3_recognise(head, data))
        return "sb3";
    return span_has(head->file, data, "{\"keras_version\"", 16) ? "keras" : "zip";
}

typedef int archive_visitor(void *context, const struct zip *zip);

/* Whether what follows an archive is the start of another. */
static bool starts_member(struct span rest)
{
    size_t length = MIN(rest.end - rest.start, 4);
    return length && span_has(rest, rest.start, ZIP_MEMBER_SIGNATURE, length);
}

/* Visits each archive of a file, last first. Most files are one; a shard of torch's distributed
 * checkpoints is one for each tensor. */
static int archive_each(struct span file, archive_visitor *visit, void *context)
{
    struct zip zip;
    TRY(zip_find_last(file, &zip));
    if (starts_member((struct span){file.source, zip.span.end, file.end}))
        return -ENODATA;
    for (uint64_t seen = 0; seen < LIMIT_TENSORS; seen++) {
        /* An archive with no other before it is a member of one that has lost its end. */
        struct zip before = {0};
        if (zip.span.start > file.start)
            TRY(zip_find_ending((struct span){file.source, file.start, zip.span.start}, &before));
        TRY(visit(context, &zip));
        if (!before.span.source)
            return 0;
        zip = before;
    }
    return -E2BIG;
}

static int check_keras_weights(const struct zip *zip, const struct zip_member *member)
{
    struct span data;
    struct check inner = {0};
    if (!member->size)
        return -ENODATA;
    if (!zip_is_stored(member) || !str_ends(member->name, ".h5"))
        return 0;
    TRY(zip_member_data(zip, member, &data));
    int result = hdf5_check_span(data, &inner);
    return result == -EBADMSG || inner.left_open ? 0 : result;
}

static int check_member(void *context, const struct zip *zip, const struct zip_member *member)
{
    struct members_seen *seen = context;
    seen->members++;
    seen->arrays += str_ends(member->name, ".npy");
    seen->keras_metadata |= str_equal(member->name, "metadata.json");
    seen->keras_config |= str_equal(member->name, "config.json");
    if (str_starts(member->name, "model.weights.") || str_starts(member->name, "variables.")) {
        int result = check_keras_weights(zip, member);
        seen->keras_weights |= result == 0;
        return result == -ENODATA ? 0 : result;
    }
    return npz_check_member(zip, member, seen->check);
}

static int check_archive(void *context, const struct zip *zip)
{
    struct members_seen *seen = context;
    struct check *check = seen->check;
    seen->archives++;
    int result = torch_zip_check(zip, check);
    if (result > 0)
        result = sb3_check(zip, check);
    if (result <= 0)
        return result;

    TRY(zip_each(zip, check_member, seen));
    if (!seen->members)
        return check_doubtful(check);
    bool named_keras = seen->file_name && str_ends(seen->file_name, ".keras");
    if (seen->keras_metadata && (named_keras || str_equal(check->format, "keras"))) {
        check->format = "keras";
        if (!seen->keras_config || !seen->keras_weights)
            return check_incomplete(check, "it lacks the model's configuration or weights");
    } else if (seen->arrays == seen->members) {
        check->format = "npz";
    }
    return 0;
}

int archive_check(const struct file_head *head, struct check *check)
{
    const char *name = head->name;
    struct members_seen seen = {.check = check, .file_name = name};
    int result = archive_each(head->file, check_archive, &seen);
    if (str_equal(check->format, "torch-zip") &&
        (seen.archives > 1 || (name && str_ends(name, ".distcp"))))
        check->format = "torch-dcp";
    if (result == -ENODATA && !check->reason)
        return check_incomplete(check, "its zip directory is missing");
    /* An end was found, but not this file's. */
    return result == -EBADMSG && !seen.archives ? check_doubtful(check) : result;
}

typedef VEC(struct zip) archives;

static int collect_archive(void *context, const struct zip *zip)
{
    return VEC_PUSH((archives *)context, *zip);
}

/* A shard's tensors are named in another file, so here they go by their place. */
int archive_list(struct span file, struct listing *listing)
{
    AUTO_VEC archives found = {0};
    TRY(archive_each(file, collect_archive, &found));
    const char *format = listing->contents->check.format;
    for (size_t i = 0; i < found.count; i++) {
        const struct zip *zip = &found.items[found.count - 1 - i];
        char prefix[24] = "";
        if (str_equal(format, "torch-dcp"))
            snprintf(prefix, sizeof prefix, "%zu", i);
        if (str_starts(format, "torch"))
            TRY(torch_zip_list(zip, prefix, listing));
        else
            TRY(npz_list(zip, listing));
    }
    return 0;
}
