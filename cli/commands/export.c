/* ckptsafe export: a version's weights, as a safetensors file. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "report/export/safetensors_export.h"
#include "report/json_values.h"
#include "report/version_description.h"
#include "sys/path.h"

static int print_exported(const struct invocation *call, const struct version *version,
                          const struct version_weights *found, const struct export *export)
{
    json_t *paths = json_array();
    VEC_EACH (file, &found->files)
        if ((*file)->chosen)
            json_array_append_new(paths, json_text((*file)->file.path));
    if (call->json)
        return print_json(json_pack("{sI so sI sI so}", "version", (json_int_t)version->number,
                                    "to", json_text(export->to), "tensors",
                                    (json_int_t) export->tensors, "bytes",
                                    (json_int_t) export->bytes, "files", paths),
                          call->why);
    say("exported %llu tensor%s of %s, %s, from %s%s to %s", (unsigned long long)export->tensors,
        plural(export->tensors), version_label(version).text, text_size(export->bytes).text,
        json_string_value(json_array_get(paths, 0)), json_array_size(paths) > 1 ? " and more" : "",
        export->to);
    json_decref(paths);
    return EXIT_FINE;
}

static int run_export(const struct invocation *call)
{
    struct export export = {flag_value(call, "output"), .force = flag_value(call, "force")};
    if (!export.to || !*path_base(export.to))
        return invocation_refuse(call, "export needs -o FILE.safetensors");
    const char *colon = strchr(call->arguments[0], ':');
    AUTO_FREE char *ref = strndup(call->arguments[0], strcspn(call->arguments[0], ":"));
    if (!ref)
        return problem_with(call->why, -ENOMEM, "cannot start");
    AUTO_HISTORY struct history *history = NULL;
    CLEANUP(version_weights_free)
    struct version_weights found = {colon ? colon + 1 : NULL, .all = flag_value(call, "all")};
    struct version *version;
    TRY(lookup_experiment(call->dir, &history, call->why));
    TRY(lookup_version(history, ref, &version, call->why));
    TRY(version_weights_find(history, version, &found, call->why));
    TRY(export_weights(&found, version->number, &export, call->why));
    return print_exported(call, version, &found, &export);
}

const struct command COMMAND_EXPORT = {
    .name = "export",
    .arguments = "REF[:PATH] -o FILE.safetensors",
    .summary = "write a version's weights as a safetensors file",
    .details = "Writes the weights of REF, bit for bit and under the model's own names, without a "
               "wrapper\nsuch as `state_dict.`. It works on versions whose optimizer state was "
               "dropped too. Shards\nare merged. PATH chooses one of several models.",
    .least = 1,
    .most = 1,
    .flags =
        (const struct flag[]){{"output", "FILE", "where to", 'o'},
                              {"all", NULL, "every tensor that is left, under its whole name", 0},
                              {"force", NULL, "replace a file that is no earlier export", 'f'},
                              {0}},
    .reports = true,
    .run = run_export,
};
