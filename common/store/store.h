/* A checkpoint directory's store: where it is, who may use it, and how files get into it.
 * docs/store-format.md describes what it holds. */
#pragma once

#include "sys/access.h"
#include "sys/file.h"
#include "sys/hash/hash.h"

#define STORE_FORMAT 1

#define FILE_CLOCK "clock"
#define FOLDER_LOGS "logs"
#define FOLDER_LOOSE "loose"
#define FOLDER_HELD "held"
#define FOLDER_ASIDE "aside"
#define FOLDER_HOSTS "hosts"
/* Exists while live files await recovery, so that the shim need not read the ledger. */
#define FILE_UNRECOVERED "unrecovered"
#define FILE_FORMAT "format"
#define FILE_NOTICES "notices"

struct store {
    char *dir_path, *path; /* absolute */
    int dir, root;
    bool bad_format_file;
};

#define STORE_CLOSED ((struct store){.dir = -1, .root = -1})

/* `dir` is absolute and has no symlinks, here and below. */
char *store_path_for(const char *dir);
bool store_exists(const char *dir);
/* -ENOENT if there is none and `create` is false; -EPROTONOSUPPORT if its format is newer. */
int store_open(const char *dir, bool create, struct store *store);
void store_close(struct store *store);
#define AUTO_STORE CLEANUP(store_close)
/* False once the store has been moved or removed. */
bool store_in_place(const struct store *store);
int store_write_format(const struct store *store);
/* strerror(), with the store's own meanings. */
const char *store_strerror(int error);

/* Opens one of the store's folders, making it if need be. */
int store_folder(const struct store *store, const char *name);
/* The names in one of them; none if it is missing. */
int store_list(const struct store *store, const char *folder, strings *names);
/* Opens a file of the store's own for writing. A new one is as open to others as the store is. */
int store_open_file(const struct store *store, int folder, const char *name, int flags);
/* Writes a whole small file in place, not durably. */
int store_put_file(const struct store *store, int folder, const char *name, const struct buf *text);
enum { PUT_DURABLE = 1, PUT_NEW = 2 /* or -EEXIST */ };
/* The same for a name that several hosts write. They never write into one file: that can tear it on
 * NFS, and hang a SeaweedFS mount. */
int store_put_shared(const struct store *store, int folder, const char *name,
                     const struct buf *text, int how);
/* Fsyncs the store's top and every folder above it on its filesystem. */
int store_sync_parents(const struct store *store);

struct taking {
    int fd;       /* the file, open to read */
    int from_dir; /* and a name of it, for linking */
    const char *from;
    const char *path; /* its path in the directory, whose folders may keep readers out */
    bool independent; /* it is about to change, so a hard link will not do */
    bool link_first;  /* a reflink would flush it, or cost an fsync that a link does not */
    bool link_only;   /* -EPERM rather than a copy */
    bool not_durable;
    bool linked; /* out */
};

/* Gives `folder` a copy of a file: a reflink, else a hard link, else a real one. A new file is
 * fsynced; the folder is not. */
int store_take(const struct store *store, struct taking *intake, int folder, const char *name);

struct store_name {
    char text[160];
};

struct store_name store_loose_name(struct hash hash, const char *tag);
