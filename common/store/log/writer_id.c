#include "store/log/writer_id.h"

#include <stdio.h>

struct writer_id writer_id_new(void)
{
    return writer_id_of(process_self());
}

struct writer_id writer_id_of(struct process process)
{
    struct writer_id id;
    snprintf(id.text, sizeof id.text, "%08x%08x-%u-%llx-%08x", process.host.boot,
             process.host.space, process.pid, (unsigned long long)process.start, random_number());
    return id;
}

size_t writer_id_parse(const char *text, struct process *process)
{
    unsigned long long start;
    unsigned nonce;
    int length = 0;
    sscanf(text, "%8x%8x-%9u-%16llx-%8x%n", &process->host.boot, &process->host.space,
           &process->pid, &start, &nonce, &length);
    if (length <= HOST_KEY_LENGTH || strspn(text, "0123456789abcdef-") < (size_t)length ||
        text[HOST_KEY_LENGTH] != '-')
        return 0;
    process->start = start;
    return length;
}

struct event_tag event_tag(const char *writer, uint64_t number)
{
    struct event_tag tag;
    snprintf(tag.text, sizeof tag.text, "%.63s.%llu", writer, (unsigned long long)number);
    return tag;
}
