/* What push and pull share: one transfer at a time for a store, a scratch folder in it, and what
 * the remote holds. Functions report their own failure and return an exit status. */
#pragma once

#include "cli/invocation.h"
#include "remote/manifest.h"

struct session {
    const char *remote;
    struct history *history;
    struct lease lease;
    char *scratch_path;
    int scratch;
    remote_files files;
    struct manifest manifest;
    uint64_t packs, bytes; /* transferred */
};

#define SESSION_FOR(name) ((struct session){.remote = (name), .scratch = -1})

/* Needs `history`. What an earlier transfer left in the store's `folder` stays. */
int session_begin(struct session *session, const char *folder);
void session_end(struct session *session);
#define AUTO_SESSION CLEANUP(session_end)

/* Downloads the newest intact one of the listed manifests, if there is one. */
int session_fetch_manifest(struct session *session);
/* Whether the listing has it, at its full size. */
bool session_has_pack(const struct session *session, const struct remote_pack *pack);
/* Whether the manifest's ledger is the start of the local one, or all of it. */
bool session_descends(const struct session *session, const struct manifest_name *name);
/* Prints what was transferred. `verb` is "pushed" or "pulled". */
int session_report(const struct session *session, const struct invocation *call, const char *verb,
                   uint32_t newest);

/* Returns from the calling function if an exit status is not EXIT_FINE. */
#define REQUIRE(call)              \
    do {                           \
        int required = (call);     \
        if (required != EXIT_FINE) \
            return required;       \
    } while (0)
