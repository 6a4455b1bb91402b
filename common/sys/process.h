/* Processes, named so that the name means something after they die and on other machines. */
#pragma once

#include "sys/base.h"

/* The processes that can see each other's ids: one boot of one kernel, one pid namespace. */
struct host {
    uint32_t boot, space;
};

struct process {
    struct host host;
    uint32_t pid;
    uint64_t start; /* tells a process from a later one with its pid; 0 if unknown */
};

struct host host_self(void);

static inline bool host_equal(struct host a, struct host b)
{
    return a.boot == b.boot && a.space == b.space;
}

static inline bool process_equal(const struct process *a, const struct process *b)
{
    return host_equal(a->host, b->host) && a->pid == b->pid && a->start == b->start;
}

struct process process_self(void);
/* A big process that was killed takes a while to give back its memory. */
enum vitality { PROCESS_ALIVE, PROCESS_DYING, PROCESS_DEAD };
/* For a process of this host. In doubt, it is alive. */
enum vitality process_vitality(const struct process *process);

static inline bool process_alive(const struct process *process)
{
    return process_vitality(process) != PROCESS_DEAD;
}

/* For a process of this host. Its pid is 0 if that cannot be told. */
struct process process_parent(const struct process *process);
/* When this process began, by the wall clock. */
int64_t process_start_time(void);
/* The furthest ancestor, this process included, up to which all started with `text` in their
 * environment. */
struct process process_root_with(const char *text);
/* Whether any other process of this host that we can see has the file open for writing. */
bool process_other_writes(const char *path);

uint32_t random_number(void);

/* A name that no other process picks, for a file that is renamed once it has been written. */
struct passing_name {
    char text[16];
};
struct passing_name passing_name(void);
