#include "formats/keras_marks.h"

#define ROOT_BYTES (2 * KIB)

static bool has_name(const char *root, size_t size, const char *name)
{
    return memmem(root, size, name, strlen(name) + 1) != NULL;
}

bool keras_marks_found(struct span hdf5)
{
    char root[ROOT_BYTES];
    size_t size = MIN(sizeof root, hdf5.end - hdf5.start);
    if (span_read(hdf5, hdf5.start, root, size) < 0)
        return false;
    /* The weights of Keras 3 have only their groups. */
    return has_name(root, size, "keras_version") || has_name(root, size, "layer_names") ||
           (has_name(root, size, "layers") && has_name(root, size, "vars"));
}
