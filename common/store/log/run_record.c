#include "store/log/run_record.h"

#include "store/log/git_head.h"
#include "store/names.h"
#include "store/record.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/process.h"
#include "sys/text.h"

#define COMMAND_MAX 4096
#define ARGUMENT_MAX 512
#define MASK "REDACTED"

static const char *first_set(const char *const names[])
{
    for (; *names; names++) {
        const char *value = getenv(*names);
        if (value && *value)
            return value;
    }
    return NULL;
}

#define ENV(...) first_set((const char *const[]){__VA_ARGS__, NULL})

static const char *own_rank(void)
{
    return ENV("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID");
}

bool launch_speaks(void)
{
    return !own_rank() || str_equal(own_rank(), "0");
}

static void add_values(struct buf *run, const char *launcher, const char *const names[])
{
    buf_puts(run, launcher);
    for (; *names; names++)
        if (getenv(*names))
            buf_printf(run, ":%s", getenv(*names));
}

#define ADD_VALUES(run, launcher, ...) \
    add_values(run, launcher, (const char *const[]){__VA_ARGS__, NULL})

/* What all ranks of a launch have in common and a restart has not. Empty without a launcher. */
static void name_run(struct buf *run)
{
    const char *tasks = ENV("SLURM_STEP_NUM_TASKS");
    if (ENV("CKPTSAFE_RUN"))
        ADD_VALUES(run, "named", "CKPTSAFE_RUN", "TORCHELASTIC_RESTART_COUNT");
    else if (ENV("TORCHELASTIC_RUN_ID"))
        ADD_VALUES(run, "torchrun", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_RESTART_COUNT",
                   "MASTER_PORT", "SLURM_JOB_ID");
    else if (tasks && !str_equal(tasks, "1"))
        ADD_VALUES(run, "slurm", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT");
    else if (ENV("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "PMI_KVSNAME"))
        ADD_VALUES(run, "mpi", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID",
                   "PMI_KVSNAME");
    else if (ENV("MASTER_ADDR") && ENV("WORLD_SIZE") && ENV("RANK"))
        ADD_VALUES(run, "ranks", "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE");
}

static bool names_a_secret(const char *text, size_t length)
{
    AUTO_FREE char *name = strndup(text, length);
    if (!name ||
        text_mentions(name, "secret passw passphrase credential apikey accesskey authoriz"))
        return true;
    /* Whole words only: --tokenizer and --max_tokens are not secrets, nor is --author. */
    for (char *rest = name, *part; (part = strsep(&rest, "-_. "));)
        if (word_among("key auth pass pwd pat dsn bearer cookie", part, strlen(part)) ||
            (strlen(part) >= 5 && word_among("token", part + strlen(part) - 5, 5)))
            return true;
    return false;
}

/* One word: masks NAME=SECRET, the password of a URL, and well-known kinds of key. */
static void add_word(struct buf *out, const char *word, bool *secret_follows)
{
    const char *equals = strchr(word, '='), *url = strstr(word, "://");
    const char *at = url ? strchr(url, '@') : NULL;
    bool known_key =
        (str_starts(word, "hf_") || str_starts(word, "sk-") || str_starts(word, "ghp_")) &&
        strlen(word) >= 24 && !strpbrk(word, "/.=");
    bool secret = *secret_follows && !str_starts(word, "--");
    *secret_follows = *word == '-' && !equals && names_a_secret(word, strlen(word));
    if (secret || known_key) {
        buf_puts(out, MASK);
    } else if (equals && names_a_secret(word, equals - word)) {
        buf_printf(out, "%.*s=" MASK, (int)(equals - word), word);
    } else if (at) {
        buf_printf(out, "%.*s://" MASK "%s", (int)(url - word), word, at);
    } else if (equals) {
        buf_add(out, word, equals + 1 - word);
        add_word(out, equals + 1, &secret);
    } else {
        buf_puts(out, word);
    }
}

/* An argument may itself be a command line, as after `sh -c`. */
static void add_argument(struct buf *out, char *argument, bool *secret_follows)
{
    size_t name = strcspn(argument, "= ");
    if (*secret_follows ||
        (argument[name] == '=' && *argument == '-' && names_a_secret(argument, name))) {
        add_word(out, argument, secret_follows);
        return;
    }
    for (char *word; (word = strsep(&argument, " "));) {
        add_word(out, word, secret_follows);
        buf_puts(out, argument ? " " : "");
    }
}

void masked_command_put(struct buf *out, const char *arguments, size_t length)
{
    bool secret_follows = false;
    size_t start = out->length;
    for (const char *at = arguments; at < arguments + length; at += strlen(at) + 1) {
        AUTO_FREE char *argument = strndup(at, ARGUMENT_MAX);
        AUTO_BUF struct buf masked = {0};
        if (!argument || out->length - start > COMMAND_MAX) {
            buf_puts(out, " ...");
            return;
        }
        add_argument(&masked, argument, &secret_follows);
        buf_puts(&masked, strlen(at) > ARGUMENT_MAX ? "..." : "");
        buf_puts(out, at > arguments ? " " : "");
        text_quote(out, buf_text(&masked));
    }
}

void run_record_put(struct buf *out)
{
    AUTO_BUF struct buf run = {0}, arguments = {0}, command = {0}, commit = {0};
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    file_load_at(AT_FDCWD, "/proc/self/cmdline", 16 * KIB, &arguments);
    masked_command_put(&command, buf_text(&arguments), arguments.length);
    name_run(&run);

    record_begin(out, "launch");
    if (!run.length) {
        struct process root = process_root_with("libckptsafe");
        buf_printf(&run, "process:%08x%08x:%u:%llu", root.host.boot, root.host.space, root.pid,
                   (unsigned long long)root.start);
        record_put_number(out, "root", root.pid);
        record_put_number(out, "root_start", (int64_t)root.start);
    }
    record_put_text(out, "run", buf_text(&run));
    record_put_number(out, "time", clock_wall());
    record_put_text(out, "host", host);
    record_put_text(out, "rank", own_rank());
    record_put_text(out, "ranks",
                    ENV("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"));
    record_put_text(out, "job",
                    ENV("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "TORCHELASTIC_RUN_ID"));
    record_put_text(out, "command", buf_text(&command));
    record_put_text(out, "cwd", cwd);
    record_put_text(out, "commit", cwd && git_head(cwd, &commit) ? buf_text(&commit) : NULL);
    record_put_text(out, "set", settings()->set);
    record_end(out);
}
