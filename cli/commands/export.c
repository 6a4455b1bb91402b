/* ckptsafe export: a version's weights, or the mean of several, as a safetensors file. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "formats/tensors/rounding.h"
#include "ledger/refs.h"
#include "report/export/safetensors_export.h"
#include "report/json_values.h"
#include "report/version_description.h"
#include "sys/notice.h"
#include "sys/path.h"

static json_t *export_json(const struct export *export, json_t *paths)
{
    json_t *versions = json_array();
    VEC_EACH (weights, &export->versions)
        json_array_insert_new(versions, 0, json_ordinal(weights->version));
    return json_pack(
        "{so so sI sI so so ss? sI so}", "version", json_ordinal(export->versions.items->version),
        "to", json_text(export->to), "tensors", (json_int_t) export->tensors, "bytes",
        (json_int_t) export->bytes, "files", paths, "versions", versions, "dtype",
        export->dtype ? dtype_name(export->dtype) : NULL, "overflows",
        (json_int_t) export->overflows, "not_averaged", json_texts(&export->not_averaged));
}

static int print_exported(const struct invocation *call, const struct history *history,
                          const struct export *export)
{
    const struct version_weights *newest = export->versions.items;
    json_t *paths = json_array();
    VEC_EACH (file, &newest->files)
        if ((*file)->chosen)
            json_array_append_new(paths, json_text((*file)->file.path));
    if (call->json)
        return print_json(export_json(export, paths), call->why);
    AUTO_BUF struct buf of = {0};
    if (export->versions.count > 1)
        export_put_versions(&of, export);
    else
        buf_puts(&of, version_label(history_version(history, newest->version)).text);
    say("exported %llu tensor%s of %s, %s%s%s, from %s%s to %s",
        (unsigned long long)export->tensors, plural(export->tensors), buf_text(&of),
        text_size(export->bytes).text, export->dtype ? " as " : "",
        export->dtype ? dtype_name(export->dtype) : "", json_string_value(json_array_get(paths, 0)),
        json_array_size(paths) > 1 ? " and more" : "", export->to);
    json_decref(paths);
    return EXIT_FINE;
}

static int read_flags(const struct invocation *call, struct export *export)
{
    const char *dtype = flag_value(call, "dtype");
    export->to = flag_value(call, "output");
    export->force = flag_value(call, "force");
    if (!export->to || !*path_base(export->to))
        return invocation_refuse(call, "export needs -o FILE.safetensors");
    if (call->count > 1 && !flag_value(call, "average"))
        return invocation_refuse(call, "export takes one REF, or several with --average");
    if (dtype && !(export->dtype = rounding_type_named(dtype)))
        return invocation_refuse(call,
                                 "--dtype '%s': expected bfloat16, float16, float32, float64, "
                                 "float8_e4m3fn or float8_e5m2",
                                 dtype);
    return 0;
}

static int add_version(const struct invocation *call, struct history *history, const char *argument,
                       weights_list *versions)
{
    size_t length = ref_length(history, argument);
    AUTO_FREE char *ref = strndup(argument, length);
    struct version_weights wanted = {argument[length] ? argument + length + 1 : NULL,
                                     .all = flag_value(call, "all")};
    struct version *version;
    if (!ref || VEC_PUSH(versions, wanted) < 0)
        return problem_with(call->why, -ENOMEM, "cannot start");
    TRY(lookup_version(history, ref, &version, call->why));
    VEC_EACH (other, versions)
        if (other->version == version->number && !other->typed && !wanted.typed)
            notice_once(argument, "v%u is named more than once, and weighs as much in the mean",
                        version->number);
    return version_weights_find(history, version, VEC_LAST(versions), call->why);
}

static int run_export(const struct invocation *call)
{
    AUTO_HISTORY struct history *history = NULL;
    CLEANUP(export_free) struct export export = {0};
    TRY(read_flags(call, &export));
    TRY(lookup_experiment(call->dir, &history, call->why));
    for (char **argument = call->arguments; *argument; argument++)
        TRY(add_version(call, history, *argument, &export.versions));
    TRY(export_weights(&export, call->why));
    return print_exported(call, history, &export);
}

const struct command COMMAND_EXPORT = {
    .name = "export",
    .arguments = "REF[:PATH]... -o FILE.safetensors",
    .summary = "write a version's weights, or the mean of several, as a safetensors file",
    .details =
        "Writes the weights of REF, bit for bit and under the model's own names, without a "
        "wrapper\n"
        "such as `state_dict.`. It works on versions whose optimizer state was dropped too. "
        "Shards\n"
        "are merged. PATH chooses one of several models.\n\n"
        "TYPE is bfloat16, float16, float32, float64, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2\n"
        "or float8_e5m2fnuz, or a short name such as bf16 or half. Floats are rounded to it as\n"
        "torch does. Integers and booleans are never cast, and in a mean they are those of the\n"
        "newest version. Only versions with the same names and shapes have a mean.",
    .least = 1,
    .most = ANY_NUMBER,
    .flags =
        (const struct flag[]){{"output", "FILE", "where to", 'o'},
                              {"dtype", "TYPE", "cast the floats to this type", 0},
                              {"average", NULL, "write the mean of all the REFs", 0},
                              {"all", NULL, "every tensor that is left, under its whole name", 0},
                              {"force", NULL, "replace a file that is no earlier export", 'f'},
                              {0}},
    .reports = true,
    .run = run_export,
};
