/* Prints what a history's newest version would have been taken for after each of its saves: a line
 * of letters, `.` for good, `s` for past a spike, `S` for one that lasts, and `N` for not finite.
 * Then the number of the last good version. usage: replay DIR */
#include "fold/evidence/experiment_index.h"
#include "ledger/last_good.h"

#include <stdio.h>

int main(int argc, char **argv)
{
    AUTO_HISTORY struct history *history = NULL;
    if (argc != 2 || history_open(argv[1], false, &history) < 0 || experiments_update(history) < 0)
        return 1;
    for (size_t all = history->versions.count, count = 1; count <= all; count++) {
        history->versions.count = count;
        history->spikes_known = false;
        if (spikes_update(history) < 0)
            return 1;
        const struct version *version = history_version(history, count);
        putchar(version->holds_nans              ? 'N'
                : version_went_bad(version)      ? 'S'
                : version_is_past_spike(version) ? 's'
                                                 : '.');
    }
    const struct version *good = last_good_of(history, 0, UINT32_MAX);
    printf(" %u\n", good ? good->number : 0);
    return 0;
}
