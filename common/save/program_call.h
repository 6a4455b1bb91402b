/* A call of the program's that changes a name, put off until its intent is durable. */
#pragma once

struct program_call {
    int (*make)(void *context); /* 0 or -errno */
    void *context;
};

static inline int program_call_make(struct program_call call)
{
    return call.make(call.context);
}
