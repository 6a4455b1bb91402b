#include "store/log/run_record.h"

#include "store/log/git_head.h"
#include "store/log/masked_command.h"
#include "store/record.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/process.h"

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

bool run_record_is_rank_zero(void)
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

/* What all ranks of a run have in common and a restart has not. Empty without a launcher. */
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
    limits_put(out, &settings()->limits);
    record_end(out);
}
