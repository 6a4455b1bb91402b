#include "store/settings.h"

#include "store/word_lists.h"
#include "sys/clock.h"
#include "sys/text.h"

#include <limits.h>
#include <strings.h>

#define DEFAULTS .timeout = 30 * SECOND, .log = NOTICE_WARNING

struct settings settings_in_force = {DEFAULTS};

static bool keep_text(char **field, const char *text)
{
    free(*field);
    return (*field = strdup(text)) != NULL;
}

static void add_absolute(struct buf *out, const char *path)
{
    const char *home = getenv("HOME");
    AUTO_FREE char *cwd = *path == '/' ? NULL : getcwd(NULL, 0);
    if (home && str_starts(path, "~/"))
        buf_printf(out, "%s%s", home, path + 1);
    else
        buf_printf(out, "%s%s%s", cwd ? cwd : "", cwd ? "/" : "", path);
}

static bool parse_dirs(struct settings *settings, const char *text)
{
    AUTO_BUF struct buf dirs = {0};
    char dir[PATH_MAX];
    while (list_next(&text, dir, sizeof dir)) {
        buf_puts(&dirs, dirs.length ? ":" : "");
        add_absolute(&dirs, dir);
    }
    return dirs.length && !dirs.error && keep_text(&settings->dirs, dirs.data);
}

static bool keep_absolute(char **field, const char *text)
{
    AUTO_BUF struct buf path = {0};
    add_absolute(&path, text);
    return !path.error && keep_text(field, path.data);
}

static bool parse_store(struct settings *settings, const char *text)
{
    return keep_absolute(&settings->store, text);
}

/* A switch's word, or a line's end from a Windows file, would become a folder's name. */
static bool parse_spool(struct settings *settings, const char *text)
{
    if (word_among("off 0 no false none", text, strlen(text))) {
        free(TAKE(settings->spool, NULL));
        return true;
    }
    return !word_among("on 1 yes true", text, strlen(text)) && !strchr(text, '\r') &&
           keep_absolute(&settings->spool, text);
}

static bool parse_spool_max(struct settings *settings, const char *text)
{
    uint64_t bytes;
    return text_parse_size(text, &bytes) && bytes &&
           (settings->spool_max = MIN(bytes, INT64_MAX / 2));
}

#define TEXT_SETTING(field)                                                \
    static bool parse_##field(struct settings *settings, const char *text) \
    {                                                                      \
        return keep_text(&settings->field, text);                          \
    }
TEXT_SETTING(include)
TEXT_SETTING(exclude)
TEXT_SETTING(set)
TEXT_SETTING(remote)

/* Read when a log is started, so that a program may set it for itself. */
static bool parse_run(struct settings *settings, const char *text)
{
    (void)settings, (void)text;
    return true;
}

static bool parse_choice(const char *text, const char *no, const char *yes, bool *field)
{
    if (strcasecmp(text, no) != 0 && strcasecmp(text, yes) != 0)
        return false;
    *field = strcasecmp(text, yes) == 0;
    return true;
}

static bool parse_sync(struct settings *settings, const char *text)
{
    bool parsed = parse_choice(text, "close", "background", &settings->background);
    settings->spool_synced = parsed && !settings->background;
    return parsed;
}

static bool parse_keeper(struct settings *settings, const char *text)
{
    return parse_choice(text, "on", "off", &settings->no_keeper);
}

#define LIMIT_SETTING(field, parse_number)                                 \
    static bool parse_##field(struct settings *settings, const char *text) \
    {                                                                      \
        uint64_t number;                                                   \
        return parse_number(text, &number) && number &&                    \
               (settings->limits.field = MIN(number, INT64_MAX / 2));      \
    }
LIMIT_SETTING(keep, text_parse_count)
LIMIT_SETTING(keep_best, text_parse_count)
LIMIT_SETTING(keep_optimizer, text_parse_count)
LIMIT_SETTING(max_size, text_parse_size)

static bool parse_metric(struct settings *settings, const char *text)
{
    bool parsed = *text != ':' && !str_ends(text, ":") && keep_text(&settings->metric, text);
    settings->limits.metric = settings->metric;
    return parsed;
}

static bool parse_timeout(struct settings *settings, const char *text)
{
    uint64_t seconds;
    if (!text_parse_count(text, &seconds) || !seconds || seconds > 86400)
        return false;
    settings->timeout = (int64_t)seconds * SECOND;
    return true;
}

static bool parse_log(struct settings *settings, const char *text)
{
    static const char *const LEVELS[] = {"quiet", "normal", "debug"};
    for (size_t level = 0; level < COUNT_OF(LEVELS); level++)
        if (strcasecmp(text, LEVELS[level]) == 0) {
            settings->log = level;
            return true;
        }
    return false;
}

const struct setting SETTINGS[] = {
    {"CKPTSAFE_DIR", "dir", "DIR", "protect only what lies in these directories",
     "directories, separated by colons", parse_dirs, true, false},
    {"CKPTSAFE_INCLUDE", "include", "GLOB", "also protect these files", "globs", parse_include,
     true, false},
    {"CKPTSAFE_EXCLUDE", "exclude", "GLOB", "leave these files alone", "globs", parse_exclude, true,
     false},
    {"CKPTSAFE_SET", "set", "GLOB", "the files that every checkpoint must have", "globs", parse_set,
     true, true},
    {"CKPTSAFE_STORE", "store", "DIR", "keep histories here, not beside the checkpoints",
     "a directory", parse_store, false, false},
    {"CKPTSAFE_SYNC", "sync", "WHEN", "when a save becomes durable: close or background",
     "close or background", parse_sync, false, false},
    {"CKPTSAFE_SPOOL", "spool", "DIR", "save to this local directory first, and drain from there",
     "a directory, or off", parse_spool, false, false},
    {"CKPTSAFE_SPOOL_MAX", "spool-max", "SIZE", "the most that the spool may hold",
     "a size such as 500M, 1.5 GB or 2GiB", parse_spool_max, false, false},
    {"CKPTSAFE_KEEP", "keep", "N", "keep only the newest N versions", "a whole number from 1",
     parse_keep, false, true},
    {"CKPTSAFE_KEEP_BEST", "keep-best", "N", "spare the best N versions from the other limits",
     "a whole number from 1", parse_keep_best, false, true},
    {"CKPTSAFE_METRIC", "metric", "NAME[:min|max]", "the metric that says which version is best",
     "a metric's name, perhaps with :min or :max", parse_metric, false, true},
    {"CKPTSAFE_KEEP_OPTIMIZER", "keep-optimizer", "N",
     "keep the optimizer state of only the newest N", "a whole number from 1", parse_keep_optimizer,
     false, true},
    {"CKPTSAFE_MAX_SIZE", "max-size", "SIZE", "thin history to stay under this size",
     "a size such as 500M, 1.5 GB or 2GiB", parse_max_size, false, true},
    {"CKPTSAFE_LOG", "log", "LEVEL", "quiet, normal or debug", "quiet, normal or debug", parse_log,
     false, false},
    {"CKPTSAFE_RUN", "run", "NAME", "the name that all ranks of this launch share", "a name",
     parse_run, false, false},
    {"CKPTSAFE_REMOTE", "remote", "REMOTE", "push each version to this rclone remote", "a remote",
     parse_remote, false, true},
    {"CKPTSAFE_TIMEOUT", "timeout", "SECONDS",
     "when a silent writer on another host counts as dead", "seconds, from 1 to 86400",
     parse_timeout, false, false},
    {"CKPTSAFE_KEEPER", "keeper", "on|off", "whether to start the background keeper", "on or off",
     parse_keeper, false, false},
    {0},
};

_Static_assert(COUNT_OF(SETTINGS) <= SETTINGS_MAX, "a config has a place for each");

const struct setting *setting_stored_as(const char *key)
{
    for (const struct setting *setting = SETTINGS; setting->variable; setting++)
        if (setting->stored && str_equal(setting->flag, key))
            return setting;
    return NULL;
}

static bool bad[COUNT_OF(SETTINGS)];
static char *rejected[COUNT_OF(SETTINGS)]; /* the values not yet complained of */

void settings_load(void)
{
    for (size_t i = 0; SETTINGS[i].variable; i++) {
        const char *text = secure_getenv(SETTINGS[i].variable);
        /* DeepSpeed quotes a value for a shell even where it hands it to mpirun. */
        bool quoted = text && *text == '"' && str_ends(text + 1, "\"");
        AUTO_FREE char *bare = quoted ? strndup(text + 1, strlen(text) - 2) : NULL;
        text = bare ? bare : text;
        free(TAKE(rejected[i], NULL));
        if ((bad[i] = text && *text && !SETTINGS[i].parse(&settings_in_force, text)))
            rejected[i] = strdup(text);
    }
}

void settings_reload(void)
{
    const struct settings *old = settings();
    char *texts[] = {old->dirs,  old->include, old->exclude, old->set,
                     old->store, old->spool,   old->remote,  old->metric};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        free(texts[i]);
    settings_in_force = (struct settings){DEFAULTS};
    settings_load();
}

void settings_complain(void)
{
    for (size_t i = 0; SETTINGS[i].variable; i++) {
        AUTO_FREE char *text = __atomic_exchange_n(&rejected[i], NULL, __ATOMIC_RELAXED);
        if (text)
            notice(NOTICE_WARNING, "ignoring %s='%s': expected %s", SETTINGS[i].variable, text,
                   SETTINGS[i].expected);
    }
}

void settings_export(void)
{
    for (size_t i = 0; SETTINGS[i].variable; i++)
        if (bad[i])
            unsetenv(SETTINGS[i].variable);
    if (settings()->dirs)
        setenv("CKPTSAFE_DIR", settings()->dirs, 1);
    if (settings()->store)
        setenv("CKPTSAFE_STORE", settings()->store, 1);
    if (settings()->spool)
        setenv("CKPTSAFE_SPOOL", settings()->spool, 1);
}

void limits_put(struct buf *out, const struct limits *limits)
{
    record_put_number(out, "keep", (int64_t)limits->keep);
    record_put_number(out, "keep_optimizer", (int64_t)limits->keep_optimizer);
    record_put_number(out, "max_size", (int64_t)limits->max_size);
    record_put_number(out, "keep_best", (int64_t)limits->keep_best);
    record_put_text(out, "metric", limits->metric);
}

struct limits limits_get(const struct record *record)
{
    return (struct limits){
        MAX(0, record_number(record, "keep")), MAX(0, record_number(record, "keep_optimizer")),
        MAX(0, record_number(record, "max_size")), MAX(0, record_number(record, "keep_best")),
        record_text(record, "metric")};
}
