/* A manifest is the one file that says what a remote holds: its packs, and the whole ledger. It is
 * uploaded after the packs that it names, under a name that no other bytes ever have, so nothing at
 * a remote is overwritten. docs/remotes.md has the layout. */
#pragma once

#include "ledger/history.h"
#include "remote/rclone.h"

/* What a manifest's name tells: history/SEGMENTS-TIP-SIZE-HASH. */
struct manifest_name {
    uint64_t segments, size;
    struct hash tip, hash; /* the last segment's id, and the file's own hash */
};

struct remote_path {
    char text[128];
};

struct remote_path manifest_path(const struct manifest_name *name);
struct remote_path manifest_pack_path(const char *name);
bool manifest_name_parse(const char *path, struct manifest_name *name);
/* Also false for an upload that was cut short. */
bool manifest_is_whole(const struct remote_file *file, struct manifest_name *name);

struct remote_pack {
    char name[72];
    uint64_t size;
    bool public; /* everybody could read it */
    hashes homes;
};

struct manifest {
    struct manifest_name name;     /* has no segments if the remote has no manifest */
    VEC(struct remote_pack) packs; /* by name */
    struct buf ledger;
    unsigned format; /* of a store that has that ledger; for encoding alone */
};

void manifest_free(struct manifest *manifest);
#define AUTO_MANIFEST CLEANUP(manifest_free)
struct remote_pack *manifest_pack(const struct manifest *manifest, const char *name);

/* Sorts the packs, sets the name's size and hash, and gives the file's bytes. */
int manifest_encode(struct manifest *manifest, struct buf *text);
/* Spoils `text`, which is untrusted, and leaves the name alone. */
int manifest_decode(struct buf *text, struct manifest *manifest);
