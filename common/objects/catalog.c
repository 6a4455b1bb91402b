#include "objects/catalog.h"

#include "sys/file.h"
#include "sys/nfs.h"

int catalog_init(struct catalog *catalog, int store)
{
    *catalog = (struct catalog){.lock = PTHREAD_MUTEX_INITIALIZER,
                                .store = sys_result(fcntl(store, F_DUPFD_CLOEXEC, 3)),
                                .loose_dir = -ENOENT,
                                .pack_dir = -ENOENT};
    return MIN(catalog->store, 0);
}

void catalog_free(struct catalog *catalog)
{
    cleanup_close(&catalog->store);
    cleanup_close(&catalog->loose_dir);
    cleanup_close(&catalog->pack_dir);
    strings_free(&catalog->loose);
    VEC_FREE(&catalog->packs);
    VEC_FREE(&catalog->parts);
}

/* The folder may have been replaced, and other threads may be using `*dir`: its number stays. */
static int list_folder(int store, const char *name, int *dir, strings *names)
{
    AUTO_CLOSE int fd = nfs_open_folder(store, name);
    if (fd == -ENOENT || fd == -ENOTDIR || fd == -ELOOP)
        return 0;
    TRY(fd);
    if (*dir < 0)
        *dir = TAKE(fd, -1);
    else
        TRY(sys_result(dup3(fd, *dir, O_CLOEXEC)));
    return dir_list_at(*dir, ".", names);
}

static int refresh_loose(struct catalog *catalog)
{
    AUTO_STRINGS strings names = {0};
    TRY(list_folder(catalog->store, "loose", &catalog->loose_dir, &names));
    bool same = names.count == catalog->loose.count;
    for (size_t i = 0; same && i < names.count; i++)
        same = str_equal(names.items[i], catalog->loose.items[i]);
    catalog->generation += !same;
    strings old = catalog->loose;
    catalog->loose = names;
    names = old;
    return 0;
}

static int compare_parts(const void *left, const void *right)
{
    const struct part_place *a = left, *b = right;
    int order = hash_compare(&a->home, &b->home);
    return order ? order : part_compare_age(a, b);
}

static bool has_pack(const part_places *packs, const struct part_place *pack)
{
    return VEC_SEARCH(packs, pack, pack_compare) != NULL;
}

static int add_parts_of(struct catalog *catalog, const struct part_place *pack)
{
    if (pack->form != PACK_LISTED)
        return pack->form == PACK_NAMED ? VEC_PUSH(&catalog->parts, *pack) : 0;
    AUTO_CLOSE int fd = stored_pack_open(catalog->pack_dir, pack_name(pack).text);
    return fd == -EBADMSG ? 0 : fd < 0 ? fd : pack_list(fd, pack, &catalog->parts);
}

/* Takes over `found`. A pack that cannot be read stays out, and is tried again the next time. */
static void replace_packs(struct catalog *catalog, part_places *found)
{
    size_t kept = 0;
    VEC_EACH (part, &catalog->parts)
        if (has_pack(found, part))
            catalog->parts.items[kept++] = *part;
    catalog->generation += kept != catalog->parts.count;
    catalog->parts.count = kept;

    size_t listed = 0;
    catalog->unlisted = 0;
    VEC_EACH (pack, found) {
        int result = has_pack(&catalog->packs, pack) ? 0 : add_parts_of(catalog, pack);
        if (result >= 0)
            found->items[listed++] = *pack;
        else
            catalog->unlisted = error_to_report(catalog->unlisted, result);
    }
    found->count = listed;
    if (kept != catalog->parts.count) {
        catalog->generation++;
        VEC_SORT(&catalog->parts, compare_parts);
    }
    free(catalog->packs.items);
    catalog->packs = TAKE(*found, (part_places){0});
}

static int refresh_packs(struct catalog *catalog)
{
    AUTO_STRINGS strings names = {0};
    AUTO_VEC part_places found = {0};
    TRY(list_folder(catalog->store, "packs", &catalog->pack_dir, &names));
    VEC_EACH (name, &names) {
        struct part_place pack;
        if (pack_name_parse(*name, &pack))
            TRY(VEC_PUSH(&found, pack));
    }
    VEC_SORT(&found, pack_compare);
    replace_packs(catalog, &found);
    return catalog->unlisted == -ENOMEM ? -ENOMEM : 0;
}

/* Loose copies first: a content is in a pack before its loose copy goes. A listed pack that
 * vanished has a successor, which the listing may have missed. */
static int refresh_locked(struct catalog *catalog)
{
    uint64_t before = catalog->generation;
    int result = refresh_loose(catalog);
    for (int tries = 0; !result && tries < MOVES_MAX; tries++)
        if ((result = refresh_packs(catalog)) < 0 || catalog->unlisted != -ENOENT)
            break;
    if (!before)
        catalog->generation = result == 0;
    return result;
}

int catalog_refresh(struct catalog *catalog)
{
    LOCKED(&catalog->lock);
    return refresh_locked(catalog);
}

int catalog_refresh_loose(struct catalog *catalog)
{
    LOCKED(&catalog->lock);
    return catalog->generation ? refresh_loose(catalog) : refresh_locked(catalog);
}

int catalog_ready(struct catalog *catalog, uint64_t *generation)
{
    LOCKED(&catalog->lock);
    int result = catalog->generation ? 0 : refresh_locked(catalog);
    *generation = catalog->generation;
    return result;
}

bool catalog_changed(struct catalog *catalog, uint64_t *generation)
{
    LOCKED(&catalog->lock);
    return refresh_locked(catalog) == 0 &&
           TAKE(*generation, catalog->generation) != catalog->generation;
}

int catalog_add(struct catalog *catalog, const struct part_place *part)
{
    LOCKED(&catalog->lock);
    part_places *parts = &catalog->parts;
    TRY(VEC_RESERVE(parts, parts->count + 1));
    size_t at = VEC_COUNT_BEFORE(parts, part, compare_parts);
    memmove(parts->items + at + 1, parts->items + at, (parts->count++ - at) * sizeof *part);
    parts->items[at] = *part;
    catalog->generation++;
    return 0;
}

static int compare_home(const void *part, const void *home)
{
    return hash_compare(&((const struct part_place *)part)->home, home);
}

/* A view into the catalog. */
static part_places parts_of(const struct catalog *catalog, const struct hash *home)
{
    part_places all = catalog->parts;
    if (!home || !all.count)
        return all;
    size_t first = VEC_COUNT_BEFORE(&all, home, compare_home);
    part_places found = {.items = all.items + first};
    while (first + found.count < all.count && hash_equal(found.items[found.count].home, *home))
        found.count++;
    return found;
}

int catalog_parts(struct catalog *catalog, const struct hash *home, part_places *parts)
{
    LOCKED(&catalog->lock);
    part_places found = parts_of(catalog, home);
    parts->count = 0;
    VEC_EACH (part, &found)
        TRY(VEC_PUSH(parts, *part));
    return 0;
}

int catalog_packs(struct catalog *catalog, bool unfinished, part_places *packs)
{
    LOCKED(&catalog->lock);
    packs->count = 0;
    VEC_EACH (pack, &catalog->packs)
        if ((pack->form == PACK_UNFINISHED) == unfinished)
            TRY(VEC_PUSH(packs, *pack));
    return 0;
}

static int compare_name(const void *name, const void *prefix)
{
    return strcmp(*(char *const *)name, prefix);
}

int catalog_loose(struct catalog *catalog, struct hash hash, strings *names)
{
    LOCKED(&catalog->lock);
    const strings *all = &catalog->loose;
    struct hash_text prefix = hash_text(hash);
    strings_free(names);
    for (size_t i = VEC_COUNT_BEFORE(all, prefix.text, compare_name);
         i < all->count && str_starts(all->items[i], prefix.text); i++)
        if (all->items[i][sizeof prefix.text - 1] == '.')
            TRY(strings_add(names, all->items[i]));
    return 0;
}

uint64_t catalog_stamp(struct catalog *catalog, struct hash home)
{
    LOCKED(&catalog->lock);
    part_places found = parts_of(catalog, &home);
    return found.count ? hash64(found.items, found.count * sizeof *found.items) : 0;
}

uint64_t catalog_next_serial(struct catalog *catalog)
{
    LOCKED(&catalog->lock);
    uint64_t last = catalog->packs.count ? VEC_LAST(&catalog->packs)->serial : 0;
    return last + (last < UINT64_MAX);
}

int catalog_unlisted(struct catalog *catalog)
{
    LOCKED(&catalog->lock);
    return catalog->unlisted;
}

int catalog_loose_dir(struct catalog *catalog)
{
    LOCKED(&catalog->lock);
    return catalog->loose_dir;
}

int catalog_pack_dir(struct catalog *catalog)
{
    LOCKED(&catalog->lock);
    return catalog->pack_dir;
}

int catalog_open_pack(struct catalog *catalog, const struct part_place *pack)
{
    int dir = catalog_pack_dir(catalog);
    return dir < 0 ? dir : stored_pack_open(dir, pack_name(pack).text);
}
