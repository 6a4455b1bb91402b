#include "report/write_speed.h"

#include "store/log/writer_id.h"
#include "store/names.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/hash/hash.h"
#include "sys/room.h"

#define TIME_IN_ALL (250 * MILLISECOND)
#define FIRST_ROUND (64 * KIB)
#define ROUND_MAX (32 * MIB)
#define GROWTH_MAX 8
#define BLOCK MIB

/* Where a file must have a name for a moment, it is one that a fold clears away after a kill. */
static int open_nameless(int folder)
{
    int fd = file_open_at(folder, ".", O_WRONLY | O_TMPFILE, 0600);
    AUTO_FREE char *name = fd < 0 ? str_format(STAGED_PREFIX "%s.0", writer_id_new().text) : NULL;
    if (name && (fd = file_open_at(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0600)) >= 0)
        unlinkat(folder, name, 0);
    return fd;
}

/* Like weights, and unlike zeros, it cannot be compressed on the way. */
static void fill_with_noise(uint64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = hash64(&i, sizeof i);
}

static int write_durably(int fd, const void *block, uint64_t size)
{
    for (uint64_t at = 0; at < size; at += BLOCK)
        TRY(file_write_all(fd, block, MIN(BLOCK, size - at)));
    return file_sync(fd);
}

/* Each round is as big as the last says will fit, and the last one counts: in a small one, the
 * sync's round trip hides the speed. */
double write_speed_measure(int folder)
{
    AUTO_FREE uint64_t *block = block_alloc(BLOCK);
    AUTO_CLOSE int fd = block ? open_nameless(folder) : -ENOMEM;
    if (fd < 0)
        return 0;
    fill_with_noise(block, BLOCK / sizeof *block);
    uint64_t most = MIN(ROUND_MAX, room_free(folder) / 8);
    int64_t end = clock_steady() + TIME_IN_ALL;
    double rate = 0;
    for (uint64_t size = FIRST_ROUND, last = 0; size > last && size <= most;) {
        int64_t began = clock_steady();
        if (write_durably(fd, block, size) < 0)
            return 0;
        int64_t now = clock_steady();
        rate = (double)size * SECOND / (double)MAX(now - began, 1);
        last = size;
        size = MIN(MIN(size * GROWTH_MAX, most),
                   (uint64_t)(rate * (double)MAX(end - now, 0) / SECOND));
    }
    return rate;
}
