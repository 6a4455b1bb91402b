/* What `doctor` says of spools: whether one would help a directory, and whether the one that is set
 * can. It leaves no file behind, and makes no spool. */
#pragma once

#include "report/json_values.h"
#include "sys/containers/buf.h"

struct spool_advice {
    char *place; /* NULL if none would help */
    bool in_memory;
    double rate, place_rate; /* of durable writes, in bytes a second */
};

/* Measures for a quarter of a second in the directory, and in each of a few local places. */
struct spool_advice spool_advice_find(const char *path, int dir);
void spool_advice_put(struct buf *out, const struct spool_advice *advice);
/* null if none would help. */
json_t *spool_advice_json(const struct spool_advice *advice);
void spool_advice_free(struct spool_advice *advice);

enum spool_fitness { SPOOL_FIT, SPOOL_POOR, SPOOL_UNFIT };

/* For the spool that is set: whether it is local, private and roomy, and the words for that. */
enum spool_fitness spool_fitness_for(const char *path, int dir, struct buf *detail);
