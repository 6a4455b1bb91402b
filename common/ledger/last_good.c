#include "ledger/last_good.h"

#include "ledger/descent.h"
#include "sys/text.h"

bool version_is_good(const struct version *version)
{
    return !version->incomplete && !version->damaged && !version_is_suspect(version) &&
           (finiteness_is_sound(version->finite) || version->finite == FINITE_UNREADABLE);
}

bool version_went_bad(const struct version *version)
{
    return version->holds_nans || (version->spike && version->spike->lasting);
}

bool version_is_suspect(const struct version *version)
{
    return version && (version->holds_nans || version_is_past_spike(version));
}

struct version *last_good_of(const struct history *history, uint32_t experiment, uint32_t before)
{
    struct version *version = descent_live_save(history, experiment);
    while (version && (version->number >= before || version->pruned || !version_is_good(version)))
        version = version_parent(history, version);
    return version;
}

void spike_put(struct buf *out, const struct spike *spike)
{
    if (spike->of == RISE_OF_CHANGE)
        buf_printf(out,
                   "the weights moved by %.3g%% of their size, and never before by over %.3g%%",
                   100 * spike->reached, 100 * spike->usual);
    else if (isnan(spike->reached))
        buf_printf(out, "%s went from %.4g to NaN or Inf", spike->metric, spike->usual);
    else
        buf_printf(out, "%s went from %.4g to %.4g",
                   spike->of == RISE_OF_SIZE ? "the size of the weights" : spike->metric,
                   spike->usual, spike->reached);
    buf_printf(out, ", beginning with v%u", spike->first);
}

void version_trouble_put(struct buf *out, const struct version *version)
{
    if (version->damaged || version->incomplete) {
        buf_puts(out, version->damaged ? "has a damaged record" : "is incomplete");
    } else if (version->holds_nans) {
        buf_puts(out, "is not finite");
    } else if (version_is_past_spike(version)) {
        buf_puts(out, "is past a spike: ");
        spike_put(out, version->spike);
    } else {
        buf_puts(out, "has not been checked");
    }
}

void last_good_put_cure(struct buf *out, const struct history *history, uint32_t experiment)
{
    const struct version *good = last_good_of(history, experiment, UINT32_MAX);
    if (!good) {
        buf_puts(out, "no good version from before that is kept");
        return;
    }
    bool word_means_it = !history->scope && good == last_good_of(history, 0, UINT32_MAX);
    VEC_EACH (tag, &history->tags)
        word_means_it &= !tag->version || !str_equal(tag->name, "last-good");
    buf_puts(out, "`ckptsafe -C ");
    text_quote(out, history->store.dir_path);
    if (word_means_it)
        buf_printf(out, " rollback last-good` goes back to v%u", good->number);
    else
        buf_printf(out, " rollback v%u` goes back to the last good version", good->number);
}
