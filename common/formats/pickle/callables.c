#include "formats/pickle/callables.h"

#include "formats/torch/storages.h"

/* The module is a prefix: both libraries move their functions about. */
static const struct {
    const char *module, *name;
    enum callable callable;
} callables[] = {
    {"torch", "_rebuild_tensor", CALLABLE_TENSOR},
    {"torch", "_rebuild_tensor_v2", CALLABLE_TENSOR},
    {"torch", "_rebuild_qtensor", CALLABLE_TENSOR},
    {"torch", "_rebuild_tensor_v3", CALLABLE_TENSOR_V3},
    {"torch", "_rebuild_parameter", CALLABLE_WRAPPER},
    {"torch", "_rebuild_parameter_with_state", CALLABLE_WRAPPER},
    {"torch", "_rebuild_device_tensor_from_numpy", CALLABLE_WRAPPER},
    {"torch", "_rebuild_device_tensor_from_cpu_tensor", CALLABLE_WRAPPER},
    {"torch", "_rebuild_xla_tensor", CALLABLE_WRAPPER},
    {"torch", "Parameter", CALLABLE_WRAPPER},
    {"torch", "Variable", CALLABLE_WRAPPER},
    {"torch", "Size", CALLABLE_WRAPPER},
    {"torch", "_rebuild_from_type", CALLABLE_SUBCLASS},
    {"torch", "_rebuild_from_type_v2", CALLABLE_SUBCLASS},
    {"torch", "_load_from_bytes", CALLABLE_EMBEDDED},
    {"collections", "OrderedDict", CALLABLE_ORDERED_DICT},
    {"_codecs", "encode", CALLABLE_ENCODE},
    {"numpy", "dtype", CALLABLE_NUMPY_DTYPE},
    {"numpy", "_reconstruct", CALLABLE_NUMPY_ARRAY},
    {"numpy", "_frombuffer", CALLABLE_NUMPY_BUFFER},
    {"numpy", "scalar", CALLABLE_NUMPY_SCALAR},
};

enum callable callable_named(const char *module, const char *name, enum dtype *dtype)
{
    *dtype = DTYPE_OPAQUE;
    for (size_t i = 0; i < COUNT_OF(callables); i++)
        if (str_equal(name, callables[i].name) && str_starts(module, callables[i].module))
            return callables[i].callable;
    if (!str_starts(module, "torch"))
        return CALLABLE_OTHER;
    if (torch_storage_dtype(name, dtype) == 0)
        return CALLABLE_STORAGE_CLASS;
    *dtype = dtype_of_name(name);
    return CALLABLE_TORCH_DTYPE;
}
