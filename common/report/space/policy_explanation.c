#include "report/space/policy_explanation.h"

#include "fold/stored_set.h"
#include "report/json_values.h"
#include "store/config.h"
#include "sys/text.h"

#include <stdio.h>

static void add_setting(json_t *list, const char *key, const char *of_job, const char *stored)
{
    const char *variable = setting_stored_as(key)->variable, *value = of_job ? of_job : stored;
    AUTO_FREE char *text =
        !of_job  ? str_format("%s, by the directory's config", stored ? stored : "")
        : stored ? str_format("%s, by its job's %s, which wins over the config's %s", of_job,
                              variable, stored)
                 : str_format("%s, by its job's %s", of_job, variable);
    if (value)
        json_array_append_new(list, json_pack("{ss so ss so so}", "key", key, "value",
                                              json_text(value), "source", of_job ? "job" : "config",
                                              "overrides", json_text(of_job ? stored : NULL),
                                              "text", json_text(text)));
}

static struct short_text count_text(uint64_t count)
{
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%llu", (unsigned long long)count);
    return out;
}

static void add_limit(json_t *list, const char *key, uint64_t of_job, uint64_t stored,
                      struct short_text (*spell)(uint64_t))
{
    struct short_text job_text = spell(of_job), stored_text = spell(stored);
    add_setting(list, key, of_job ? job_text.text : NULL, stored ? stored_text.text : NULL);
}

json_t *policy_explain(struct history *history, const struct policy *policy, uint32_t experiment,
                       const char *declared)
{
    struct limits job = policy_of_job(policy, experiment), stored = policy->directory;
    json_t *list = json_array();
    add_limit(list, "keep", job.keep, stored.keep, count_text);
    add_limit(list, "keep-best", job.keep_best, stored.keep_best, count_text);
    add_limit(list, "keep-optimizer", job.keep_optimizer, stored.keep_optimizer, count_text);
    add_limit(list, "max-size", job.max_size, stored.max_size, text_size);
    AUTO_CONFIG struct config config = config_load(&history->store);
    add_setting(list, "metric", job.metric, config.parsed.metric);
    add_setting(list, "set", declared, stored_set(history));
    return list;
}
