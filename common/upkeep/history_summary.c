#include "upkeep/history_summary.h"

#include "ledger/ledger_files.h"
#include "ledger/refs.h"
#include "store/space/store_size.h"
#include "sys/room.h"
#include "upkeep/bad_checkpoints.h"

#define FILE_SUMMARY "summary"
#define ROOM_TO_SPARE MIB
#define INODES_TO_SPARE 64

static bool has_logs(const struct store *store)
{
    AUTO_STRINGS strings logs = {0};
    return store_list(store, FOLDER_LOGS, &logs) < 0 || logs.count;
}

static int64_t last_segment(const struct store *store)
{
    AUTO_STRINGS strings names = {0};
    int64_t last = 0;
    TRY(store_list(store, FOLDER_LEDGER, &names));
    VEC_EACH (name, &names)
        last = strchr(*name, '-') ? MAX(last, strtoll(strchr(*name, '-') + 1, NULL, 10)) : last;
    return last;
}

static double get_mark(const struct record *record, const char *key)
{
    double value;
    const char *text = record_text(record, key);
    return text && ref_parse_number(text, &value) ? value : NAN;
}

bool history_summary_load(const struct store *store, struct history_summary *summary)
{
    AUTO_BUF struct buf text = {0};
    struct record record;
    file_load_at(store->root, FILE_SUMMARY, 4 * KIB, &text);
    struct record_reader reader = {.text = text.data, .length = text.length};
    if (!record_next(&reader, &record) ||
        record_number(&record, "segments") != last_segment(store) || has_logs(store))
        return false;
    *summary = (struct history_summary){.versions = MAX(0, record_number(&record, "versions")),
                                        .live_bytes = MAX(0, record_number(&record, "live")),
                                        .stored_bytes = MAX(0, record_number(&record, "stored")),
                                        .latest = (uint32_t)record_number(&record, "latest"),
                                        .epoch = get_mark(&record, "epoch"),
                                        .step = get_mark(&record, "step"),
                                        .finite = (uint64_t)record_number(&record, "health") %
                                                  FINITENESS_COUNT,
                                        .past_spike = record_number(&record, "spike"),
                                        .last_seen = record_number(&record, "time"),
                                        .damaged = record_number(&record, "damaged"),
                                        .needs_recovery = record_number(&record, "unrecovered")};
    return true;
}

static int work_out(struct history *history, struct history_summary *summary)
{
    TRY(bad_checkpoints_update(history));
    const struct version *latest = ref_latest(history, 0);
    struct store_size size;
    TRY(store_size_measure(history->store.root, ".", &size));
    *summary = (struct history_summary){.stored_bytes = size.stored,
                                        .latest = latest ? latest->number : 0,
                                        .epoch = latest ? latest->progress.epoch : NAN,
                                        .step = latest ? latest->progress.step : NAN,
                                        .finite = latest ? latest->finite : FINITE_UNKNOWN,
                                        .past_spike = latest && version_is_past_spike(latest),
                                        .damaged = history->lost_segments,
                                        .needs_recovery = history_awaits_recovery(history)};
    VEC_EACH (version, &history->versions) {
        summary->versions += *version && !(*version)->pruned;
        summary->last_seen = MAX(summary->last_seen, *version ? (*version)->time : 0);
    }
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        summary->live_bytes += entry && entry->type == ENTRY_FILE ? entry->stamp.size : 0;
    }
    return 0;
}

static void put_summary(struct buf *out, uint64_t segments, const struct history_summary *summary)
{
    record_begin(out, "summary");
    record_put_number(out, "segments", (int64_t)segments);
    record_put_number(out, "versions", (int64_t)summary->versions);
    record_put_number(out, "live", (int64_t)summary->live_bytes);
    record_put_number(out, "stored", (int64_t)summary->stored_bytes);
    record_put_number(out, "latest", summary->latest);
    record_put_text(out, "epoch", ref_number(summary->epoch).text);
    record_put_text(out, "step", ref_number(summary->step).text);
    record_put_number(out, "health", summary->finite);
    record_put_number(out, "spike", summary->past_spike);
    record_put_number(out, "time", summary->last_seen);
    record_put_number(out, "damaged", summary->damaged);
    record_put_number(out, "unrecovered", summary->needs_recovery);
    record_end(out);
}

static bool is_worth_keeping(const struct history *history)
{
    struct room room = room_measure(history->store.root, false);
    return history->segments.count && room.bytes.left > (int64_t)ROOM_TO_SPARE &&
           room.files.left > INODES_TO_SPARE && !has_logs(&history->store);
}

int history_summary_make(struct history *history, struct history_summary *summary)
{
    const struct store *store = &history->store;
    AUTO_LEASE struct lease lease = {0};
    AUTO_BUF struct buf text = {0};
    if (!is_worth_keeping(history) || lease_take(store, LEASE_PACKING, false, &lease) < 0)
        return work_out(history, summary);
    /* Its own block is a part of what it adds up. */
    put_summary(&text, UINT64_MAX / 4, &(struct history_summary){0});
    store_put_shared(store, store->root, FILE_SUMMARY, &text, 0);
    TRY(history_refresh(history));
    TRY(work_out(history, summary));
    buf_truncate(&text, 0);
    put_summary(&text, history->segments.count, summary);
    store_put_shared(store, store->root, FILE_SUMMARY, &text, 0);
    return 0;
}

void history_summary_outdate(const struct store *store)
{
    unlinkat(store->root, FILE_SUMMARY, 0);
}
