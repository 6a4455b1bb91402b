/* The cheapest way to get a file's bytes into the store. The copy has no readers that the file, or
 * the folders above it, keep out. */
#pragma once

#include "store/cache_handover.h"

/* On NFS, a file of up to this size is copied if there is room, so that it goes from the server
 * when it is replaced, and no client can open it by mistake (fresh_names.h). */
#define INTAKE_COPY_ON_NFS_MAX MIB

struct file_intake {
    int fd;       /* the file, open to read */
    int from_dir; /* and a name of it, for linking */
    const char *from;
    const char *path; /* its path in the directory, whose folders may keep readers out */
    bool independent; /* it is about to change, so a hard link will not do */
    bool link_first;  /* a reflink would flush it, or cost an fsync that a link does not */
    bool link_only;   /* -EPERM rather than a copy */
    bool not_durable;
    bool log_sync_follows;
    struct cache_handover *handover; /* may be NULL */
    bool linked;                     /* out */
};

/* Gives `folder` a copy of a file: a reflink, else a hard link, else a real one. A new file is
 * fsynced; the folder is not. */
int file_intake_add(const struct store *store, struct file_intake *intake, int folder,
                    const char *name);
