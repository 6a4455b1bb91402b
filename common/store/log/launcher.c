#include "store/log/launcher.h"

#include "store/word_lists.h"
#include "sys/hash/hash.h"
#include "sys/process.h"

#include <sys/stat.h>

#define RESTARTS "TORCHELASTIC_RESTART_COUNT"

/* The launchers that have an agent on each node, by the variables that it gives its ranks. */
static const struct agent {
    const char *mark, *node, *local_ranks;
    const char *own_file; /* a path below a folder that the agent has made for itself */
} AGENTS[] = {
    {"TORCHELASTIC_RUN_ID", "GROUP_RANK", "LOCAL_WORLD_SIZE", "TORCHELASTIC_ERROR_FILE"},
    {"CROSS_SIZE", "CROSS_RANK", "LOCAL_SIZE", NULL}, /* DeepSpeed */
};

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

const char *launcher_rank(void)
{
    return ENV("RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID");
}

static const char *rank_count(void)
{
    return ENV("WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS");
}

bool launcher_has_other_ranks(void)
{
    return rank_count() && !str_equal(rank_count(), "1");
}

static void add_values(struct buf *out, const char *label, const char *const names[])
{
    buf_puts(out, label);
    for (; *names; names++)
        if (getenv(*names))
            buf_printf(out, ":%s", getenv(*names));
}

#define ADD_VALUES(out, label, ...) add_values(out, label, (const char *const[]){__VA_ARGS__, NULL})

/* Its folder is the better name, as that also reaches a rank in a container of its own. */
static bool name_agent(struct buf *out, const struct agent *agent)
{
    const char *file = ENV(agent->own_file), *end = file ? strstr(file, "/attempt_") : NULL;
    if (end) {
        buf_printf(out, "%016llx", (unsigned long long)hash64(file, end - file));
        return true;
    }
    struct process rank = process_root_with(agent->mark), parent = process_parent(&rank);
    if (parent.pid <= 1) /* an orphan */
        return false;
    buf_printf(out, "%08x%08x:%u:%llu", parent.host.boot, parent.host.space, parent.pid,
               (unsigned long long)parent.start);
    return true;
}

/* Returns whether an agent has started all the ranks, so that `attempt` names their launch. */
static bool name_attempt(struct launcher *launcher)
{
    bool alone = false;
    for (const struct agent *agent = AGENTS; agent < AGENTS + COUNT_OF(AGENTS); agent++) {
        const char *here = ENV(agent->mark) ? ENV(agent->local_ranks) : NULL;
        if (!here)
            continue;
        launcher->node = ENV(agent->node);
        if (!name_agent(&launcher->attempt, agent))
            return false;
        alone = launcher->ranks && str_equal(here, launcher->ranks);
        break;
    }
    /* Each agent counts only the restarts that its own ranks have caused. */
    ADD_VALUES(&launcher->attempt, "", RESTARTS);
    return alone;
}

static bool is_loopback(const char *address)
{
    return str_starts(address, "127.") ||
           word_among("localhost localhost.localdomain ip6-localhost ::1 0.0.0.0 ::", address,
                      strlen(address));
}

bool launcher_may_span_nodes(void)
{
    if (!launcher_has_other_ranks())
        return false;
    const char *address = ENV("MASTER_ADDR"), *nodes = ENV("SLURM_STEP_NUM_NODES");
    const char *here =
        ENV("LOCAL_WORLD_SIZE", "LOCAL_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS");
    if (here)
        return !str_equal(here, rank_count());
    return !address || !is_loopback(address) || (nodes && !str_equal(nodes, "1"));
}

/* No two launches can listen on one port of one address at once. */
static void name_by_master(struct launcher *launcher)
{
    struct buf *run = &launcher->run;
    const char *address = ENV("MASTER_ADDR");
    bool loopback = address && is_loopback(address);
    ADD_VALUES(run, "", "MASTER_PORT", "WORLD_SIZE");
    /* Of those who say loopback, only the master itself can be in a launch with other hosts. */
    if (address && launcher->rank && (!loopback || str_equal(launcher->rank, "0")))
        buf_puts(&launcher->rendezvous, buf_text(run));
    if (loopback) {
        struct stat network = {0};
        stat("/proc/self/ns/net", &network);
        buf_printf(run, ":%08x%08x", host_self().boot, (uint32_t)network.st_ino);
    } else {
        ADD_VALUES(run, "", "MASTER_ADDR");
    }
    ADD_VALUES(run, "", "SLURM_JOB_ID", "SLURM_RESTART_COUNT");
}

static void name_by_ranks(struct launcher *launcher, bool one_agent)
{
    if (one_agent)
        buf_printf(&launcher->run, ":%s", buf_text(&launcher->attempt));
    else
        name_by_master(launcher);
}

void launcher_read(struct launcher *launcher)
{
    *launcher = (struct launcher){
        .rank = launcher_rank(),
        .ranks = rank_count(),
        .job = ENV("SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "TORCHELASTIC_RUN_ID")};
    struct buf *run = &launcher->run;
    const char *tasks = ENV("SLURM_STEP_NUM_TASKS");
    bool one_agent = name_attempt(launcher);
    if (ENV("CKPTSAFE_RUN")) {
        ADD_VALUES(run, "named", "CKPTSAFE_RUN");
    } else if (ENV("TORCHELASTIC_RUN_ID")) {
        ADD_VALUES(run, "torchrun", "TORCHELASTIC_RUN_ID");
        name_by_ranks(launcher, one_agent);
    } else if (tasks && !str_equal(tasks, "1")) {
        ADD_VALUES(run, "slurm", "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT");
    } else if (ENV("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID", "PMI_KVSNAME")) {
        ADD_VALUES(run, "mpi", "PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "PMI_JOBID",
                   "PMI_KVSNAME");
    } else if (ENV("MASTER_ADDR") && ENV("WORLD_SIZE") && ENV("RANK")) {
        buf_puts(run, "ranks");
        name_by_ranks(launcher, one_agent);
    }
}

void launcher_free(struct launcher *launcher)
{
    buf_free(&launcher->run);
    buf_free(&launcher->rendezvous);
    buf_free(&launcher->attempt);
}
