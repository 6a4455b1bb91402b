/* Listings show none of our files, except to a program that is moving or copying their folder. They
 * show a new file that this process is saving, and what waits in the spool. */
#include "preload/copy_handler.h"
#include "preload/file_table.h"
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/lookup_handler.h"
#include "preload/spool/spool_listings.h"
#include "preload/spool/spool_lookups.h"
#include "preload/spool/spool_waits.h"

#include <dirent.h>
#include <fcntl.h>

/* On the 64-bit systems that we support, struct dirent and struct dirent64 are one. */
_Static_assert(sizeof(struct dirent) == sizeof(struct dirent64), "a 64-bit system is needed");

WRAP(DIR *, opendir, (const char *path))
{
    lookup_handler_folder(AT_FDCWD, path);
    if (copy_handler_in_cp && path)
        copy_handler_will_list(AT_FDCWD, path);
    if (!spool_is_set() || !path)
        return NEXT(opendir)(path);
    struct listing_changes changes = {0};
    AUTO_FOUND char *moved = spool_lookup_folder(AT_FDCWD, path, &changes);
    DIR *listing = NEXT(opendir)(moved ? moved : path);
    spool_listing_begin(listing, &changes);
    return listing;
}

static DIR *show_spool_in(DIR *listing)
{
    struct listing_changes changes = {0};
    AUTO_FOUND char *moved = listing ? spool_lookup_folder(dirfd(listing), ".", &changes) : NULL;
    spool_listing_begin(listing, &changes);
    return listing;
}

WRAP(DIR *, fdopendir, (int fd))
{
    lookup_handler_folder(fd, ".");
    if (copy_handler_in_cp)
        copy_handler_will_list(fd, ".");
    return spool_is_set() ? show_spool_in(NEXT(fdopendir)(fd)) : NEXT(fdopendir)(fd);
}

WRAP(void, rewinddir, (DIR * listing))
{
    if (spool_listings_exist())
        spool_listing_end(listing);
    NEXT(rewinddir)(spool_is_set() ? show_spool_in(listing) : listing);
}

WRAP(int, closedir, (DIR * listing))
{
    if (spool_listings_exist())
        spool_listing_end(listing);
    return NEXT(closedir)(listing);
}

/* Returns the entry to show in this one's stead, or NULL. */
static const struct dirent *shown_entry(DIR *listing, const struct dirent *entry)
{
    static SHIM_THREAD_LOCAL struct dirent renamed;
    if (spool_listings_exist() && spool_listing_hides(listing, entry->d_name))
        return NULL;
    if (*entry->d_name == '.' && listing &&
        lookup_handler_is_deleted_file(dirfd(listing), entry->d_name))
        return NULL;
    if (*entry->d_name != '.' || !name_is_ours(entry->d_name) || !guard_may_enter())
        return entry;
    QUICK_GUARD(guard);
    if (listing && copy_handler_shows(dirfd(listing), entry->d_name))
        return entry;
    renamed = (struct dirent){entry->d_ino, entry->d_off, sizeof renamed, entry->d_type, ""};
    return file_table_name_of_staged(entry->d_name, renamed.d_name, sizeof renamed.d_name)
               ? &renamed
               : NULL;
}

WRAP(const struct dirent *, readdir64, (DIR * listing))
{
    for (const struct dirent *entry; (entry = NEXT(readdir64)(listing));)
        if ((entry = shown_entry(listing, entry)))
            return entry;
    return spool_listings_exist() ? spool_listing_next(listing) : NULL;
}

ALIAS(const struct dirent *, readdir, (DIR * listing), wrap_readdir64(listing));

WRAP(int, readdir64_r, (DIR * listing, struct dirent *entry, struct dirent **result))
{
    for (;;) {
        int error = NEXT(readdir64_r)(listing, entry, result);
        const struct dirent *added =
            !error && !*result && spool_listings_exist() ? spool_listing_next(listing) : NULL;
        if (added) {
            *result =
                memcpy(entry, added, offsetof(struct dirent, d_name) + strlen(added->d_name) + 1);
            return 0;
        }
        if (error || !*result || shown_entry(listing, entry) == entry)
            return error;
    }
}

ALIAS(int, readdir_r, (DIR * listing, struct dirent *entry, struct dirent **result),
      wrap_readdir64_r(listing, entry, result));

WRAP(int, scandir64, (const char *path, struct dirent ***list, void *filter, void *compare))
{
    lookup_handler_folder(AT_FDCWD, path);
    if (spool_is_set() && path)
        spool_lookup_make_real(AT_FDCWD, path);
    int count = NEXT(scandir64)(path, list, filter, compare), kept = 0;
    for (int i = 0; i < count; i++)
        if (shown_entry(NULL, (*list)[i]) == (*list)[i])
            (*list)[kept++] = (*list)[i];
        else
            free((*list)[i]);
    return count < 0 ? count : kept;
}

ALIAS(int, scandir, (const char *path, struct dirent ***list, void *filter, void *compare),
      wrap_scandir64(path, list, filter, compare));
