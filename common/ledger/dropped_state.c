#include "ledger/dropped_state.h"

#include "store/problem.h"
#include "store/record.h"

struct byte_range {
    uint64_t start, end;
};

static bool next_range(const char **text, struct byte_range *range)
{
    if (!*text || **text < '0' || **text > '9')
        return false;
    range->start = record_digits(text, 10);
    *text += **text == '-';
    range->end = record_digits(text, 10);
    *text += **text == ',';
    return true;
}

uint64_t entry_stored_size(const struct entry *entry)
{
    uint64_t size = entry_stored_content(entry) ? entry->stamp.size : 0;
    struct byte_range range;
    for (const char *text = entry->cut_out; next_range(&text, &range);)
        size -= MIN(size, range.end - MIN(range.start, range.end));
    return size;
}

static bool was_cut_out(const struct entry *entry, const struct tensor *tensor)
{
    struct byte_range range;
    for (const char *text = entry->cut_out; tensor->storage_length && next_range(&text, &range);)
        if (tensor->storage_offset < range.end &&
            range.start < tensor->storage_offset + tensor->storage_length)
            return true;
    return false;
}

static void unlist_scalar(struct contents *contents, const char *name)
{
    size_t kept = 0;
    VEC_EACH (scalar, &contents->scalars)
        if (str_equal(scalar->name, name))
            free(scalar->name);
        else
            contents->scalars.items[kept++] = *scalar;
    contents->scalars.count = kept;
}

void entry_unlist_dropped(const struct entry *entry, struct contents *contents)
{
    size_t kept = 0;
    VEC_EACH (tensor, &contents->tensors) {
        if (!was_cut_out(entry, tensor)) {
            contents->tensors.items[kept++] = *tensor;
            continue;
        }
        if (!tensor->rank)
            unlist_scalar(contents, tensor->name);
        free(tensor->name);
    }
    contents->tensors.count = kept;
}

void history_mark_dropped(struct history *history)
{
    VEC_EACH (version, &history->versions)
        if (*version)
            (*version)->lacks_optimizer = false;
    VEC_EACH (each, &history->dropped) {
        const struct entry *entry = *each;
        uint32_t end = entry->next ? entry->next->version : history_count(history) + 1;
        for (uint32_t number = entry->version; number < end; number++) {
            struct version *version = history_version(history, number);
            if (version && (number == entry->version || !version->experiment ||
                            version->experiment == entry->experiment))
                version->lacks_optimizer = true;
        }
    }
}

int entry_refuse_dropped(const struct entry *entry, uint32_t version, struct buf *why)
{
    problem_say(why, "history no longer has '%s' of v%u as it was saved: %s", entry->track->path,
                version,
                entry->optimizer == OPTIMIZER_CUT_OUT ? "its optimizer state was dropped"
                                                      : "it was optimizer state, and was dropped");
    return problem_hint(why, "`ckptsafe export v%u -o FILE.safetensors` gives the weights",
                        version);
}
