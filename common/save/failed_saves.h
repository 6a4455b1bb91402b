/* Where failed saves go, while there is room: STORE/aside/. A later failure over the same file
 * takes the earlier one's place. */
#pragma once

#include "store/place.h"
#include "store/stamp.h"
#include "store/store.h"

/* The name in aside/ of a save of `path` that failed over `before`. */
struct store_name failed_save_name(const char *path, const struct stamp *before);
/* Moves the file `name` of `folder` there. On failure it stays where it is. A `precious` one is
 * kept even where room is short. */
int failed_save_keep(const struct store *store, int folder, const char *name, const char *path,
                     const struct stamp *before, bool precious);

/* A save that has just failed may be the first piece of a file that is written in two goes. Returns
 * the absolute path of this place's, or NULL if there is none from the last minute. */
char *failed_save_find_piece(const struct place *place, struct stamp *piece);
/* Beside a piece, an empty file with this ending says that its writer did not fail. */
#define PIECE_MARKER_ENDING ".piece"
