/* A directory's stored policy, STORE/config: values for those of the settings that are `stored`.
 * It is replaced whole. A line that is damaged is passed over, which can only keep more. */
#pragma once

#include "store/settings.h"
#include "store/store.h"

struct config {
    char *values[SETTINGS_MAX]; /* as they were typed, by their index in SETTINGS; or NULL */
    struct settings parsed;
    /* It has a remote that was set for another copy of the store, or by another user. That is not
     * in `parsed`: a store from elsewhere must not say where our checkpoints are sent. */
    bool foreign_remote;
};

/* A missing or unreadable file is an empty config. */
struct config config_load(const struct store *store);
void config_free(struct config *config);
#define AUTO_CONFIG CLEANUP(config_free)

/* With a NULL `value` it is unset. -EINVAL if the setting cannot have that value. */
int config_set(struct config *config, const struct setting *setting, const char *value);
/* Durably. The caller holds the ledger's lease from before config_load(). */
int config_save(const struct store *store, const struct config *config);
