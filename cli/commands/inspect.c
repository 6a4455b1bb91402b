/* ckptsafe inspect: what one checkpoint file holds. */
#include "cli/file_argument.h"
#include "cli/output.h"
#include "ledger/dropped_state.h"
#include "report/inspection.h"
#include "sys/notice.h"
#include "sys/text.h"

#include <inttypes.h>

static void print_heading(const struct checkpoint_file *file)
{
    const struct check *check = &file->contents.check;
    const char *state = check->verdict == VERDICT_COMPLETE     ? "complete"
                        : check->verdict == VERDICT_INCOMPLETE ? "incomplete: "
                        : check->doubtful                      ? "perhaps cut short"
                                                               : "not checked";
    bool within = check->compression && !str_equal(check->compression, check->format);
    say("%s: %s%s%s, %s, %s%s", file->path, check->format ? check->format : "unknown format",
        within ? " in " : "", within ? check->compression : "", text_size(file->source->size).text,
        state, check->reason ? check->reason : "");
    if (file->contents.past_limits)
        say("It holds too much, or is nested too deeply, to be listed.");
}

static struct short_text count_text(const struct tensor_count *count, uint64_t value)
{
    struct short_text text = {"?"};
    if (count->known)
        snprintf(text.text, sizeof text.text, "%" PRIu64, value);
    return text;
}

static void print_tensors(const struct contents *contents, const struct tensor_count *count)
{
    int type_width = (int)strlen("TYPE"), shape_width = (int)strlen("SHAPE");
    VEC_EACH (tensor, &contents->tensors) {
        type_width = MAX(type_width, (int)strlen(dtype_name(tensor->dtype)));
        shape_width = MAX(shape_width, (int)strlen(inspection_shape(tensor).text));
    }
    size_t with_nan = 0, with_inf = 0;
    say("%-*s  %-*s %8s %8s  %s", type_width, "TYPE", shape_width, "SHAPE", "NAN", "INF", "TENSOR");
    VEC_EACH (tensor, &contents->tensors) {
        say("%-*s  %-*s %8s %8s  %s", type_width, dtype_name(tensor->dtype), shape_width,
            inspection_shape(tensor).text, count_text(count, count->health.nan).text,
            count_text(count, count->health.inf).text, tensor->name);
        with_nan += count->health.nan > 0;
        with_inf += count->health.inf > 0;
        count++;
    }
    say("%zu in all, %zu with NaN, %zu with Inf", contents->tensors.count, with_nan, with_inf);
}

static void print_text(const struct checkpoint_file *file, const struct tensor_count *counts)
{
    print_heading(file);
    if (file->contents.tensors.count) {
        putchar('\n');
        print_tensors(&file->contents, counts);
    }
    if (file->contents.scalars.count)
        putchar('\n');
    VEC_EACH (scalar, &file->contents.scalars)
        say("%s = %.12g", scalar->name, scalar->value);
}

static int run_inspect(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    CLEANUP(checkpoint_file_free) struct checkpoint_file file = {0};
    AUTO_FREE struct tensor_count *counts = NULL;
    TRY(file_argument_open(call, &history, call->arguments[0], &file));
    if (entry_lacks_optimizer(file.entry))
        notice(NOTICE_WARNING, "its optimizer state was dropped, and is not listed");
    int result = inspection_count(&file, &counts);
    if (result < 0)
        return problem_with(call->why, result, "cannot read '%s'", file.path);
    if (call->json)
        TRY(print_json(inspection_json(&file, counts), call->why));
    else
        print_text(&file, counts);
    return file.contents.check.verdict == VERDICT_INCOMPLETE ? EXIT_FAILED : EXIT_FINE;
}

const struct command COMMAND_INSPECT = {
    .name = "inspect",
    .arguments = "FILE|REF:PATH",
    .summary = "list a checkpoint's tensors, NaNs and scalars",
    .details = "Works on any file, with or without a store, and never runs a pickle.\n"
               "The exit status is 1 if the file is incomplete.",
    .least = 1,
    .most = 1,
    .reports = true,
    .run = run_inspect,
};
