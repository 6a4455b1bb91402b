#include "ledger/refs.h"

#include "ledger/best.h"
#include "ledger/last_good.h"

#include <math.h>
#include <stdio.h>
#include <strings.h>

#define NEAREST_SHOWN 5
#define TAG_MAX 200

enum measure { BY_NUMBER, BY_EPOCH, BY_STEP };

struct short_text ref_number(double value)
{
    struct short_text out = {"-"};
    if (value == floor(value) && fabs(value) < 1e15)
        snprintf(out.text, sizeof out.text, "%lld", (long long)value);
    else if (!isnan(value))
        snprintf(out.text, sizeof out.text, "%.6g", value);
    return out;
}

static double measure_of(const struct version *version, enum measure measure)
{
    return measure == BY_EPOCH  ? version->progress.epoch
           : measure == BY_STEP ? version->progress.step
                                : version->number;
}

bool ref_parse_number(const char *text, double *value)
{
    char *end;
    text += strspn(text, " ");
    *value = strtod(text, &end);
    return end > text && !*end && !text[strspn(text, "0123456789.-e+")] && isfinite(*value);
}

struct version *ref_latest(const struct history *history, uint64_t back)
{
    for (uint32_t number = history_count(history); number; number--)
        if (ref_may_mean(history_version(history, number)) && back-- == 0)
            return history_version(history, number);
    return NULL;
}

struct version *ref_last_finite(const struct history *history)
{
    for (uint32_t number = history_count(history); number; number--) {
        struct version *version = history_version(history, number);
        if (ref_may_mean(version) && finiteness_is_sound(version->finite))
            return version;
    }
    return NULL;
}

/* The save before the live one in its own descent, or NULL. */
static struct version *ref_previous(const struct history *history)
{
    struct version *version = descent_live_save(history, 0);
    do
        version = version ? version_parent(history, version) : NULL;
    while (version && (version->pruned || version->incomplete || version->damaged));
    return version;
}

/* Compared as shown, so that what `log` prints can be typed back. */
static struct version *newest_with(const struct history *history, enum measure measure,
                                   double value, size_t *matches)
{
    struct version *newest = NULL;
    struct short_text wanted = ref_number(value);
    *matches = 0;
    VEC_EACH (version, &history->versions)
        if (ref_may_mean(*version) &&
            str_equal(ref_number(measure_of(*version, measure)).text, wanted.text)) {
            newest = *version;
            ++*matches;
        }
    return newest;
}

static void list_nearest(const struct history *history, enum measure measure, double value,
                         struct buf *why)
{
    static const char *const PREFIXES[] = {"v", "epoch=", "step="};
    double shown[NEAREST_SHOWN];
    size_t count = 0;
    for (; count < NEAREST_SHOWN; count++) {
        double best = NAN;
        VEC_EACH (version, &history->versions) {
            double candidate = ref_may_mean(*version) ? measure_of(*version, measure) : NAN;
            for (size_t i = 0; i < count; i++)
                candidate = candidate == shown[i] ? NAN : candidate;
            if (!isnan(candidate) && !(fabs(best - value) < fabs(candidate - value)))
                best = candidate;
        }
        if (isnan(best))
            break;
        buf_printf(why, "%s%s%s", count ? ", " : "the nearest are ", PREFIXES[measure],
                   ref_number(shown[count] = best).text);
    }
    if (!count && measure != BY_NUMBER)
        list_nearest(history, BY_NUMBER, history_count(history), why);
    else if (!count)
        buf_puts(why, "there are no complete versions yet");
}

static int not_found(const struct history *history, const char *ref, const char *problem,
                     enum measure measure, double value, struct buf *why)
{
    buf_puts(why, "'");
    text_escape(why, ref);
    buf_printf(why, "' %s\n", problem);
    list_nearest(history, measure, value, why);
    size_t tags = 0;
    VEC_EACH (tag, &history->tags)
        if (tag->version && measure == BY_NUMBER && tags < NEAREST_SHOWN) {
            buf_puts(why, tags++ ? ", " : "; tags: ");
            text_escape(why, tag->name);
        }
    buf_puts(why, "; `ckptsafe log` lists them all");
    return -ENOENT;
}

static int by_number(const struct history *history, const char *ref, uint64_t number,
                     struct version **version, struct buf *why)
{
    *version = history_version(history, number);
    bool lost =
        number >= 1 && number <= history_count(history) && (!*version || (*version)->damaged);
    if (lost) {
        buf_printf(why, "the record of v%llu is damaged\nrun `ckptsafe verify --repair`",
                   (unsigned long long)number);
        return -EBADMSG;
    }
    if (*version && !(*version)->pruned && !((*version)->hidden && (*version)->experiment))
        return 0;
    return not_found(history, ref,
                     !*version            ? "names no version"
                     : (*version)->pruned ? "has been pruned"
                                          : "is of another experiment",
                     BY_NUMBER, (double)number, why);
}

static int by_measure(const struct history *history, const char *ref, enum measure measure,
                      double value, struct version **version, struct buf *why)
{
    size_t matches;
    if (!(*version = newest_with(history, measure, value, &matches)))
        return not_found(history, ref, "names no version", measure, value, why);
    if (matches > 1)
        buf_printf(why, "%zu versions have %s %s; v%u is the newest", matches,
                   measure == BY_EPOCH ? "epoch" : "step", ref_number(value).text,
                   (*version)->number);
    return 0;
}

static int by_bare_number(const struct history *history, const char *ref, uint64_t number,
                          struct version **version, struct buf *why)
{
    size_t matches;
    const struct version *numbered = history_kept(history, number);
    numbered = numbered && numbered->hidden ? NULL : numbered;
    const struct version *of_epoch = newest_with(history, BY_EPOCH, (double)number, &matches);
    if (numbered && of_epoch && numbered->progress.epoch != (double)number) {
        buf_printf(why, "'%s' could be v%u, or epoch=%s, which is v%u\nsay v%u or epoch=%s", ref,
                   numbered->number, ref, of_epoch->number, numbered->number, ref);
        return -EINVAL;
    }
    return of_epoch && !numbered ? by_measure(history, ref, BY_EPOCH, (double)number, version, why)
                                 : by_number(history, ref, number, version, why);
}

static const char *after(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

static bool is_latest(const char *ref, uint64_t *back)
{
    const char *rest = after(ref, "latest");
    *back = rest && *rest;
    return rest && (!*rest || (*rest == '~' && (!rest[1] || text_parse_count(rest + 1, back))));
}

int ref_resolve(const struct history *history, const char *given, struct version **version,
                struct buf *why)
{
    /* It may come from `echo`, or from a file written on Windows. */
    char ref[TAG_MAX + 56];
    given += str_starts(given, "\xef\xbb\xbf") ? 3 : 0;
    snprintf(ref, sizeof ref, "%s", given + strspn(given, " \t"));
    for (size_t length = strlen(ref); length && strchr(" \t\r\n", ref[length - 1]);)
        ref[--length] = '\0';

    uint64_t count;
    double value;
    VEC_EACH (tag, &history->tags)
        if (tag->version && str_equal(tag->name, ref))
            return by_number(history, ref, tag->version, version, why);
    if (after(ref, "v") && text_parse_count(ref + 1, &count))
        return by_number(history, ref, count, version, why);
    if (text_parse_count(ref, &count))
        return by_bare_number(history, ref, count, version, why);
    if (after(ref, "epoch=") && ref_parse_number(after(ref, "epoch="), &value))
        return by_measure(history, ref, BY_EPOCH, value, version, why);
    if (after(ref, "step=") && ref_parse_number(after(ref, "step="), &value))
        return by_measure(history, ref, BY_STEP, value, version, why);
    if (strcasecmp(ref, "best") == 0 || after(ref, "best:"))
        return best_resolve(history, after(ref, "best:"), version, why);
    const char *problem =
        "is no tag, nor like v12, epoch=10, step=500, latest, latest~2, previous, "
        "best, best:METRIC, last-good or last-finite";
    *version = NULL;
    if (is_latest(ref, &count)) {
        *version = ref_latest(history, count);
        problem = "names no version";
    } else if (strcasecmp(ref, "previous") == 0) {
        *version = ref_previous(history);
        problem = "names no version: no save that is kept comes before the live one";
    } else if (strcasecmp(ref, "last-finite") == 0) {
        *version = ref_last_finite(history);
        problem = "names no version: none is known to be finite";
    } else if (strcasecmp(ref, "last-good") == 0) {
        *version = last_good_of(history, 0, UINT32_MAX);
        problem = "names no version: none that is kept comes before the run went wrong";
    }
    return *version ? 0 : not_found(history, ref, problem, BY_NUMBER, history_count(history), why);
}

size_t ref_length(const struct history *history, const char *text)
{
    AUTO_VEC metric_series_list list = {0};
    const char *rest = after(text, "best:"), *end = strchrnul(text, ':');
    if (rest)
        metrics_list_series(history, 0, &list);
    VEC_EACH (series, &list) {
        const char *beyond = after(rest, series->name);
        if (beyond && (after(beyond, ":min") || after(beyond, ":max")) && strchr(":", beyond[4]))
            beyond += 4;
        end = beyond && strchr(":", *beyond) ? MAX(end, beyond) : end;
    }
    return end - text;
}

const char *tag_objection(const char *name)
{
    uint64_t count;
    if (!*name || strlen(name) > TAG_MAX)
        return "it must have 1 to 200 bytes";
    if (text_parse_count(name + (after(name, "v") != NULL), &count) || is_latest(name, &count) ||
        strcasecmp(name, "last-finite") == 0 || after(name, "epoch=") || after(name, "step="))
        return "that already names a version";
    if (strpbrk(name, "/:\t\r\n") || strchr("-. ", *name) || str_ends(name, " "))
        return "it may have no slash, colon or line break, and may not start with a dash, dot or "
               "space or end with a space";
    return NULL;
}
