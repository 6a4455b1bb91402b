/* How torch and numpy spell their arrays in a pickle. */
#pragma once

#include "formats/pickle/graph.h"
#include "formats/tensors/tensor.h"
#include "formats/torch/storages.h"

/* 1 if the call makes a tensor or an array of numbers, else 0. `storages` is sorted, or NULL. */
int pickle_as_tensor(struct graph *graph, const struct node *call, const placed_storages *storages,
                     struct tensor *tensor);
