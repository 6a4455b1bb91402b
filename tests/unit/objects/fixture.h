/* A scratch store, and checkpoints that change as trained weights do. Criterion runs each test in
 * a process of its own, so one global store serves. */
#pragma once

#include "objects/content_reader.h"
#include "objects/packing/packing.h"
#include "objects/whole_content.h"
#include "sys/file.h"

#include <criterion/criterion.h>

extern int scratch_store;
extern struct objects *scratch;

void scratch_begin(void);
void scratch_end(void);
/* Forgets all that this process knows, as a new command would. */
void scratch_reopen(void);

struct content {
    uint8_t *bytes;
    size_t size;
    struct hash hash;
};

/* Contents live until scratch_end(). */
struct content content_of(const void *bytes, size_t size);
struct content content_noise(uint64_t seed, size_t size);
/* A safetensors file after `step` steps, with float32 tensors "frozen" and "trained". */
struct content content_model(unsigned step, size_t frozen_bytes, size_t trained_bytes);

/* Returns the copy's path within the store. */
const char *add_loose(struct content content, const char *tag, mode_t mode);
int pack_after(struct content content, const struct content *previous);
/* Adds a loose copy and packs it. */
void store_after(struct content content, const struct content *previous);
int collect_all_but(const struct content *kept, size_t count, const struct pace *pace);

/* Whether it extracts, and reads in odd steps, to its own bytes. */
bool reads_back(struct content content);

/* Counts `*steps` down, and then stops the work with -ECANCELED. */
struct pace pace_stopping_after(int *steps);

struct stat stored_status(const char *path);
size_t pack_count(void);
uint64_t packed_bytes(void);
/* The path of the pack with that rank by age. */
const char *pack_path(size_t index);
void flip_byte(const char *path, int64_t offset); /* a negative one counts from the end */
