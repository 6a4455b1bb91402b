/* A checkpoint directory's store: where it is, who may use it, and how its own small files are
 * written. docs/store-format.md describes what it holds. */
#pragma once

#include "sys/access.h"
#include "sys/disk.h"
#include "sys/file.h"
#include "sys/hash/hash.h"

/* A store has the first until a version loses its optimizer state, which that format cannot say. */
#define STORE_FORMAT_FIRST 1
#define STORE_FORMAT_NEWEST 2

#define FOLDER_LOGS "logs"
#define FOLDER_LOOSE "loose"
#define FOLDER_HELD "held"
#define FOLDER_ASIDE "aside"
#define FOLDER_HOSTS "hosts"
#define FOLDER_LEFTOVERS "leftovers"
#define FOLDER_LOST "lost"

/* Exists while live files await recovery, so that the shim need not read the ledger. */
#define FILE_UNRECOVERED "unrecovered"
#define FILE_CLOCK "clock"
#define FILE_FORMAT "format"
#define FORMAT_FILE_MAX (4 * KIB)
#define FILE_NOTICES "notices"

struct store {
    char *dir_path, *path; /* absolute */
    int dir, root;
    struct disk disk; /* of `root` */
    unsigned format;
    bool bad_format_file;
};

#define STORE_CLOSED ((struct store){.dir = -1, .root = -1})

/* `dir` is absolute and has no symlinks, here and below. */
char *store_path_for(const char *dir);
bool store_exists(const char *dir);
/* -ENOENT if there is none and `create` is false; -EPROTONOSUPPORT if its format is newer. With
 * `create`, which is how each save opens it, what NFS has cached will do. */
int store_open(const char *dir, bool create, struct store *store);
/* Only as far as store_list() needs, which costs a file server less. */
int store_open_to_list(const char *dir, struct store *store);
/* Whether it is the last store that this process has made. */
bool store_was_made_here(const struct store *store);
void store_close(struct store *store);
#define AUTO_STORE CLEANUP(store_close)
/* False once the store has been moved or removed. */
bool store_in_place(const struct store *store);
/* Has NFS ask whether other hosts have made names in the directory or at the store's top. */
void store_refresh(const struct store *store);
int store_write_format(const struct store *store);
/* Durably, if it has a lower one. It takes no room. */
int store_raise_format(struct store *store, unsigned format);
/* strerror(), with the store's own meanings. */
const char *store_strerror(int error);

/* Opens one of the store's folders, making it if need be. On NFS, as nfs_open_folder(). */
int store_folder(const struct store *store, const char *name);
/* The names in one of them now; none if it is missing. */
int store_list(const struct store *store, const char *folder, strings *names);
/* Removes the files in such a folder that were last written more than `age` ago. */
void store_remove_old_files(int folder, int64_t age);
/* Opens a file of the store's own for writing. A new one is as open to others as the store is. */
int store_open_file(const struct store *store, int folder, const char *name, int flags);
/* Writes a whole small file in place, not durably. */
int store_put_file(const struct store *store, int folder, const char *name, const struct buf *text);
enum { PUT_DURABLE = 1, PUT_NEW = 2 /* or -EEXIST */ };
/* The same for a name that several hosts write. They never write into one file: that can tear it on
 * NFS, and hang a SeaweedFS mount. */
int store_put_shared(const struct store *store, int folder, const char *name,
                     const struct buf *text, int how);
/* Sees to it that the store's top and every folder above it are durable, at the latest once a file
 * in it has been written and fsynced. */
int store_sync_parents(const struct store *store);

struct store_name {
    char text[160];
};

/* The name in loose/ of the bytes with this hash. `tag` says who put them there. */
struct store_name store_loose_name(struct hash hash, const char *tag);
/* The name of a small file at the store's top, of which there is one for each `key`. */
struct store_name store_keyed_name(const char *prefix, uint64_t key);

/* A little room is held back, so that a full disk can still record what is pruned to empty it. */
void store_keep_reserve(const struct store *store);
/* Whether there was one to give up. */
bool store_release_reserve(const struct store *store);
/* For a process that works beside a running save, which would take the room at once: it gives
 * none up while it spares them. */
void store_spare_reserve(bool spare);
