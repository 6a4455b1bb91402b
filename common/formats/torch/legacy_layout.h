/* The file that torch.save wrote before zips: five pickles (magic, version, system, the object,
 * the keys of its storages), then each storage as a count and its elements. */
#pragma once

#include "formats/torch/storages.h"

/* Told where each storage's elements lie. */
typedef int torch_legacy_visitor(void *context, uint64_t key, struct span elements);

/* Sets `object` to the object's pickle as soon as that is whole. `visit` may be NULL. */
int torch_legacy_walk(struct span file, struct span *object, torch_legacy_visitor *visit,
                      void *context);
