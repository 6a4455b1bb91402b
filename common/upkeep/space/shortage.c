#include "upkeep/space/shortage.h"

#include "save/room/room_requests.h"
#include "store/stamp.h"
#include "sys/clock.h"
#include "sys/disk.h"

#define FILE_HIDDEN_QUOTA "hidden-quota"
#define REMEMBERED_FOR (24 * 3600 * SECOND)

static uint64_t short_of(uint64_t wanted, int64_t left)
{
    return left < (int64_t)wanted ? (uint64_t)((int64_t)wanted - left) : 0;
}

/* What can really be had counts, whether that is less than the filesystem says, or more. Only a
 * debt is not to be found by trying. */
static void try_room(int dir, uint64_t wanted, struct room *room)
{
    if (room->bytes.left < 0 || room->files.left <= 0)
        return;
    int64_t had = room_probe(dir, wanted, true);
    if (had < 0 && !error_is_no_room((int)had))
        return;
    if (had < (int64_t)wanted && room->bytes.left / 2 > (int64_t)(wanted + 4 * MIB))
        room->bytes.limit = ROOM_UNSEEN;
    if (had < 0 && room->bytes.limit == ROOM_UNSEEN) /* it may be of either kind */
        room->files = (struct allowance){0, ROOM_UNSEEN};
    room->bytes.left = MAX(had, 0);
}

struct shortage shortage_measure(const struct room_request *request, int dir, const char *top)
{
    /* XFS refuses a new file while it shows hundreds of KiB free, so no failed call is for free. */
    uint64_t bytes = MIN(MAX(request->bytes, request->needed), ROOM_UNLIMITED / 4),
             wished = room_with_margin(bytes);
    struct room room = room_measure(dir, request->needed);
    room_find_project(dir, top, &room);
    /* What a FUSE filesystem says of itself is no proof, and nothing goes on its word. */
    if (request->needed || request->tried ||
        (short_of(wished, room.bytes.left) && str_equal(disk_kind(dir), "FUSE")))
        try_room(dir, wished, &room);
    struct shortage shortage = {short_of(bytes, room.bytes.left), short_of(1, room.files.left),
                                short_of(wished, room.bytes.left),
                                short_of(ROOM_MARGIN_FILES, room.files.left),
                                .left = room.bytes.left};
    shortage.limit = shortage.wished_bytes ? room.bytes.limit : room.files.limit;
    return shortage;
}

void shortage_note_hidden_quota(const struct store *store)
{
    if (utimensat(store->root, FILE_HIDDEN_QUOTA, NULL, AT_SYMLINK_NOFOLLOW) < 0)
        store_put_file(store, store->root, FILE_HIDDEN_QUOTA, &(struct buf){0});
}

bool shortage_knows_hidden_quota(const struct store *store)
{
    struct stamp stamp;
    return stamp_at(store->root, FILE_HIDDEN_QUOTA, &stamp) == 0 && stamp.mode &&
           clock_age(stamp.mtime) < REMEMBERED_FOR;
}
