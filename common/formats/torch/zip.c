#include "formats/torch/zip.h"

#include "formats/pickle/tensor_names.h"
#include "formats/torch/storages.h"

struct members_seen {
    struct check *check;
    VEC(uint32_t) storages; /* the top half of each torch_key() */
    struct span pickle;
    bool has_pickle, has_version, has_code, has_constants;
    bool has_foreign; /* torch.package and torch.export write such archives with no data.pkl */
};

/* The name below the one folder that holds all of the archive. */
static const char *member_path(const struct zip_member *member)
{
    const char *slash = strchr(member->name, '/');
    return slash ? slash + 1 : "";
}

static bool is_bookkeeping(const char *path)
{
    return str_equal(path, "byteorder") || str_equal(path, ".data/serialization_id") ||
           str_equal(path, ".format_version") || str_equal(path, ".storage_alignment") ||
           str_starts(path, "extra/") || str_starts(path, "constants/");
}

static int add_storage(struct members_seen *seen, const struct zip *zip,
                       const struct zip_member *member, const char *key)
{
    struct span data;
    int result = zip_member_data(zip, member, &data);
    if (result < 0)
        return result == -ENODATA ? 0 : result;
    if (seen->storages.count >= LIMIT_TENSORS)
        return -E2BIG;
    return VEC_PUSH(&seen->storages, (uint32_t)(torch_key(key) >> 32));
}

static int note_member(void *context, const struct zip *zip, const struct zip_member *member)
{
    struct members_seen *seen = context;
    const char *path = member_path(member);
    if (str_equal(path, "data.pkl")) {
        int result = zip_is_stored(member) ? zip_member_data(zip, member, &seen->pickle) : 0;
        seen->has_pickle = result == 0;
        return result == -ENODATA ? 0 : result;
    }
    if (str_starts(path, "data/") && !strchr(path + strlen("data/"), '/'))
        return add_storage(seen, zip, member, path + strlen("data/"));
    if (str_equal(path, "version") || str_equal(path, ".data/version"))
        seen->has_version = true;
    else if (str_starts(path, "code/"))
        seen->has_code = true;
    else if (str_equal(path, "constants.pkl"))
        seen->has_constants = true;
    else if (!is_bookkeeping(path))
        seen->has_foreign = true;
    return 0;
}

static int compare_keys(const void *a, const void *b)
{
    return ORDER(*(const uint32_t *)a, *(const uint32_t *)b);
}

static int require_storage(void *context, uint64_t key, size_t element_size)
{
    (void)element_size;
    struct members_seen *seen = context;
    uint32_t wanted = (uint32_t)(key >> 32);
    if (VEC_SEARCH(&seen->storages, &wanted, compare_keys))
        return 0;
    return check_incomplete(seen->check, "it lacks the data of a tensor that it names");
}

static int check_pickle(struct members_seen *seen)
{
    struct cursor cursor;
    cursor_open(&cursor, seen->pickle);
    struct pickle_reader reader = {.cursor = &cursor};
    VEC_SORT(&seen->storages, compare_keys);
    int result = torch_storage_scan(&reader, require_storage, seen);
    if (cursor.error == -ENODATA)
        return check_incomplete(seen->check, "its data.pkl stops before its end");
    return result;
}

static int check_members(struct members_seen *seen)
{
    struct check *check = seen->check;
    /* The first member's padding, or else the names, must show that torch wrote this. */
    if (!str_equal(check->format, "torch-zip") && !(seen->has_version && seen->has_pickle))
        return 1;
    check->format = seen->has_code ? "torchscript" : "torch-zip";
    if (!seen->has_pickle)
        return seen->has_foreign ? -EBADMSG : check_incomplete(check, "it has no data.pkl");
    if (!seen->has_version)
        return -EBADMSG;
    if (seen->has_code && !seen->has_constants && !seen->has_foreign)
        return check_incomplete(check, "it has code but no constants.pkl");
    return seen->pickle.source ? check_pickle(seen) : -EBADMSG;
}

int torch_zip_check(const struct zip *zip, struct check *check)
{
    struct members_seen seen = {.check = check};
    int result = zip_each(zip, note_member, &seen);
    if (result == 0)
        result = check_members(&seen);
    VEC_FREE(&seen.storages);
    return result;
}

/* A pickle NAME.pkl, and its storages in NAME/. */
struct part {
    const char *name;
    struct span pickle;
    placed_storages storages;
};

static int place_member(void *context, const struct zip *zip, const struct zip_member *member)
{
    struct part *part = context;
    const char *path = member_path(member);
    if (!str_starts(path, part->name) || !zip_is_stored(member))
        return 0;
    path += strlen(part->name);
    struct span data;
    int result = zip_member_data(zip, member, &data);
    if (result < 0)
        return result == -ENODATA ? 0 : result;
    if (str_equal(path, ".pkl"))
        part->pickle = data;
    return *path == '/' ? placed_storages_add(&part->storages, torch_key(path + 1), data) : 0;
}

static int list_part(const struct zip *zip, const char *name, const char *prefix,
                     struct listing *listing)
{
    struct part part = {.name = name};
    int result = zip_each(zip, place_member, &part);
    if (result == 0 && part.pickle.source)
        result = pickle_list_object(&part.pickle, prefix, &part.storages, listing);
    VEC_FREE(&part.storages);
    return result;
}

int torch_zip_list(const struct zip *zip, const char *prefix, struct listing *listing)
{
    TRY(list_part(zip, "data", prefix, listing));
    bool is_script = str_equal(listing->contents->check.format, "torchscript");
    return is_script ? list_part(zip, "constants", "constants", listing) : 0;
}
