/* What torch.save and torch.jit.save write: FOLDER/data.pkl, and FOLDER/data/KEY for each storage.
 * After an exception torch still closes the archive, so a sound zip proves nothing by itself. */
#include "formats/pickle/graph.h"
#include "formats/torch/storages.h"
#include "formats/zip/archive.h"

struct directory_scan {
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

static int add_storage(struct directory_scan *scanned, const struct zip *zip,
                       const struct zip_member *member, const char *key)
{
    struct span data;
    int result = zip_member_data(zip, member, &data);
    if (result < 0)
        return result == -ENODATA ? 0 : result;
    if (scanned->storages.count >= LIMIT_TENSORS)
        return -E2BIG;
    return VEC_PUSH(&scanned->storages, (uint32_t)(torch_key(key) >> 32));
}

static int survey_member(void *context, const struct zip *zip, const struct zip_member *member)
{
    struct directory_scan *scanned = context;
    const char *path = member_path(member);
    if (str_equal(path, "data.pkl")) {
        int result = zip_is_stored(member) ? zip_member_data(zip, member, &scanned->pickle) : 0;
        scanned->has_pickle = result == 0;
        return result == -ENODATA ? 0 : result;
    }
    if (str_starts(path, "data/") && !strchr(path + strlen("data/"), '/'))
        return add_storage(scanned, zip, member, path + strlen("data/"));
    if (str_equal(path, "version") || str_equal(path, ".data/version"))
        scanned->has_version = true;
    else if (str_starts(path, "code/"))
        scanned->has_code = true;
    else if (str_equal(path, "constants.pkl"))
        scanned->has_constants = true;
    else if (!is_bookkeeping(path))
        scanned->has_foreign = true;
    return 0;
}

static int compare_keys(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

static int require_storage(void *context, uint64_t key, size_t element_size)
{
    (void)element_size;
    struct directory_scan *scanned = context;
    uint32_t wanted = (uint32_t)(key >> 32);
    if (scanned->storages.count && bsearch(&wanted, scanned->storages.items,
                                           scanned->storages.count, sizeof wanted, compare_keys))
        return 0;
    return incomplete(scanned->check, "it lacks the data of a tensor that it names");
}

static int check_pickle(struct directory_scan *scanned)
{
    struct cursor cursor;
    cursor_open(&cursor, scanned->pickle);
    struct pickle_reader reader = {.cursor = &cursor};
    VEC_SORT(&scanned->storages, compare_keys);
    int result = torch_storage_scan(&reader, require_storage, scanned);
    if (cursor.error == -ENODATA)
        return incomplete(scanned->check, "its data.pkl stops before its end");
    return result;
}

static int judge(struct directory_scan *scanned)
{
    struct check *check = scanned->check;
    /* The first member's padding, or else the names, must show that torch wrote this. */
    if (!str_equal(check->format, "torch-zip") && !(scanned->has_version && scanned->has_pickle))
        return 1;
    check->format = scanned->has_code ? "torchscript" : "torch-zip";
    if (!scanned->has_pickle)
        return scanned->has_foreign ? -EBADMSG : incomplete(check, "it has no data.pkl");
    if (!scanned->has_version)
        return -EBADMSG;
    if (scanned->has_code && !scanned->has_constants && !scanned->has_foreign)
        return incomplete(check, "it has code but no constants.pkl");
    return scanned->pickle.source ? check_pickle(scanned) : -EBADMSG;
}

int torch_zip_check(const struct zip *zip, struct check *check)
{
    struct directory_scan scanned = {.check = check};
    int result = zip_each(zip, survey_member, &scanned);
    if (result == 0)
        result = judge(&scanned);
    VEC_FREE(&scanned.storages);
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
