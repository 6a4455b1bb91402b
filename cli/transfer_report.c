#include "cli/transfer_report.h"

#include "cli/output.h"
#include "sys/text.h"

int transfer_report_print(const struct invocation *call, const char *verb,
                          const struct transfer *transfer)
{
    if (call->json)
        return print_json(json_pack("{sI sI sI}", "version", (json_int_t)transfer->newest, "packs",
                                    (json_int_t)transfer->packs, "bytes",
                                    (json_int_t)transfer->bytes),
                          call->why);
    say("%s history up to v%u: %llu pack%s, %s", verb, transfer->newest,
        (unsigned long long)transfer->packs, plural(transfer->packs),
        text_size(transfer->bytes).text);
    return EXIT_FINE;
}
