/* File contents by their XXH3-128, loose or packed, readable at any offset.
 *
 * A loose copy is STORE/loose/<32 hex digits>.<tag>. Writers add those at any time and without a
 * lock, so one hash may have several. A loose copy may be a hard link to a live file, which an
 * unprotected writer can change at any moment: bytes that do not fit the hash are never returned.
 *
 * Packs are the files of STORE/packs/. Each is written once, under a name that no other content
 * ever has, and is readable by those who could read the loose copies in it and by nobody else.
 * Names that start with a dot are unfinished work.
 *
 * Reading (content_reader.h, whole_content.h) needs no lock, is thread-safe, and follows contents
 * that another process moves. Upkeep (packing/, collection/, audit.h) needs the store's packing
 * lease. Both work on a `struct objects`: what one process knows of one store's contents. */
#pragma once

#include "objects/pace.h"
#include "sys/access.h"
#include "sys/containers/vec.h"
#include "sys/hash/hash.h"

typedef VEC(struct hash) hashes;

struct objects;

/* Cheap: nothing is read until it is needed. Keeps its own descriptors. */
int objects_open(int store, struct objects **objects);
void objects_close(struct objects *objects);

/* For a process that serves whole contents in many small reads; it must come before the first.
 * Packs then stay open from one read to the next, and the cache of decoded chunks grows from 64 MiB
 * to 160 MiB. A content that fits is its successor's base without being decoded again. */
void objects_expect_streams(struct objects *objects);

struct content_place {
    bool packed;
    unsigned loose; /* how many loose copies */
};

/* Where the content lies, as of the last objects_refresh() or later. Reads no content. */
int objects_locate(struct objects *objects, struct hash hash, struct content_place *place);
/* Opens a loose copy as it is, unchecked. */
/* With `afresh`, also one that has come since the last refresh. */
int objects_open_loose(struct objects *objects, struct hash hash, bool afresh);
/* Who may read the stored copy, or the first one if there are several. */
int objects_access(struct objects *objects, struct hash hash, struct access *access);
/* Lists the store's folders again, and forgets the tables that were read. */
int objects_refresh(struct objects *objects);
/* The same, and removes unfinished packs. Needs the packing lease. */
int objects_begin_upkeep(struct objects *objects, const struct pace *pace);
