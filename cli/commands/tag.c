/* ckptsafe tag: a name for a version. */
#include "cli/history_lookup.h"
#include "cli/invocation.h"
#include "cli/output.h"
#include "fold/history_access.h"
#include "ledger/record_writing.h"
#include "ledger/refs.h"
#include "report/version_description.h"

static uint32_t tagged_version(const struct history *history, const char *name)
{
    VEC_EACH (tag, &history->tags)
        if (str_equal(tag->name, name))
            return tag->version;
    return 0;
}

static int run_tag(const struct invocation *call)
{
    const char *name = call->arguments[0];
    bool deleting = flag_value(call, "delete");
    if (tag_objection(name))
        return invocation_refuse(call, "'%s' cannot be a tag: %s", name, tag_objection(name));
    AUTO_HISTORY struct history *history = NULL;
    struct version *version = NULL;
    TRY(lookup_experiment(call->dir, &history, call->why));
    if (!deleting)
        TRY(lookup_version(history, call->count > 1 ? call->arguments[1] : "latest", &version,
                           call->why));
    TRY(history_access_lock(history, call->why));
    uint32_t old = tagged_version(history, name);
    if (deleting && !old)
        return problem_say(call->why, "there is no tag '%s'", name);
    if (version && version->pruned)
        return problem_say(call->why, "v%u has just been pruned", version->number);
    if (version && old && old != version->number && !flag_value(call, "force")) {
        problem_say(call->why, "'%s' already names v%u", name, old);
        return problem_hint(call->why, "--force moves it; that version may then be pruned");
    }
    int result = stage_tag(history, name, version ? version->number : 0);
    if (result < 0 || (result = history_commit(history)) < 0)
        return problem_with(call->why, result, "cannot record the tag");
    if (call->json)
        return print_json(json_pack("{so so}", "tag", json_text(name), "version",
                                    json_ordinal(version ? version->number : 0)),
                          call->why);
    if (version)
        say("tagged %s as %s", version_label(version).text, name);
    else
        say("deleted the tag %s of v%u", name, old);
    return EXIT_FINE;
}

const struct command COMMAND_TAG = {
    .name = "tag",
    .arguments = "NAME [REF]",
    .summary = "name a version, and keep it from being pruned",
    .details = "Gives REF (default: latest) a name. A tagged version is never pruned.",
    .least = 1,
    .most = 2,
    .flags = (const struct flag[]){{"delete", NULL, "remove the tag", 'd'},
                                   {"force", NULL, "move a tag that exists", 'f'},
                                   {0}},
    .reports = true,
    .run = run_tag,
};
