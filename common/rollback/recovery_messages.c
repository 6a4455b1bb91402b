#include "rollback/recovery_messages.h"

#include "fold/evidence/experiment_index.h"
#include "ledger/refs.h"
#include "sets/reasons.h"
#include "sys/notice.h"

static void put_version(struct buf *out, const struct version *version)
{
    buf_printf(out, "v%u", version->number);
    if (!isnan(version->progress.epoch) || !isnan(version->progress.step)) {
        bool by_epoch = isnan(version->progress.step) ||
                        version->progress.epoch == floor(version->progress.epoch);
        buf_printf(out, " (%s %s)", by_epoch ? "epoch" : "step",
                   ref_number(by_epoch ? version->progress.epoch : version->progress.step).text);
    }
}

static void put_command(struct buf *out, const struct history *history, uint32_t version)
{
    buf_puts(out, "ckptsafe -C ");
    text_quote(out, history->store.dir_path);
    buf_printf(out, " rollback v%u", version);
}

static void put_verdict(struct buf *out, const struct history *history,
                        const struct flagged_group *flagged)
{
    buf_printf(out, "%s save in '%s', ", flagged->outlived ? "an earlier" : "the last",
               history->store.dir_path);
    put_version(out, history_version(history, flagged->last));
    buf_puts(out, flagged_group_is_broken(flagged) ? ", is incomplete: " : ", may be incomplete: ");
    reason_put(out, &flagged->reason);
}

void recovery_tell_put_back(const struct history *history, const struct flagged_group *flagged,
                            const struct rollback_plan *plan)
{
    AUTO_BUF struct buf message = {0};
    put_verdict(&message, history, flagged);
    const struct step *named = plan->steps.items;
    VEC_EACH (step, &plan->steps)
        named = (named->to ? named->to : named->from)->minor ? step : named;
    buf_printf(&message, ". %s '%s'", named->to ? "Put back" : "Took away", named->track->path);
    if (plan->steps.count > 1)
        buf_printf(&message, " and changed %zu more", plan->steps.count - 1);
    if (plan->source && !flagged->outlived) {
        buf_puts(&message, ", back to ");
        put_version(&message, history_version(history, plan->source));
    }
    buf_puts(&message, "; to undo that: ");
    put_command(&message, history, plan->before);
    notice(NOTICE_WARNING, "%s", buf_text(&message));
}

void recovery_tell_left_alone(const struct history *history, const struct flagged_group *flagged,
                              const char *why)
{
    AUTO_BUF struct buf message = {0};
    const struct version *whole = experiment_last_complete(
        history, history_version(history, flagged->last)->experiment, flagged->first);
    put_verdict(&message, history, flagged);
    buf_printf(&message, ". Its files stay as they are%s%s", why ? ": " : "", why ? why : "");
    if (whole && !whole->pruned && !why) {
        buf_puts(&message, "; to go back: ");
        put_command(&message, history, whole->number);
    }
    notice(NOTICE_WARNING, "%s", buf_text(&message));
}
