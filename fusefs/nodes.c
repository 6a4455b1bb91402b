#include "fusefs/nodes.h"

#include "sys/locked.h"

#include <inttypes.h>

#define BUCKETS ((size_t)1 << 16)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct node *buckets[BUCKETS];
static uint64_t generations;

/* The link that leads to the node with this key, or that would. */
static struct node **link_to(const char *key)
{
    struct node **link = &buckets[hash64(key, strlen(key)) % BUCKETS];
    while (*link && !str_equal((*link)->key, key))
        link = &(*link)->next;
    return link;
}

struct node *node_remember(struct mount_entry *entry)
{
    CLEANUP(mount_entry_free) struct mount_entry own = *entry;
    AUTO_FREE char *key =
        str_format("%" PRIu64 " %d %u %o %s", own.store ? own.store->number : 0, own.item.kind,
                   own.item.version, own.status.st_mode, own.item.path ? own.item.path : "");
    if (!key)
        return NULL;
    LOCKED(&lock);
    struct node **link = link_to(key);
    if (!*link && (*link = malloc(sizeof **link))) {
        own.status.st_ino = hash64(key, strlen(key)) | 2; /* never 0, nor the root's */
        **link = (struct node){NULL, TAKE(key, NULL), own, ++generations, 0, false};
        own.store = NULL;
        own.item.path = NULL;
    }
    if (*link)
        (*link)->lookups++;
    return *link;
}

void node_forget(struct node *node, uint64_t lookups)
{
    LOCKED(&lock);
    node->lookups -= MIN(lookups, node->lookups);
    if (node->lookups)
        return;
    *link_to(node->key) = node->next;
    mount_entry_free(&node->entry);
    free(node->key);
    free(node);
}
