#include "save/data_sets.h"

#include "store/log/writer_log.h"
#include "store/space/removed_dirs.h"
#include "store/word_lists.h"
#include "sys/clock.h"
#include "sys/notice.h"
#include "sys/path.h"

#define FOLDERS_OF_PROOF 8
#define DEPTH_MAX 3
/* What one search may spend: looking at a folder costs 1. And how many files it reads in each. */
#define SEARCH_BUDGET 4096
#define LISTING_COST 64
#define FILES_READ 2
#define HEAD_SIZE (4 * KIB)

/* New names in one directory within WINDOW: of samples, and of files that hold anything at all. */
#define SAMPLES_OF_PROOF 100
#define NAMES_OF_PROOF 1000
#define WINDOW (60 * SECOND)
/* Each of a thousand ranks may save a few files. */
#define NAMES_UNCOUNTED 4

#define CHECKPOINT_NAMES                                                                        \
    "model optim sched scaler ckpt checkpoint chkpt weight param adapter snapshot state epoch " \
    "step iter best last final policy rank shard -of- .distcp .keras .gguf"
#define TRAINING_WORDS "epoch step iter state_dict optim model weight bias param"
#define DATA_FOLDERS "data feat cache sample process embed latent corpus"

/* Threads may race on all that is static here; a count that is off by a few does no harm. */
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_RELAXED)
#define STORE(variable, value) __atomic_store_n(&(variable), value, __ATOMIC_RELAXED)
#define INCREASE(variable) __atomic_add_fetch(&(variable), 1, __ATOMIC_RELAXED)

static const char *extension_in(const char *path)
{
    const char *dot = strrchr(path_base(path), '.');
    return dot ? dot : "";
}

static bool has_sample_name(const char *path)
{
    return !text_mentions(path_base(path), CHECKPOINT_NAMES);
}

static bool may_be_sample(const struct place *place, const char *name)
{
    return place->allowed && !place->named && place->folder < FOLDER_STEP && has_sample_name(name);
}

static bool holds_sample(int folder, const char *name)
{
    AUTO_FREE char *head = malloc(HEAD_SIZE + 1);
    AUTO_CLOSE int fd = file_open_regular(folder, name, NULL);
    ssize_t length = head && fd >= 0 ? file_read_upto(fd, head, HEAD_SIZE, 0) : -1;
    if (length < 0)
        return false;
    for (ssize_t i = 0; i < length; i++)
        head[i] = (char)(head[i] ? head[i] : ' ');
    head[length] = '\0';
    return !text_mentions(head, TRAINING_WORDS);
}

bool data_set_is_sample(const char *path)
{
    return holds_sample(AT_FDCWD, path);
}

bool data_set_may_include(const char *name, const char *file)
{
    return has_sample_name(name) && data_set_is_sample(file);
}

struct search {
    const char *extension;
    bool with_store; /* passes over the folders that have none, which takes one call each */
    int wanted, budget;
};

static bool are_samples(int folder, const strings *names, const char *extension)
{
    int read = 0;
    VEC_EACH (name, names) {
        if (name_classify(*name) == NAME_CHECKPOINT && !has_sample_name(*name))
            return false;
        if (read < FILES_READ && **name != '.' && str_equal(extension_in(*name), extension) &&
            has_sample_name(*name) && (read++, !holds_sample(folder, *name)))
            return false;
    }
    return read > 0;
}

/* Counts `wanted` down for each folder of samples that lies `depth` below this one. */
static void search_below(struct search *search, int parent, const char *name, int depth)
{
    AUTO_STRINGS strings names = {0};
    AUTO_FREE char *store = search->with_store && !depth ? path_join(name, STORE_NAME) : NULL;
    search->budget--;
    AUTO_CLOSE int folder =
        store && !file_exists_at(parent, store) ? -1 : dir_open_at(parent, name);
    if (folder < 0 || dir_list_at(folder, ".", &names) < 0)
        return;
    search->budget -= LISTING_COST;
    if (!depth)
        search->wanted -= are_samples(folder, &names, search->extension);
    VEC_EACH (entry, &names)
        if (depth && search->wanted > 0 && search->budget > 0 && **entry != '.' &&
            name_classify(*entry) == NAME_OTHER)
            search_below(search, folder, *entry, depth - 1);
}

static bool has_samples(const char *top, int depth, const char *name)
{
    for (int pass = 0; pass < 2; pass++) {
        struct search search = {extension_in(name), pass == 1, depth ? FOLDERS_OF_PROOF : 1,
                                SEARCH_BUDGET};
        search_below(&search, AT_FDCWD, top, depth);
        /* The second pass is for folders that are not filled in the order of their names. */
        if (search.wanted <= 0 || search.budget > 0)
            return search.wanted <= 0;
    }
    return false;
}

static uint64_t key_of(const char *folder, size_t length, const char *name)
{
    return hash64(folder, length) ^ hash64(extension_in(name), strlen(extension_in(name)));
}

static void warn_of_data_set(const char *top, const char *name)
{
    notice_once("",
                "'%s' looks like a data set, so new files like '%s' are not protected there; "
                "name it in CKPTSAFE_DIR if they should be",
                top, name);
}

/* The folders that have been found to hold a data set, at some depth and of some extension. */
static uint64_t known[16];

static bool is_known(const char *path, const char *name)
{
    const char *end = strrchr(path, '/');
    for (int depth = 1; depth <= DEPTH_MAX && (end = memrchr(path, '/', end - path)); depth++) {
        uint64_t key = key_of(path, end - path, name) + depth;
        if (LOAD(known[key % COUNT_OF(known)]) == key)
            return true;
    }
    return false;
}

/* Most filesystems count a folder's folders among its links. The others say 1. */
static bool may_have_many_folders(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 &&
           (status.st_nlink < 2 || status.st_nlink > FOLDERS_OF_PROOF + 1);
}

/* Further off than its siblings, a folder's neighbours may be other people's projects. So a folder
 * above is searched only if its name says data, or if this process has been to another below it. */
bool data_set_surrounds(const struct place *place, const char *name)
{
    static uint64_t earlier[DEPTH_MAX + 1];
    AUTO_FREE char *top = may_be_sample(place, name) ? path_folder(place->path) : NULL;
    if (!top || text_mentions(path_base(top), "checkpoint ckpt"))
        return false;
    if (is_known(place->path, name))
        return true;
    bool moved = false;
    for (int depth = 0; depth <= DEPTH_MAX && *top; depth++, *strrchr(top, '/') = '\0') {
        uint64_t here = hash64(top, strlen(top)), key = key_of(top, strlen(top), name) + depth;
        bool revisits = __atomic_exchange_n(&earlier[depth], here, __ATOMIC_RELAXED) == here;
        bool joins = TAKE(moved, !revisits) && revisits;
        bool searched = depth == 1
                            ? may_have_many_folders(top)
                            : depth && (joins || text_mentions(path_base(top), DATA_FOLDERS));
        if (searched && !path_is_temp_root(top) && has_samples(top, depth, name)) {
            STORE(known[key % COUNT_OF(known)], key);
            warn_of_data_set(top, path_base(name));
            return true;
        }
    }
    return false;
}

static struct store_name marker_for(const char *path)
{
    return store_keyed_name("dataset", hash64(extension_in(path), strlen(extension_in(path))));
}

bool data_set_is_marked(const struct store *store, const char *path)
{
    return has_sample_name(path) && file_exists_at(store->root, marker_for(path).text);
}

/* Whether this process has made more than a few new names in a row, none long after the last. */
static bool is_busy(const struct place *place)
{
    static uint64_t last_dir;
    static int64_t last_time;
    static unsigned names;
    uint64_t dir = hash64(place->dir, strlen(place->dir));
    if (LOAD(last_dir) != dir || clock_steady() - LOAD(last_time) > WINDOW / 10)
        STORE(names, 0);
    STORE(last_dir, dir);
    STORE(last_time, clock_steady());
    return INCREASE(names) > NAMES_UNCOUNTED;
}

/* A tally has the time of each new name of one kind, from all processes of one host. */
static bool tally_is_fresh(int tally, uint64_t count, uint64_t back)
{
    int64_t time;
    return count >= back &&
           file_read_exact(tally, &time, sizeof time, (count - back) * sizeof time) == 0 &&
           clock_age(time) < WINDOW;
}

static bool tally_proves(const struct store *store, const struct place *place)
{
    static uint32_t boot;
    if (!LOAD(boot))
        STORE(boot, host_self().boot);
    struct store_name name = store_keyed_name("tally", key_of("", 0, place->path) ^ LOAD(boot));
    int64_t now = clock_wall();
    AUTO_CLOSE int fd = store_open_file(store, store->root, name.text, O_CREAT | O_APPEND);
    if (fd < 0 || file_write_all(fd, &now, sizeof now) < 0)
        return false;
    uint64_t count = (uint64_t)lseek(fd, 0, SEEK_CUR) / sizeof now;
    if (count % SAMPLES_OF_PROOF)
        return false;
    int depth = 0;
    for (const char *at = place->relative; (at = strchr(at, '/')); at++)
        depth++;
    AUTO_CLOSE int tally = file_open_regular(store->root, name.text, NULL);
    return tally_is_fresh(tally, count, NAMES_OF_PROOF) ||
           (tally_is_fresh(tally, count, SAMPLES_OF_PROOF) &&
            has_samples(place->dir, depth, place->path));
}

static bool store_counts_as_sample(const struct place *place)
{
    AUTO_STORE struct store store = STORE_CLOSED;
    store.path = store_path_for(place->dir);
    AUTO_FREE char *marker =
        store.path ? path_join(store.path, marker_for(place->path).text) : NULL;
    if (marker && file_exists_at(AT_FDCWD, marker))
        return true;
    /* Having a log in the store proves that it is of a format that we may write to. */
    if (!marker || !is_busy(place) || !writer_log_exists_in(place->dir) ||
        (store.root = dir_open_at(AT_FDCWD, store.path)) < 0 || !tally_proves(&store, place))
        return false;
    store.disk = disk_of(store.root);
    const struct buf empty = {0};
    if (store_put_shared(&store, store.root, marker_for(place->path).text, &empty, PUT_NEW) !=
        -EEXIST)
        warn_of_data_set(place->dir, place->relative);
    return true;
}

/* A file that is saved again is a checkpoint, unless the whole data set is being made again: it is
 * older than this process's work, and so were several before it. */
static bool is_made_again(const struct place *place, const struct stamp *old, int64_t began)
{
    static unsigned replaced;
    return !place->has_store && old->mtime < began && data_set_is_sample(place->path) &&
           INCREASE(replaced) > FOLDERS_OF_PROOF / 2 && data_set_surrounds(place, place->path);
}

bool data_set_includes(const struct place *place, const struct stamp *old)
{
    static int64_t began;
    if (!may_be_sample(place, place->path))
        return false;
    if (!LOAD(began))
        STORE(began, clock_read(CLOCK_REALTIME_COARSE));
    if (old && old->mode)
        return is_made_again(place, old, LOAD(began));
    return place->has_store ? store_counts_as_sample(place)
                            : data_set_surrounds(place, place->path);
}
