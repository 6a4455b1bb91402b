#include "report/resume_warning.h"

#include "ledger/descent.h"
#include "report/version_description.h"
#include "store/log/run_trail.h"
#include "sys/clock.h"
#include "sys/notice.h"
#include "upkeep/bad_checkpoints.h"

/* For recording the verdicts, which the program should not wait for. */
#define LEASE_PATIENCE (2 * SECOND)

/* The version that saved what the path holds now, if that is suspect. A rollback puts back the
 * files of earlier versions along with those of its target. */
static const struct version *suspect_save_of(const struct history *history,
                                             const struct track *track)
{
    const struct entry *live = track_now(track);
    for (const struct entry *entry = live; entry && entry_is_checkpoint(live);
         entry = entry->previous) {
        const struct version *version = history_version(history, entry->version);
        if (version && version_is_save(version) && entry_same_content(entry, live))
            return version_is_suspect(version) ? version : NULL;
    }
    return NULL;
}

int resume_warning_give(struct history *history, const char *path)
{
    history->patience = LEASE_PATIENCE;
    if (bad_checkpoints_judge_in_view(history) < 0) /* the verdicts so far still count */
        TRY(bad_checkpoints_update(history));
    const struct version *version = suspect_save_of(history, history_track(history, path));
    if (!version) {
        VEC_EACH (track, &history->tracks)
            if (suspect_save_of(history, *track))
                return true;
        return false;
    }
    AUTO_BUF struct buf text = {0};
    bad_checkpoint_put(&text, history, version);
    notice(NOTICE_WARNING, "this program reads '%s/%s' of %s, which %s", history->store.dir_path,
           path, version_label(version).text, buf_text(&text));
    run_trail_note_bad_read(history->store.dir_path, version->number);
    return false;
}
