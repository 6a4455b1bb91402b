/* The functions and classes that a pickle can name and that mean something to us. */
#pragma once

#include "formats/tensors/dtype.h"

enum callable {
    CALLABLE_OTHER,
    CALLABLE_STORAGE_CLASS, /* these two have a dtype */
    CALLABLE_TORCH_DTYPE,
    CALLABLE_TENSOR,    /* (storage, first, shape, stride, ...) */
    CALLABLE_TENSOR_V3, /* the same, with the dtype seventh */
    CALLABLE_WRAPPER,   /* stands for its first argument, or else the first of its state */
    CALLABLE_SUBCLASS,  /* (callable, class, arguments, state) */
    CALLABLE_EMBEDDED,  /* a storage, given as the bytes of a legacy file */
    CALLABLE_ORDERED_DICT,
    CALLABLE_ENCODE, /* bytes, given as text */
    CALLABLE_NUMPY_DTYPE,
    CALLABLE_NUMPY_ARRAY,
    CALLABLE_NUMPY_BUFFER,
    CALLABLE_JOBLIB_ARRAY,
    CALLABLE_NUMPY_SCALAR,
};

/* `dtype` is set for the two kinds that have one, and is DTYPE_OPAQUE otherwise. */
enum callable callable_named(const char *module, const char *name, enum dtype *dtype);
