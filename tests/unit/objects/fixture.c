#include "tests/unit/objects/fixture.h"

#include "objects/collection/collection.h"

#include <stdio.h>
#include <sys/mman.h>

int scratch_store;
struct objects *scratch;
static char folder[] = "/tmp/ckptsafe-objects-XXXXXX";
static VEC(void *) owned;

static void *own(void *memory)
{
    cr_assert(memory && VEC_PUSH(&owned, memory) == 0);
    return memory;
}

void scratch_begin(void)
{
    cr_assert(mkdtemp(folder));
    scratch_store = dir_open_at(AT_FDCWD, folder);
    cr_assert_eq(mkdirat(scratch_store, "loose", 0755), 0);
    scratch_reopen();
}

void scratch_reopen(void)
{
    objects_close(scratch);
    cr_assert_eq(objects_open(scratch_store, &scratch), 0);
}

void scratch_end(void)
{
    objects_close(scratch);
    tree_remove_at(AT_FDCWD, folder);
    VEC_EACH (memory, &owned)
        free(*memory);
    VEC_FREE(&owned);
}

struct content content_of(const void *bytes, size_t size)
{
    return (struct content){memcpy(own(malloc(size + 1)), bytes, size), size,
                            hash_bytes(bytes, size)};
}

static uint64_t next_random(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ mixed >> 27) * 0x94d049bb133111eb;
    return mixed ^ mixed >> 31;
}

struct content content_noise(uint64_t seed, size_t size)
{
    AUTO_FREE uint64_t *words = calloc(size / 8 + 1, 8);
    seed = next_random(&seed);
    for (size_t i = 0; i <= size / 8; i++)
        words[i] = next_random(&seed);
    return content_of(words, size);
}

static void add_weights(struct buf *file, uint64_t seed, unsigned step, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(float); i++) {
        uint64_t random = next_random(&seed);
        float weight =
            (float)(int32_t)random * 1e-11F + (float)(random >> 40) * 1e-15F * (float)step;
        buf_add(file, &weight, sizeof weight);
    }
}

struct content content_model(unsigned step, size_t frozen_bytes, size_t trained_bytes)
{
    AUTO_BUF struct buf header = {0};
    AUTO_BUF struct buf file = {0};
    /* The header's length varies, so the tensors never lie at the same offset twice. */
    buf_printf(&header,
               "{\"frozen\":{\"dtype\":\"F32\",\"shape\":[%zu],\"data_offsets\":[0,%zu]},"
               "\"trained\":{\"dtype\":\"F32\",\"shape\":[%zu],\"data_offsets\":[%zu,%zu]}}%*s",
               frozen_bytes / 4, frozen_bytes, trained_bytes / 4, frozen_bytes,
               frozen_bytes + trained_bytes, (int)step, "");
    buf_add(&file, &(uint64_t){header.length}, sizeof(uint64_t));
    buf_add(&file, header.data, header.length);
    add_weights(&file, 1, 0, frozen_bytes);
    add_weights(&file, 2, step, trained_bytes);
    return content_of(file.data, file.length);
}

const char *add_loose(struct content content, const char *tag, mode_t mode)
{
    char *path = own(str_format("loose/%s.%s", hash_text(content.hash).text, tag));
    AUTO_CLOSE int fd = file_open_at(scratch_store, path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
    cr_assert_eq(file_write_all(fd, content.bytes, content.size), 0);
    cr_assert_eq(fchmod(fd, mode), 0);
    return path;
}

int pack_after(struct content content, const struct content *previous)
{
    struct pack_request request = {.hash = content.hash, .name = "model.safetensors"};
    if ((request.has_previous = previous != NULL))
        request.previous = previous->hash;
    TRY(objects_pack(scratch, &request, 1, NULL));
    return request.result;
}

void store_after(struct content content, const struct content *previous)
{
    const char *path = add_loose(content, "a", 0644);
    cr_assert_eq(pack_after(content, previous), 0);
    cr_assert(!file_exists_at(scratch_store, path));
}

int collect_all_but(const struct content *kept, size_t count, const struct pace *pace)
{
    AUTO_VEC hashes keep = {0};
    for (size_t i = 0; i < count; i++)
        TRY(VEC_PUSH(&keep, kept[i].hash));
    VEC_SORT(&keep, hash_compare);
    return objects_collect(scratch, &keep, pace);
}

bool reads_back(struct content content)
{
    AUTO_CLOSE int fd = memfd_create("extracted", 0);
    AUTO_FREE uint8_t *bytes = malloc(content.size + 1);
    struct content_reader *object;
    if (objects_extract(scratch, content.hash, fd, NULL) < 0 ||
        content_reader_open(scratch, content.hash, &object) < 0)
        return false;
    cr_assert_eq(file_read_upto(fd, bytes, content.size + 1, 0), (ssize_t)content.size);
    cr_assert_eq(memcmp(bytes, content.bytes, content.size), 0);
    const struct source *source = content_reader_source(object);
    cr_assert_eq(source->size, content.size);
    memset(bytes, 0, content.size);
    for (size_t at = 0; at < content.size; at += 100003)
        cr_assert_eq(source_read(source, bytes + at, MIN(100003, content.size - at), at), 0);
    cr_assert_eq(memcmp(bytes, content.bytes, content.size), 0);
    content_reader_close(object);
    return true;
}

static strings pack_names(void)
{
    strings names = {0};
    dir_list_at(scratch_store, "packs", &names);
    return names;
}

size_t pack_count(void)
{
    AUTO_STRINGS strings names = pack_names();
    return names.count;
}

const char *pack_path(size_t index)
{
    AUTO_STRINGS strings names = pack_names();
    cr_assert_lt(index, names.count);
    return own(str_format("packs/%s", names.items[index]));
}

struct stat stored_status(const char *path)
{
    struct stat status;
    cr_assert_eq(fstatat(scratch_store, path, &status, 0), 0);
    return status;
}

uint64_t packed_bytes(void)
{
    uint64_t total = 0;
    for (size_t i = pack_count(); i--;)
        total += stored_status(pack_path(i)).st_size;
    return total;
}

void flip_byte(const char *path, int64_t offset)
{
    AUTO_CLOSE int fd = file_open_at(scratch_store, path, O_RDWR, 0);
    uint8_t byte;
    offset += offset < 0 ? stored_status(path).st_size : 0;
    cr_assert_eq(file_read_exact(fd, &byte, 1, offset), 0);
    byte ^= 0x10;
    cr_assert_eq(file_write_exact(fd, &byte, 1, offset), 0);
}

static int count_down(void *left, uint64_t bytes)
{
    (void)bytes;
    return --*(int *)left < 0 ? -ECANCELED : 0;
}

struct pace pace_stopping_after(int *steps)
{
    return (struct pace){count_down, steps};
}
