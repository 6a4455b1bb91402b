#include "report/export/version_weights.h"

#include "fold/evidence/acts.h"
#include "frameworks/frameworks.h"
#include "ledger/dropped_state.h"
#include "ledger/tree.h"
#include "sets/parts.h"
#include "store/problem.h"
#include "sys/notice.h"
#include "sys/path.h"

#include <ctype.h>

/* With fewer, as in fold-1-of-5.pt, each file may be a model of its own. */
#define SHARD_DIGITS 5

enum { PREFER_PLAIN_NAME = 1, PREFER_ORIGINAL = 2, PREFER_SURE = 4 };

const char *weights_file_name_of(const struct weights_file *file, const struct tensor *tensor)
{
    const char *name = tensor->name + file->weights.wrapper;
    return *name ? name : "tensor";
}

void version_weights_free(struct version_weights *found)
{
    VEC_EACH (each, &found->files) {
        checkpoint_file_free(&(*each)->file);
        VEC_FREE(&(*each)->weights.tensors);
        free(*each);
    }
    VEC_FREE(&found->files);
}

static struct weights_file *add_file(struct version_weights *found)
{
    AUTO_FREE struct weights_file *file = calloc(1, sizeof *file);
    return file && VEC_PUSH(&found->files, file) == 0 ? TAKE(file, NULL) : NULL;
}

/* Of a file that is not whole, or that is many files end to end, a listing shows only a part. */
static int list_weights(struct weights_file *file, bool all)
{
    const struct contents *contents = &file->file.contents;
    if (contents->check.verdict == VERDICT_INCOMPLETE ||
        framework_with(TRAIT_SHARD, path_base(file->file.path)))
        return 0;
    if (!all)
        return weights_find(contents, &file->weights);
    file->weights.sure = true;
    VEC_EACH (tensor, &contents->tensors)
        TRY(VEC_PUSH(&file->weights.tensors, tensor));
    return 0;
}

static struct weights_file *file_with(const struct version_weights *found,
                                      const struct entry *entry)
{
    VEC_EACH (file, &found->files)
        if (hash_equal((*file)->file.entry->hash, entry->hash))
            return *file;
    return NULL;
}

static int consider(struct history *history, const struct entry *entry,
                    struct version_weights *found, struct buf *why)
{
    struct act act;
    if (file_with(found, entry))
        return 0;
    int result = act_of_entry(history, entry, &act);
    if (result == 0 && (part_of(&act) == PART_STATE || part_of(&act) == PART_OUTPUT))
        return 0;
    struct weights_file *file = result == 0 ? add_file(found) : NULL;
    if (file)
        TRY(checkpoint_file_of_entry(history, entry, &file->file, why));
    if (!file || list_weights(file, found->all) < 0)
        return problem_with(why, -ENOMEM, "cannot export");
    file->preference = (file->weights.sure ? PREFER_SURE : 0) |
                       (act.name.copy ? 0 : PREFER_ORIGINAL) |
                       (act.name.stem ? 0 : PREFER_PLAIN_NAME);
    return file->weights.tensors.count > 0;
}

/* The newest checkpoint of the version's experiment that has any weights. */
static int open_candidates(struct history *history, const struct version *version,
                           struct version_weights *found, struct buf *why)
{
    int any = 0;
    for (uint32_t number = version->number, first = version->first;
         number && !(any && number < first); number--) {
        const struct version *saved = history_version(history, number);
        first = saved && !any ? saved->first : first;
        for (size_t i = 0; saved && i < saved->changes.count; i++) {
            const struct entry *entry = saved->changes.items[i];
            if (!entry_is_checkpoint(entry) || !entry_stored_content(entry) ||
                track_at(entry->track, version->number) != entry || !tree_path(history, entry) ||
                (version->experiment && entry->experiment &&
                 entry->experiment != version->experiment))
                continue;
            int result = consider(history, entry, found, why);
            TRY(result);
            any |= result;
        }
    }
    return 0;
}

/* Where the name has "-00001-of-00003": its first digit. */
static const char *shard_number_in(const char *path, uint64_t *count)
{
    const char *name = path_base(path), *of = strstr(name, "-of-"), *number = of;
    while (number && number > name && isdigit((unsigned char)number[-1]))
        number--;
    if (!of || of - number < SHARD_DIGITS || !isdigit((unsigned char)of[4]))
        return NULL;
    *count = strtoull(of + 4, NULL, 10);
    return number;
}

static char *shard_path(const char *path, const char *number, uint64_t index)
{
    int digits = (int)strspn(number, "0123456789");
    return str_format("%.*s%0*llu%s", (int)(number - path), path, digits, (unsigned long long)index,
                      number + digits);
}

/* A shard that has not changed is not among the version's own files, and one with few tensors may
 * not look like weights. Most writers count from 1, and some from 0. */
static int add_other_shards(struct history *history, const struct weights_file *shard,
                            struct version_weights *found, struct buf *why)
{
    uint64_t count = 0;
    const char *number = shard_number_in(shard->file.path, &count);
    for (uint64_t index = 0, seen = 0; seen < count; index++) {
        AUTO_FREE char *path = shard_path(shard->file.path, number, index);
        if (!path)
            return problem_with(why, -ENOMEM, "cannot export");
        const struct entry *entry = track_at(history_track(history, path), found->version);
        if (!entry && !index)
            continue;
        if (entry && entry->type == ENTRY_FILE)
            TRY(consider(history, entry, found, why));
        struct weights_file *file = entry ? file_with(found, entry) : NULL;
        if (!file || file->file.contents.check.verdict == VERDICT_INCOMPLETE) {
            problem_say(why, "v%u lacks the whole shard '%s'", found->version, path);
            return problem_hint(why, "choose another version, or export one shard, as in v%u:%s",
                                found->version, shard->file.path);
        }
        file->preference = shard->preference;
        file->shards_added = true;
        seen++;
    }
    return 0;
}

static int complete_shards(struct history *history, struct version_weights *found, struct buf *why)
{
    for (size_t i = 0; i < found->files.count; i++) {
        const struct weights_file *file = found->files.items[i];
        if (file->weights.sure && !file->shards_added)
            TRY(add_other_shards(history, file, found, why));
    }
    return 0;
}

/* Chooses the best by the bits of `mask`. Returns the file whose name was taken already, or NULL.
 */
static const struct weights_file *choose(struct version_weights *found, unsigned mask,
                                         const struct weights_file **rival, int *error)
{
    AUTO_MAP struct map names = {0};
    unsigned best = 0;
    VEC_EACH (file, &found->files)
        best = (*file)->weights.tensors.count ? MAX(best, (*file)->preference & mask) : best;
    VEC_EACH (file, &found->files)
        (*file)->chosen = (*file)->weights.tensors.count && ((*file)->preference & mask) == best;
    VEC_EACH (file, &found->files)
        for (size_t i = 0; (*file)->chosen && i < (*file)->weights.tensors.count; i++) {
            const char *name = weights_file_name_of(*file, (*file)->weights.tensors.items[i]);
            if ((*rival = map_get(&names, name)) || (*error = map_put(&names, name, *file)) < 0)
                return *file;
        }
    return NULL;
}

static void warn_of_left_out(const struct version_weights *found, uint32_t version)
{
    VEC_EACH (each, &found->files) {
        const struct weights_file *file = *each;
        if (file->chosen && file->weights.left_out)
            notice_once(file->weights.left_out,
                        "'%s' of '%s' is left out; --all exports every tensor",
                        file->weights.left_out, file->file.path);
        else if (!file->chosen && file->weights.sure && (file->preference & PREFER_ORIGINAL))
            notice_once(file->file.path, "'%s' is left out; v%u:%s exports it", file->file.path,
                        version, file->file.path);
    }
}

static int choose_files(const struct version *version, struct version_weights *found,
                        struct buf *why)
{
    const struct weights_file *rival = NULL;
    int error = 0;
    const struct weights_file *clash = choose(found, ~(unsigned)PREFER_PLAIN_NAME, &rival, &error);
    if (clash && !error)
        clash = choose(found, ~0U, &rival, &error);
    if (error)
        return problem_with(why, error, "cannot export");
    if (clash) {
        problem_say(why, "'%s' and '%s' of v%u have tensors of the same names", rival->file.path,
                    clash->file.path, version->number);
        return problem_hint(why, "name one of them, as in v%u:%s", version->number,
                            rival->file.path);
    }
    VEC_EACH (file, &found->files)
        if ((*file)->chosen) {
            warn_of_left_out(found, version->number);
            return 0;
        }
    problem_say(why, "v%u%s%s has no weights that can be read", version->number,
                found->typed ? ":" : "", found->typed ? found->typed : "");
    return problem_hint(
        why, "`ckptsafe inspect v%u:PATH` lists what a file holds, and `restore` copies it",
        version->number);
}

int version_weights_find(struct history *history, const struct version *version,
                         struct version_weights *found, struct buf *why)
{
    found->version = version->number;
    if (!found->typed) {
        TRY(open_candidates(history, version, found, why));
        TRY(complete_shards(history, found, why));
        return choose_files(version, found, why);
    }
    struct weights_file *file = add_file(found);
    if (file)
        TRY(checkpoint_file_of_version(history, version->number, found->typed, &file->file, why));
    if (!file || list_weights(file, found->all) < 0)
        return problem_with(why, -ENOMEM, "cannot export");
    return choose_files(version, found, why);
}
