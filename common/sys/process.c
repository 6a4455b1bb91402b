#include "sys/process.h"

#include "sys/clock.h"
#include "sys/file.h"
#include "sys/hash/hash.h"
#include "sys/path.h"
#include "sys/text.h"

#include <signal.h>
#include <stdio.h>
#include <sys/random.h>

#define ANCESTORS_MAX 64
#define FLAG_SIGNALED 0x400 /* the kernel's PF_SIGNALED */

struct host host_self(void)
{
    char text[72] = "";
    struct stat status = {0};
    if (file_read_text("/proc/sys/kernel/random/boot_id", text, sizeof text) <= 0)
        gethostname(text, sizeof text - 1);
    stat("/proc/self/ns/pid", &status);
    return (struct host){(uint32_t)hash64(text, strlen(text)), (uint32_t)status.st_ino};
}

struct process_status {
    char state;
    unsigned parent, flags, threads;
    unsigned long long start;
};

/* Of this process if `pid` is 0. It reads the first thread's file, because qemu-user makes up a
 * process's own, with another start than the one that others see. */
static bool read_status(uint32_t pid, struct process_status *status)
{
    char path[48], text[1024];
    if (pid)
        snprintf(path, sizeof path, "/proc/%u/task/%u/stat", pid, pid);
    else
        snprintf(path, sizeof path, "/proc/self/task/%d/stat", getpid());
    if (file_read_text(path, text, sizeof text) < 0 && !pid) /* /proc may number us otherwise */
        file_read_text("/proc/self/stat", text, sizeof text);
    const char *after_name = strrchr(text, ')');
    return after_name &&
           sscanf(after_name,
                  ") %c %u %*s %*s %*s %*s %u %*s %*s %*s %*s %*s %*s %*s %*s %*s %*s %u %*s %llu",
                  &status->state, &status->parent, &status->flags, &status->threads,
                  &status->start) == 5;
}

/* In a new pid namespace /proc may still be the old one's. */
static bool proc_is_ours(void)
{
    char text[16] = "";
    uint64_t pid;
    return readlink("/proc/self", text, sizeof text - 1) > 0 && text_parse_count(text, &pid) &&
           pid == (uint64_t)getpid();
}

struct process process_self(void)
{
    struct process_status status = {0};
    read_status(0, &status);
    return (struct process){host_self(), getpid(), status.start};
}

enum vitality process_vitality(const struct process *process)
{
    if (!process->pid || process->pid > INT32_MAX ||
        (kill((pid_t)process->pid, 0) < 0 && errno == ESRCH))
        return PROCESS_DEAD;
    struct process_status status;
    if (!proc_is_ours() || !read_status(process->pid, &status))
        return PROCESS_ALIVE;
    bool ended = (status.state == 'Z' || status.state == 'X') && status.threads <= 1;
    if (ended || (process->start && process->start != status.start))
        return PROCESS_DEAD;
    return status.flags & FLAG_SIGNALED ? PROCESS_DYING : PROCESS_ALIVE;
}

struct process process_parent(const struct process *process)
{
    struct process_status own, parent;
    bool known = proc_is_ours() && read_status(process->pid, &own) && own.parent &&
                 read_status(own.parent, &parent);
    return known ? (struct process){process->host, own.parent, parent.start} : (struct process){0};
}

int64_t process_start_time(void)
{
    struct process_status status;
    int64_t age =
        read_status(0, &status)
            ? clock_read(CLOCK_BOOTTIME) - (int64_t)status.start * (SECOND / sysconf(_SC_CLK_TCK))
            : 0;
    return clock_wall() - MAX(age, 0);
}

static bool started_with(uint32_t pid, const char *text)
{
    char path[32];
    AUTO_BUF struct buf environment = {0};
    snprintf(path, sizeof path, "/proc/%u/environ", pid);
    return file_load_at(AT_FDCWD, path, 4 * MIB, &environment) == 0 &&
           memmem(environment.data, environment.length, text, strlen(text));
}

struct process process_root_with(const char *text)
{
    struct process root = process_self();
    uint32_t next = proc_is_ours() ? (uint32_t)getppid() : 0;
    for (int i = 0; next && i < ANCESTORS_MAX; i++) {
        struct process_status status;
        if (!started_with(next, text) || !read_status(next, &status))
            break;
        root.pid = next;
        root.start = status.start;
        next = status.parent;
    }
    return root;
}

static bool process_writes(const char *pid, const char *path)
{
    char folder[48];
    AUTO_STRINGS strings names = {0};
    snprintf(folder, sizeof folder, "/proc/%s/fd", pid);
    AUTO_CLOSE int fds = dir_open_at(AT_FDCWD, folder);
    dir_list_at(fds, ".", &names);
    VEC_EACH (name, &names) {
        /* Names, not inodes: a stat through the link would hang on any dead mount. */
        AUTO_FREE char *target = NULL;
        struct stat link;
        if (path_read_link(fds, *name, &target) == 0 && str_equal(target, path) &&
            fstatat(fds, *name, &link, AT_SYMLINK_NOFOLLOW) == 0 && (link.st_mode & S_IWUSR))
            return true;
    }
    return false;
}

bool process_other_writes(const char *path)
{
    AUTO_STRINGS strings names = {0};
    dir_list_at(AT_FDCWD, "/proc", &names);
    VEC_EACH (name, &names) {
        uint64_t pid;
        if (text_parse_count(*name, &pid) && pid != (uint64_t)getpid() &&
            process_writes(*name, path))
            return true;
    }
    return false;
}

uint32_t random_number(void)
{
    uint32_t number;
    if (getrandom(&number, sizeof number, GRND_NONBLOCK) == sizeof number)
        return number;
    int64_t seed[] = {clock_wall(), getpid()};
    return (uint32_t)hash64(seed, sizeof seed);
}

struct passing_name passing_name(void)
{
    struct passing_name name;
    snprintf(name.text, sizeof name.text, "new-%08x", random_number());
    return name;
}
