/* The input is a store's records without their checksums, one a line: the ledger's, then a line
 * "--", then a dead writer's log, which also serves as the policy and the pruning note. The store
 * is read, folded, recovered, rolled back and pruned. */
#include "tests/fuzz/fuzz.h"

#include "fold/evidence/experiment_index.h"
#include "ledger/ledger.h"
#include "ledger/refs.h"
#include "report/version_table.h"
#include "rollback/recovery.h"
#include "rollback/rollback.h"
#include "rollback/rollback_plan.h"
#include "store/record.h"
#include "upkeep/upkeep.h"
#include "upkeep/verification.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

/* Of a boot that is not this one. */
#define LOG_PATH FOLDER_LOGS "/0000000100000001-1-1-00000001"
/* A record may skip that many version numbers, and each costs a little in all that follows. */
#define VERSIONS_WORTH_THE_TIME 100

static void seal_lines(const char *text, struct buf *ledger, struct buf *log)
{
    struct buf *out = ledger;
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, "\n");
        if (str_starts(text, "--")) {
            out = log;
            continue;
        }
        record_begin(out, "");
        buf_add(out, text, length);
        record_end(out);
    }
}

static void make_store(const char *dir, const char *text)
{
    AUTO_BUF struct buf ledger = {0};
    AUTO_BUF struct buf log = {0};
    AUTO_STORE struct store store = STORE_CLOSED;
    struct hash id = {{0}};
    seal_lines(text, &ledger, &log);
    int result = store_open(dir, true, &store);
    assert(result == 0);
    ledger_append(&store, NULL, 1, id, &ledger, &id);
    mkdirat(store.root, FOLDER_LOGS, 0755);
    put_file(store.root, LOG_PATH, &log);
    /* The same text unsealed, for the reader of segments. */
    put_file(store.root, FOLDER_LEDGER "/0000000100-0000000101",
             &(struct buf){.data = (char *)text, .length = strlen(text)});
    put_file(store.dir, "model.pt", &log);
    /* Each reader passes over the others' records. */
    put_file(store.root, "config", &log);
    AUTO_BUF struct buf format = {0};
    buf_printf(&format, "ckptsafe store format 2\n%.1000s", buf_text(&log));
    put_file(store.root, "format", &format);
}

static void roll_back(struct history *history, const char *ref)
{
    AUTO_BUF struct buf why = {0};
    AUTO_ROLLBACK_PLAN struct rollback_plan plan = {0};
    struct version *version;
    if (history->stale || ref_resolve(history, ref, &version, &why) < 0 ||
        history_lock(history, true) < 0)
        return;
    if (!history->intent.open && rollback_plan_make(history, version, &plan) == 0)
        rollback_apply(history, &plan, NULL);
    history_unlock(history);
}

static void use(struct history *history)
{
    AUTO_BUF struct buf table = {0};
    CLEANUP(verification_free) struct verification verification = {0};
    AUTO_UPKEEP struct upkeep by_policy = {0}, by_count = {.rules.limits.keep = 1};
    experiments_update(history);
    version_table_put(history, 0, false, &table);
    recovery_run(history, &(struct recovery){0});
    roll_back(history, "v1");
    roll_back(history, "step=2");
    if (!history->stale)
        verification_run(history, true, NULL, &verification);
    if (!history->stale)
        upkeep_prune(history, &by_policy);
    if (!history->stale)
        upkeep_prune(history, &by_count);
}

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

/* Every other mutation puts a number at a limit, which changing bytes seldom does. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    static const int64_t LIMITS[] = {
        0,         -1,       1, INT32_MAX, UINT32_MAX, RECORD_NUMBER_MAX, -RECORD_NUMBER_MAX,
        INT64_MAX, INT64_MIN};
    size_t start = size && rand_r(&seed) % 2 ? 1 + rand_r(&seed) % size : size;
    while (start < size && !(strchr("=,", data[start - 1]) && isdigit(data[start])))
        start++;
    size_t end = start;
    while (end < size && isdigit(data[end]))
        end++;
    char number[24];
    size_t length =
        snprintf(number, sizeof number, "%" PRId64, LIMITS[rand_r(&seed) % COUNT_OF(LIMITS)]);
    if (start == end || start + length + size - end > room)
        return LLVMFuzzerMutate(data, size, room);
    memmove(data + start + length, data + end, size - end);
    memcpy(data + start, number, length);
    return start + length + size - end;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_FREE char *text = strndup((const char *)data, size);
    AUTO_CLOSE int around = fresh_folder("around");
    mkdirat(around, "out", 0755);
    AUTO_FREE char *dir = realpath("around/out", NULL);
    make_store(dir, text);
    AUTO_HISTORY struct history *history = NULL;
    if (history_open(dir, false, &history) == 0 && history_count(history) < VERSIONS_WORTH_THE_TIME)
        use(history);

    AUTO_STRINGS strings names = {0};
    dir_list_at(around, ".", &names);
    assert(names.count == 1);
    return 0;
}
