/* What push and pull share: one transfer at a time for a store, a scratch folder in it, and what
 * the remote holds. A transfer owns all that it points to but the remote's name and `why`. */
#pragma once

#include "remote/manifest.h"

struct transfer {
    const char *remote;
    struct buf *why; /* filled by whatever fails, as in problem.h */
    struct history *history;
    struct lease lease;
    char *scratch_path;
    int scratch;
    remote_files files;
    struct manifest manifest;

    /* Results: */
    uint32_t newest; /* the last version of the history that was sent or fetched */
    uint64_t packs, bytes;
};

#define TRANSFER_WITH(name, problem) ((struct transfer){(name), (problem), .scratch = -1})

/* Needs `history`. What an earlier transfer left in the store's `folder` stays. */
int transfer_begin(struct transfer *transfer, const char *folder);
void transfer_end(struct transfer *transfer);
#define AUTO_TRANSFER CLEANUP(transfer_end)

/* Replaces `files` by what the remote has now. */
int transfer_list_remote(struct transfer *transfer);
/* Downloads the newest intact one of the listed manifests, if there is one. */
int transfer_fetch_manifest(struct transfer *transfer);
/* Whether the listing has it, at its full size. */
bool transfer_remote_has_pack(const struct transfer *transfer, const struct remote_pack *pack);
/* Writes a whole file in the scratch folder, and makes the folders on its path. */
int transfer_put_scratch(const struct transfer *transfer, const char *path, const struct buf *text);
