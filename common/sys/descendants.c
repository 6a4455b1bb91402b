#include "sys/descendants.h"

#include "sys/file.h"
#include "sys/process.h"
#include "sys/text.h"

#include <sys/prctl.h>

struct kinship {
    pid_t parent, child;
};

typedef VEC(struct kinship) kinships;

bool pids_have(const pids *list, pid_t pid)
{
    VEC_EACH (each, list)
        if (*each == pid)
            return true;
    return false;
}

int descendants_keep_orphans(void)
{
    char shown[16] = "";
    if (readlink("/proc/self", shown, sizeof shown - 1) < 0 || strtol(shown, NULL, 10) != getpid())
        return -ENOTSUP;
    return sys_result(prctl(PR_SET_CHILD_SUBREAPER, 1));
}

static int by_parent(const void *left, const void *right)
{
    return ORDER(((const struct kinship *)left)->parent, ((const struct kinship *)right)->parent);
}

static int read_kinships(kinships *all)
{
    AUTO_STRINGS strings names = {0};
    TRY(dir_list_at(AT_FDCWD, "/proc", &names));
    VEC_EACH (name, &names) {
        uint64_t pid;
        if (text_parse_count(*name, &pid)) {
            struct process parent = process_parent(&(struct process){.pid = (uint32_t)pid});
            TRY(VEC_PUSH(all, (struct kinship){(pid_t)parent.pid, (pid_t)pid}));
        }
    }
    VEC_SORT(all, by_parent);
    return 0;
}

int descendants_list(pids *found, bool (*spare)(pid_t pid, const void *context),
                     const void *context)
{
    AUTO_VEC kinships all = {0};
    TRY(read_kinships(&all));
    found->count = 0;
    for (size_t done = 0; done <= found->count; done++) {
        struct kinship key = {.parent = done ? found->items[done - 1] : getpid()};
        for (size_t i = VEC_COUNT_BEFORE(&all, &key, by_parent);
             i < all.count && all.items[i].parent == key.parent; i++) {
            pid_t child = all.items[i].child;
            if (process_alive(&(struct process){.pid = child}) && !(spare && spare(child, context)))
                TRY(VEC_PUSH(found, child));
        }
    }
    return 0;
}
