/* A writer's id: the name of its log, and a part of the name of all that it leaves in the store.
 * It says which process on which host, so that anyone there can tell whether it is alive. */
#pragma once

#include "sys/process.h"

struct writer_id {
    char text[64];
};

/* A new id for this process. */
struct writer_id writer_id_new(void);
struct writer_id writer_id_of(struct process process);
/* Reads the id that `text` starts with. Returns its length, or 0. */
size_t writer_id_parse(const char *text, struct process *process);
/* An id starts with this many characters that name its host. */
#define HOST_KEY_LENGTH 16

/* Names one event's files: ID.NUMBER. */
struct event_tag {
    char text[96];
};

struct event_tag event_tag(const char *writer, uint64_t number);
