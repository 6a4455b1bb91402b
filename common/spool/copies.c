#include "spool/copies.h"

#include "sys/path.h"

void spool_copy_keep(const struct spool *spool, const struct spool_entry *entry)
{
    AUTO_FREE char *file = path_join(SPOOL_FILES, entry->file);
    if (file)
        unlinkat(spool->root, file, 0);
}

bool spool_copies_give_way(const struct spool *spool, uint64_t bytes)
{
    (void)spool, (void)bytes;
    return false;
}

bool spool_copies_sweep(const struct spool *spool)
{
    (void)spool;
    return false;
}
