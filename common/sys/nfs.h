/* What it takes to work on NFS, whose client answers most questions from its caches.
 *
 * It asks the server when a file or a folder is opened by its name, but it takes the name itself
 * from a cache for up to a minute. It learns at once of a file that another host has replaced only
 * if the old one has gone from the server. */
#pragma once

#include "sys/base.h"

/* Has the client ask anew what an existing name stands for, and for that file's attributes. */
void nfs_refresh_name(int dir, const char *name);
/* The same for a folder's attributes, which show whether names have come in it. */
void nfs_refresh_folder(int dir, const char *name);

/* NFS 3 cannot tell two changes within a tick of the server's clock apart, so a listing that was
 * made between them stays until it is dropped. */
void nfs_drop_listing(int dir, const char *name);

/* As dir_open_at(), but on NFS it asks no server. The descriptor then has O_PATH, and needs no
 * fsync, since a server answers a change of names only once that is durable. */
int nfs_open_folder(int dir, const char *name);
/* Makes a file whose name nobody else can know, or returns -EEXIST. O_EXCL would cost a call. */
int nfs_create_own(int dir, const char *name, int flags, mode_t mode);

struct nfs_mount {
    bool keeps_open_files; /* the server knows of them, as from version 4 on */
    bool caches_names;
    bool close_to_open;
};

/* False if `fd` is not on NFS. */
bool nfs_mount_of(int fd, struct nfs_mount *mount);

/* What the client renames a deleted file to, until the last of its processes has closed it. */
static inline bool nfs_name_is_of_deleted_file(const char *name)
{
    return str_starts(name, ".nfs") && strspn(name + 4, "0123456789abcdef") == 24 && !name[28];
}
