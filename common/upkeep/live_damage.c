#include "upkeep/live_damage.h"

#include "fold/live_files.h"
#include "ledger/dropped_state.h"
#include "ledger/record_writing.h"
#include "ledger/tree.h"
#include "rollback/extraction.h"
#include "save/completeness.h"
#include "save/failed_saves.h"
#include "store/file_intake.h"
#include "sys/path.h"
#include "sys/text.h"
#include "upkeep/standings.h"

#include <stdio.h>

static bool stands_as_recorded(const struct history *history, const struct entry *entry)
{
    struct stamp now;
    return entry && live_stamp(history, entry->track->path, &now) == 0 &&
           stamp_unchanged(&now, &entry->stamp);
}

bool live_damage_of_cut_file(const struct history *history, const char *path,
                             struct live_damage *damage)
{
    const struct track *track = history_track(history, path);
    const struct entry *cut =
        stands_as_recorded(history, track_now(track)) ? track_now(track) : NULL;
    if (cut && history_version(history, cut->version)->kind != VERSION_ADOPT)
        return false;
    for (uint32_t number = history_count(history); track && number; number--) {
        const struct version *version = history_kept(history, number);
        const struct entry *entry = track_at(track, number);
        if (!version || !version_is_usable(version) || !entry || !entry_is_checkpoint(entry) ||
            !entry->stamp.size || entry_same_content(entry, cut) || entry_lacks_optimizer(entry) ||
            history_version(history, entry->version)->incomplete ||
            (number != entry->version && version->experiment != entry->experiment))
            continue;
        *damage = (struct live_damage){LIVE_TORN, entry, .version = number};
        return true;
    }
    return false;
}

void live_damage_put_rollback(struct buf *out, const struct history *history,
                              const struct live_damage *damage)
{
    buf_puts(out, "ckptsafe -C ");
    text_quote(out, history->store.dir_path);
    buf_printf(out, " rollback v%u", damage->version);
}

/* 1 if it has the recorded stamp and other bytes, or if the disk cannot read it. */
static int is_altered(const struct history *history, const struct entry *entry, int fd)
{
    struct hash hash;
    uint64_t size;
    int result = hash_file(fd, &hash, &size);
    if (result < 0 && result != -EIO)
        return result == -ESTALE ? 0 : result;
    return (result < 0 || !hash_equal(hash, entry->hash)) && stands_as_recorded(history, entry);
}

int live_damage_examine(const struct history *history, const struct entry *entry,
                        live_damages *found)
{
    const char *path = entry->track->path;
    struct stat status;
    AUTO_CLOSE int fd = live_open(history, path, &status);
    if (fd < 0)
        return error_is_trouble(fd) ? fd : 0;
    struct stamp opened = stamp_of(&status);
    if (!stamp_unchanged(&opened, &entry->stamp))
        return 0;
    struct live_damage damage = {LIVE_ALTERED, entry, .version = entry->version};
    int altered = is_altered(history, entry, fd);
    TRY(altered);
    bool torn = !altered && history_version(history, entry->version)->kind == VERSION_ADOPT &&
                check_shows_cut(completeness_check(fd, path_base(path))) &&
                live_damage_of_cut_file(history, path, &damage);
    return altered || torn ? VEC_PUSH(found, damage) : 0;
}

int live_damage_find(struct history *history, const hashes *bad, const struct pace *pace,
                     live_damages *found)
{
    found->count = 0;
    VEC_EACH (track, &history->tracks) {
        const struct entry *entry = track_now(*track);
        if (!entry || entry->type != ENTRY_FILE)
            continue;
        TRY(live_damage_examine(history, entry, found));
        TRY(pace_step(pace, entry->stamp.size));
    }
    VEC_EACH (damage, found)
        damage->lost =
            hashes_have(bad, damage->whole->hash) || entry_lacks_optimizer(damage->whole);
    return 0;
}

/* Bytes that the disk cannot read need no keeping. */
static int set_aside(struct history *history, int folder, const struct entry *entry)
{
    const char *path = entry->track->path;
    AUTO_CLOSE int fd = file_open_regular(folder, path_base(path), NULL);
    AUTO_CLOSE int aside = fd < 0 ? fd : store_folder(&history->store, FOLDER_ASIDE);
    TRY(aside);
    struct file_intake intake = {fd, folder, path_base(path), path, .link_first = true};
    int result = file_intake_add(&history->store, &intake, aside,
                                 failed_save_name(path, &entry->stamp).text);
    return result == -EIO ? 0 : result < 0 ? result : file_sync(aside);
}

static int replace_file(struct extraction *extraction, const struct entry *entry)
{
    struct history *history = extraction->history;
    const char *path = entry->track->path;
    TRY(extraction_add(extraction, 0, entry, NULL));
    TRY(extraction_sync(extraction));
    AUTO_CLOSE int folder = path_open_folder(history->store.dir, path, false);
    TRY(folder);
    TRY(set_aside(history, folder, entry));
    struct stat before;
    TRY(sys_result(fstat(folder, &before)));
    if (track_now(entry->track) != entry || !stands_as_recorded(history, entry))
        return -ESTALE;
    TRY(sys_result(renameat(extraction->folder, extraction_name(extraction, 0).text, folder,
                            path_base(path))));
    /* Some trainers order their step folders by this time. */
    futimens(folder, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, before.st_mtim});
    TRY(file_sync(folder));
    struct stamp stamp;
    TRY(live_stamp(history, path, &stamp));
    TRY(stage_stamp(history, path, &stamp));
    return history_commit(history);
}

int live_damage_repair(struct history *history, const struct live_damage *damage)
{
    TRY(history_lock(history, true));
    struct extraction extraction = extraction_begin(history, history->store.dir);
    int result = replace_file(&extraction, damage->whole);
    extraction_end(&extraction);
    unlinkat(extraction.folder, extraction_name(&extraction, 0).text, 0);
    history_unlock(history);
    return result;
}
