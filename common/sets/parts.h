/* What a file is to a checkpoint: weights, training state, a shard, or a run's output. */
#pragma once

#include "formats/contents.h"
#include "formats/format.h"
#include "sets/act.h"

/* With `numbered_experiments`, a bare-numbered folder at the top is no step. The role's name is
 * put in `arena`. */
int name_facts_of(const char *path, bool is_folder, bool numbered_experiments, struct arena *arena,
                  struct name_facts *name);
/* The same for a path that begins with the name of a checkpoint directory, which is no step. */
int name_facts_of_neighbour(const char *path, bool is_folder, struct arena *arena,
                            struct name_facts *name);
/* The length of the bare-numbered folder that `path` begins with, or 0. */
size_t numbered_folder_of(const char *path, bool is_folder);
/* Whether its number has no word to say that it counts epochs or steps. */
bool number_is_unlabelled(const struct act *act);
/* model_3.pt from rank 3 is a shard, not an epoch. */
void act_make_shard(struct act *act);

/* What a key of a pickled dict, a file's name or a tensor's name says. */
bool key_names_optimizer(const char *key);
bool key_names_weights(const char *key);
bool path_names_optimizer(const char *path);
bool tensor_name_says_weights(const char *name);

/* PART_OTHER if its contents do not tell. */
enum file_part part_of_contents(const struct contents *contents);
/* By its contents where they tell, and else by its name. */
enum file_part part_of(const struct act *act);
/* `last.pt`, whose name says that it is the whole checkpoint. */
bool name_says_last(const struct name_facts *name);
