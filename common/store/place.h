/* Where a path stands: in which checkpoint directory, and how far it is protected. */
#pragma once

#include "store/folder_names.h"
#include "store/names.h"

/* How many folders may lie between a step folder and its files. */
#define STEP_DEPTH_MAX 64

enum protection {
    UNPROTECTED,
    IF_NEAR_A_SAVE, /* a sidecar */
    IF_KNOWN_FORMAT,
    PROTECTED,
};

struct place {
    char *path;           /* absolute, with no symlinks */
    char *dir;            /* its checkpoint directory */
    const char *relative; /* within `path`; "" for the directory itself */
    enum name_class name;
    enum folder_class folder; /* the step or temp folder that it lies in, or is */
    enum protection protection;
    bool allowed; /* no setting or rule keeps us out */
    bool named;   /* the user asked for it by a setting */
    bool has_store;
    bool on_nfs;  /* known only after fresh_names_before_write() */
    bool carried; /* not allowed, since it is a copy: see carried_history.h */
};

enum { PLACE_FOLLOW = 1, PLACE_FOLDER = 2 };

/* False if the name alone rules the file out. Makes no system call. */
bool place_may_matter(const char *path);
/* As quick, for a folder as the program spells it: true for those that imports and libraries list.
 */
bool place_is_of_the_system(const char *path);
/* Its folder must exist; the file need not. Free `place` either way. */
int place_find(int dir, const char *path, int flags, struct place *place);
void place_free(struct place *place);
#define AUTO_PLACE CLEANUP(place_free)

/* The class of a file's name, once its path and the settings have had their say. */
enum name_class place_classify(const char *path);
/* For a file that has shown itself to be one, whatever its name. */
void place_take_for_checkpoint(struct place *place);
/* As path_step_folder(), for any `path` below the checkpoint directory `dir`. */
size_t place_step_folder(const char *dir, const char *path);
/* Whether the file at this place is, by now, one that history should have. */
bool place_covers(const struct place *place, int fd);
/* Whether the file is of a format that we know. */
bool file_is_known_format(int fd);
bool place_holds_known_format(const struct place *place);
/* Says that a change to `path` goes unprotected, if `error` is trouble with the machine and the
 * name may be part of a checkpoint. */
void place_warn_unseen(const char *path, int error);

#define SIDECAR_SIZE_MAX (4 * MIB)
/* Whether a small file here joins a save that it is written next to: a text by its extension, or a
 * file without one, as pointers often are. */
bool place_may_be_sidecar(const struct place *place);
