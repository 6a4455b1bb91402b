#include "cli/file_argument.h"
#include "frameworks/progress.h"
#include "sys/text.h"

#include <inttypes.h>
#include <stdio.h>

struct count {
    struct health health;
    bool known;
};

static int count_all(const struct operand *file, struct count *counts)
{
    AUTO_METER struct meter meter;
    const struct pace *pace = meter_start(&meter, "reading", file->source->size);
    VEC_EACH (tensor, &file->contents.tensors) {
        int result = tensor_health(file->source, tensor, &counts->health);
        if (result != -ENOTSUP)
            TRY(result);
        (counts++)->known = result == 0;
        TRY(pace_step(pace, tensor->storage_length));
    }
    return 0;
}

static json_t *count_json(const struct count *count, uint64_t value)
{
    return count->known ? json_figure((double)value) : json_null();
}

static int print_json(const struct operand *file, const struct count *count)
{
    const struct contents *contents = &file->contents;
    json_t *tensors = json_array(), *scalars = json_object();
    VEC_EACH (tensor, &contents->tensors) {
        json_t *item = tensor_json(tensor);
        json_object_set_new(item, "nan", count_json(count, count->health.nan));
        json_object_set_new(item, "inf", count_json(count, count->health.inf));
        json_array_append_new(tensors, item);
        count++;
    }
    VEC_EACH (scalar, &contents->scalars) {
        json_t *name = json_text(scalar->name);
        json_object_set_new(scalars, json_string_value(name), json_figure(scalar->value));
        json_decref(name);
    }
    const struct check *check = &contents->check;
    struct progress progress = contents_progress(contents);
    json_t *complete = check->verdict == VERDICT_UNKNOWN
                           ? json_null()
                           : json_boolean(check->verdict == VERDICT_COMPLETE);
    return json_print(json_pack("{so so so sI so so so so}", "format", json_text(check->format),
                                "complete", complete, "reason", json_text(check->reason), "size",
                                (json_int_t)file->source->size, "epoch",
                                json_figure(progress.epoch), "step", json_figure(progress.step),
                                "tensors", tensors, "scalars", scalars));
}

static void print_heading(const struct operand *file)
{
    const struct check *check = &file->contents.check;
    const char *state = check->verdict == VERDICT_COMPLETE     ? "complete"
                        : check->verdict == VERDICT_INCOMPLETE ? "incomplete: "
                        : check->doubtful                      ? "perhaps cut short"
                                                               : "not checked";
    say("%s: %s, %s, %s%s", file->path, check->format ? check->format : "unknown format",
        text_size(file->source->size).text, state, check->reason ? check->reason : "");
    if (file->contents.past_limits)
        say("It holds too much, or is nested too deeply, to be listed.");
}

static struct short_text count_text(const struct count *count, uint64_t value)
{
    struct short_text text = {"?"};
    if (count->known)
        snprintf(text.text, sizeof text.text, "%" PRIu64, value);
    return text;
}

static void print_tensors(const struct contents *contents, const struct count *count)
{
    int type_width = (int)strlen("TYPE"), shape_width = (int)strlen("SHAPE");
    VEC_EACH (tensor, &contents->tensors) {
        type_width = MAX(type_width, (int)strlen(dtype_name(tensor->dtype)));
        shape_width = MAX(shape_width, (int)strlen(tensor_shape_text(tensor).text));
    }
    size_t with_nan = 0, with_inf = 0;
    say("%-*s  %-*s %8s %8s  %s", type_width, "TYPE", shape_width, "SHAPE", "NAN", "INF", "TENSOR");
    VEC_EACH (tensor, &contents->tensors) {
        say("%-*s  %-*s %8s %8s  %s", type_width, dtype_name(tensor->dtype), shape_width,
            tensor_shape_text(tensor).text, count_text(count, count->health.nan).text,
            count_text(count, count->health.inf).text, tensor->name);
        with_nan += count->health.nan > 0;
        with_inf += count->health.inf > 0;
        count++;
    }
    say("%zu in all, %zu with NaN, %zu with Inf", contents->tensors.count, with_nan, with_inf);
}

static int print_text(const struct operand *file, const struct count *counts)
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
    return EXIT_FINE;
}

static int run(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    AUTO_OPERAND struct operand file = {0};
    int status = operand_open(call, &history, call->arguments[0], &file);
    if (status)
        return status;
    AUTO_FREE struct count *counts = calloc(file.contents.tensors.count + 1, sizeof *counts);
    int result = counts ? count_all(&file, counts) : -ENOMEM;
    if (result < 0)
        return fail_with(result, "cannot read '%s'", file.path);
    status = call->json ? print_json(&file, counts) : print_text(&file, counts);
    return file.contents.check.verdict == VERDICT_INCOMPLETE ? EXIT_FAILED : status;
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
    .run = run,
};
