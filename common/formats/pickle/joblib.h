/* joblib puts an array's raw bytes between a pickle's opcodes, after an object that describes the
 * array. This reads such a pickle, and any other, keeping just enough of its values to pass them.
 */
#pragma once

#include "formats/pickle/opcodes.h"
#include "sys/containers/vec.h"

#define JOBLIB_WRAPPER "NumpyArrayWrapper"

struct joblib_value;

/* It starts zeroed, and serves one pickle. */
struct joblib {
    VEC(struct joblib_value) stack, memo;
};

/* As pickle_next(). A PICKLE_BUILD that an array of plain elements follows has their place. */
int joblib_next(struct joblib *joblib, struct pickle_reader *reader, struct pickle_op *op);
/* Reads up to and including STOP. */
int joblib_skip(struct pickle_reader *reader);
void joblib_free(struct joblib *joblib);
