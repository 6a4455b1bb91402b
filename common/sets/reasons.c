#include "sets/reasons.h"

static const char *lacking(const struct reason *reason)
{
    return reason->file ? reason->file : reason->lacks;
}

static void put_lack(struct buf *out, const struct reason *reason, const char *rest)
{
    buf_printf(out, "it lacks '%s'", lacking(reason));
    if (reason->had && reason->of == 1)
        buf_puts(out, ", which the one before had");
    else if (reason->had)
        buf_printf(out, ", which %u of the last %u had", reason->had, reason->of);
    buf_puts(out, rest);
}

void reason_put(struct buf *out, const struct reason *reason)
{
    const char *layout = reason->layout ? reason->layout : "its";
    if (reason->rule == RULE_LAYOUT_SATISFIED) {
        buf_printf(out, "it has all that the %s layout needs", layout);
        return;
    }
    if (!reason->lacks) {
        buf_puts(out, reason->judgement == JUDGED_BROKEN ? "it is incomplete" : "it lacks nothing");
        return;
    }
    switch (reason->rule) {
    case RULE_HOLDS_EVERYTHING:
        return put_lack(out, reason, ", but it holds both weights and optimizer state");
    case RULE_SAVE_FAILED:
        buf_printf(out, "the save of '%s' failed or never ended%s", lacking(reason),
                   reason->judgement == JUDGED_BROKEN
                       ? ""
                       : ", but there is none before it to go back to");
        return;
    case RULE_ENDED_WELL:
        return put_lack(out, reason, ", but its run did not fail");
    case RULE_LACKS_DECLARED:
        buf_printf(out, "it lacks '%s', which CKPTSAFE_SET names", lacking(reason));
        return;
    case RULE_LACKS_LAYOUT:
        if (reason->layout)
            buf_printf(out, "it lacks '%s', which the %s layout needs", lacking(reason), layout);
        else
            buf_printf(out, "its folder '%s' never got its weights", lacking(reason));
        return;
    case RULE_DELETED_FIRST:
        buf_printf(out, "its run deleted the last checkpoint and died before the next had its '%s'",
                   lacking(reason));
        return;
    case RULE_LACKS_IN_TIME:
        return put_lack(out, reason, ", and its run died when that was due");
    case RULE_KEYS_DISAGREE:
        return put_lack(out, reason, ", and its files are now of different steps");
    case RULE_NO_EVIDENCE:
        return put_lack(out, reason, ", but nothing shows that it was cut short");
    default:
        return put_lack(out, reason, "");
    }
}

const struct wording BONDS[] = {
    [BOND_ALONE] = {"alone", "nothing else is saved with it each time"},
    [BOND_OUTPUT] = {"output", "no member: it is a run's output"},
    [BOND_AFTER_PAUSE] = {"after-pause",
                          "no member: it is neither weights nor state, and comes after a pause"},
    [BOND_APPENDED] = {"appended", "no member: it is appended to"},
    [BOND_COPY] = {"copy", "it is a copy of another file"},
    [BOND_EVERYTHING] = {"everything", "it holds both weights and optimizer state"},
    [BOND_POINTER] = {"pointer", "it names a checkpoint, and goes back with that"},
    [BOND_DECLARED] = {"declared", "CKPTSAFE_SET names it"},
    [BOND_STEP_FOLDER] = {"step-folder", "it lies in the step folder"},
    [BOND_NUMBER] = {"number", "it has the same number as the rest"},
    [BOND_SHARD] = {"shard", "it is one of several shards"},
    [BOND_REWRITTEN] = {"rewritten", "it is rewritten together with the rest"},
    [BOND_STATE] = {"state", "it is training state, saved with these weights"},
    [BOND_SIDECAR] = {"sidecar", "it is a small file, saved with these weights"},
};

const struct wording NEEDS[] = {
    [NEED_NONE] = {"none", "not required"},
    [NEED_HABIT] = {"habit", "required: nearly all earlier ones had it"},
    [NEED_STATE] = {"state", "required: it is training state, and every earlier one had it"},
    [NEED_LAYOUT] = {"layout", "required: the layout needs it"},
    [NEED_DECLARED] = {"declared", "required: it is declared"},
};

const struct wording TIES[] = {
    [TIE_FIRST] = {"first", "nothing ties it to an earlier experiment"},
    [TIE_OWN_FOLDER] = {"own-folder", "it has a numbered folder of its own"},
    [TIE_INTERLEAVED] = {"interleaved", "one process saves it in turn with"},
    [TIE_SAVED_WITH] = {"saved-with", "its process first saved it with, or just after,"},
    [TIE_RANKS] = {"ranks", "another rank of the launch saves it with"},
    [TIE_CHILDREN] = {"children", "another process of the run saves it with"},
    [TIE_RESUMED] = {"resumed", "its run resumed from"},
};

const struct wording NUMBERINGS[] = {
    [NUMBERS_ARE_STEPS] = {"steps", "steps, as nothing shows otherwise"},
    [NUMBERS_REPEAT] = {"repeat", "experiments, as a role repeats in one"},
    [NUMBERS_MARKED] = {"marked", "experiments, as a sweep's launcher has marked one"},
    [NUMBERS_AT_ONCE] = {"at-once", "experiments, as two were written at once"},
    [NUMBERS_DO_NOT_RISE] = {"not-rising",
                             "experiments, as the steps inside do not rise with the number"},
    [NUMBERS_LAUNCHED] = {"launched", "experiments, as each has a launch that resumed from none"},
};
