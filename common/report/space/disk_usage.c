#include "report/space/disk_usage.h"

#include "ledger/dropped_state.h"
#include "objects/footprint.h"
#include "store/space/history_index.h"
#include "sys/clock.h"
#include "sys/text.h"
#include "upkeep/policy.h"
#include "upkeep/standings.h"

#define CHECKPOINTS_SAMPLED 8

int disk_usage_measure(const struct history *history, struct disk_usage *usage)
{
    AUTO_FREE char *top = filesystem_top(history->store.path);
    *usage = (struct disk_usage){.room = room_measure(history->store.root, false)};
    if (top)
        room_find_project(history->store.root, top, &usage->room);
    VEC_EACH (version, &history->versions)
        usage->raw += *version && !(*version)->pruned && !(*version)->source ? (*version)->size : 0;
    return store_size_measure(history->store.root, ".", &usage->size);
}

static bool is_checkpoint(const struct version *version)
{
    return version && version->kind == VERSION_SAVE && !version->incomplete && !version->hidden;
}

/* What the version has added to history. Unchanged bytes are stored once. */
static double stored_for(struct history *history, const struct version *version)
{
    double bytes = 0;
    VEC_EACH (each, &version->changes) {
        const struct entry *entry = *each;
        if (entry_lacks_optimizer(entry))
            bytes += (double)MIN(entry_stored_size(entry),
                                 objects_footprint(history->objects, entry->hash) +
                                     objects_footprint(history->objects, entry->rest));
        else if (entry->type == ENTRY_FILE && !entry_same_content(entry, entry->previous))
            bytes += (double)objects_footprint(history->objects, entry->hash);
    }
    return bytes;
}

/* The first is stored whole, and so says nothing of the rest. */
static double mean_stored(struct history *history, bool without_optimizer, uint32_t first)
{
    double bytes = 0, count = 0;
    for (uint32_t number = history_count(history); number > first && count < CHECKPOINTS_SAMPLED;
         number--) {
        const struct version *version = history_kept(history, number);
        if (is_checkpoint(version) && version->lacks_optimizer == without_optimizer) {
            bytes += stored_for(history, version);
            count++;
        }
    }
    return count ? bytes / count : NAN;
}

static double history_growth(struct history *history, const struct disk_usage *usage,
                             const struct version *newest, uint32_t first)
{
    AUTO_POLICY struct policy policy = {0};
    policy_load(history, &policy);
    struct limits limits = policy_of_version(&policy, newest);
    uint64_t kept = 0;
    VEC_EACH (version, &history->versions)
        kept += *version && !(*version)->pruned && (*version)->experiment == newest->experiment;
    if ((limits.keep && kept >= limits.keep) ||
        (limits.max_size && usage->size.stored + 2 * newest->size >= limits.max_size))
        return 0;
    double lean = limits.keep_optimizer ? mean_stored(history, true, 0) : NAN;
    return isnan(lean) ? mean_stored(history, false, first) : lean;
}

static double live_growth(const struct history *history, uint32_t since)
{
    double bytes = 0;
    VEC_EACH (track, &history->tracks) {
        const struct entry *then = track_at(*track, since), *now = track_now(*track);
        bytes += (now && now->type == ENTRY_FILE ? (double)now->stamp.size : 0) -
                 (then && then->type == ENTRY_FILE ? (double)then->stamp.size : 0);
    }
    return fmax(bytes, 0);
}

struct growth growth_estimate(struct history *history, const struct disk_usage *usage)
{
    struct growth growth = {NAN, NAN, NAN, NAN};
    const struct version *newest = NULL, *oldest = NULL;
    double steps = -1;
    for (uint32_t number = history_count(history); number && steps < CHECKPOINTS_SAMPLED; number--)
        if (is_checkpoint(history_version(history, number))) {
            oldest = history_version(history, number);
            newest = newest ? newest : oldest;
            steps++;
        }
    if (!newest || newest == oldest || objects_refresh(history->objects) < 0)
        return growth;
    growth.bytes = round(history_growth(history, usage, newest, oldest->number) +
                         live_growth(history, oldest->number) / steps);
    growth.seconds = fmax((double)time_span(oldest->time, newest->time), 0) / SECOND / steps;
    if (growth.bytes > 0 && usage->room.bytes.left < ROOM_UNLIMITED) {
        growth.checkpoints_left = floor(fmax((double)usage->room.bytes.left, 0) / growth.bytes);
        growth.seconds_left = round(growth.checkpoints_left * growth.seconds);
    }
    return growth;
}

static void put_duration(struct buf *out, double seconds)
{
    static const struct {
        double seconds, below;
        const char *word;
    } UNITS[] = {{1, 120, "seconds"},
                 {60, 120, "minutes"},
                 {3600, 48, "hours"},
                 {86400, 730, "days"},
                 {86400 * 365.25, INFINITY, "years"}};
    size_t unit = 0;
    while (unit + 1 < COUNT_OF(UNITS) && seconds / UNITS[unit].seconds >= UNITS[unit].below)
        unit++;
    buf_printf(out, "%.0f %s", seconds / UNITS[unit].seconds, UNITS[unit].word);
}

void growth_put(struct buf *out, const struct growth *growth)
{
    if (isnan(growth->bytes))
        return;
    buf_printf(out, "%s per checkpoint", text_size((uint64_t)fmin(growth->bytes, 0x1p62)).text);
    if (isnan(growth->checkpoints_left))
        return;
    buf_printf(out, "; at that rate room runs out after %.0f more, in about ",
               growth->checkpoints_left);
    put_duration(out, growth->seconds_left);
}
