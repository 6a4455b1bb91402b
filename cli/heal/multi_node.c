#include "cli/heal/multi_node.h"

#include "store/log/launcher.h"
#include "store/problem.h"
#include "store/word_lists.h"
#include "sys/path.h"

/* Each field lists words. */
static const struct launch_command {
    const char *names;
    const char *count_flags; /* whose value is the number of nodes */
    const char *host_flags;  /* whose value names them */
    const char *count_variable;
    bool by_daemon; /* its ranks are not its children, even on this node */
} LAUNCH_COMMANDS[] = {
    {"torchrun torch.distributed.run torch.distributed.launch", "--nnodes", "",
     .count_variable = "PET_NNODES"},
    {"deepspeed ds deepspeed.launcher.runner", "--num_nodes", .host_flags = "--hostfile -h"},
    {"accelerate", "--num_machines --num-machines", .host_flags = ""},
    {"mpirun mpiexec mpiexec.hydra horovodrun", "",
     .host_flags =
         "-h --host -host --hosts -hosts --hostfile -hostfile --machinefile -machinefile"},
    {"srun aprun jsrun", "", "", .by_daemon = true},
};

static bool is_one_node(const char *count)
{
    return str_equal(count, "1") || str_equal(count, "1:1");
}

static bool names_only_this_node(const char *hosts)
{
    return !strchr(hosts, ',') && word_among("localhost 127.0.0.1", hosts, strcspn(hosts, ":"));
}

/* What follows a script is the script's own, and may count the nodes of a graph. */
static bool is_script(const char *word)
{
    return str_ends(word, ".py");
}

/* The word that asks for other nodes, or NULL. `argv` begins with the launcher's name. */
static const char *word_for_other_nodes(const struct launch_command *launcher, char *const *argv)
{
    const char *count = launcher->count_variable ? getenv(launcher->count_variable) : NULL;
    if (launcher->by_daemon || (count && !is_one_node(count)))
        return launcher->by_daemon ? *argv : launcher->count_variable;
    for (char *const *word = argv + 1; *word && !is_script(*word); word++) {
        size_t length = strcspn(*word, "=");
        const char *value = (*word)[length] ? *word + length + 1 : word[1];
        if (length && value &&
            ((word_among(launcher->count_flags, *word, length) && !is_one_node(value)) ||
             (word_among(launcher->host_flags, *word, length) && !names_only_this_node(value))))
            return *word;
    }
    return NULL;
}

static const char *find_other_nodes(char *const *argv)
{
    for (; *argv && !is_script(*argv); argv++)
        for (size_t i = 0; i < COUNT_OF(LAUNCH_COMMANDS); i++)
            if (word_among(LAUNCH_COMMANDS[i].names, path_base(*argv), strlen(path_base(*argv))))
                return word_for_other_nodes(&LAUNCH_COMMANDS[i], argv);
    return NULL;
}

int multi_node_refuse(char *const *argv, struct buf *why)
{
    const char *word = find_other_nodes(argv);
    if (launcher_has_other_ranks())
        problem_say(why, "--heal cannot stop the other ranks of the launch that has started it");
    else if (word)
        problem_say(why, "--heal cannot stop the ranks that '%s' may start on other nodes", word);
    else
        return 0;
    return problem_hint(why, "on one node, put the launcher inside: `ckptsafe run --heal N -- "
                             "torchrun ...`; on several, leave out --heal");
}
