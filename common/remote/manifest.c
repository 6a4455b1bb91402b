#include "remote/manifest.h"

#include "objects/pack_transfer.h"
#include "store/record.h"
#include "sys/path.h"

#include <inttypes.h>
#include <stdio.h>

struct remote_path manifest_path(const struct manifest_name *name)
{
    struct remote_path path;
    snprintf(path.text, sizeof path.text, "history/%010" PRIu64 "-%s-%" PRIu64 "-%s",
             name->segments, hash_text(name->tip).text, name->size, hash_text(name->hash).text);
    return path;
}

struct remote_path manifest_pack_path(const char *name)
{
    struct remote_path path;
    snprintf(path.text, sizeof path.text, "packs/%.72s", name);
    return path;
}

bool manifest_name_parse(const char *path, struct manifest_name *name)
{
    const char *at = path_below("history", path);
    if (!at || !(name->segments = record_digits(&at, 10)) || *at++ != '-' ||
        !hash_parse(at, &name->tip) || *(at += 32) != '-')
        return false;
    at++;
    name->size = record_digits(&at, 10);
    return *at == '-' && hash_parse(at + 1, &name->hash) &&
           str_equal(path, manifest_path(name).text);
}

bool manifest_is_whole(const struct remote_file *file, struct manifest_name *name)
{
    return manifest_name_parse(file->path, name) && name->size == file->size;
}

void manifest_free(struct manifest *manifest)
{
    VEC_EACH (pack, &manifest->packs)
        VEC_FREE(&pack->homes);
    VEC_FREE(&manifest->packs);
    buf_free(&manifest->ledger);
    manifest->name = (struct manifest_name){0};
}

/* A pack starts with its name. */
static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

struct remote_pack *manifest_pack(const struct manifest *manifest, const char *name)
{
    return manifest->packs.count ? bsearch(name, manifest->packs.items, manifest->packs.count,
                                           sizeof(struct remote_pack), compare_names)
                                 : NULL;
}

int manifest_encode(struct manifest *manifest, struct buf *text)
{
    VEC_SORT(&manifest->packs, compare_names);
    record_begin(text, "manifest");
    record_put_number(text, "format", MAX(manifest->format, STORE_FORMAT_FIRST));
    record_end(text);
    VEC_EACH (pack, &manifest->packs) {
        record_begin(text, "pack");
        record_put_text(text, "name", pack->name);
        record_put_number(text, "size", (int64_t)pack->size);
        record_put_number(text, "public", pack->public);
        record_end(text);
        VEC_EACH (home, &pack->homes) {
            record_begin(text, "home");
            record_put_hash(text, "hash", *home);
            record_end(text);
        }
    }
    record_begin(text, "ledger");
    record_end(text);
    buf_add(text, manifest->ledger.data, manifest->ledger.length);
    TRY(text->error);
    manifest->name.size = text->length;
    manifest->name.hash = hash_bytes(text->data, text->length);
    return 0;
}

static int add_pack(struct manifest *manifest, const struct record *record)
{
    struct remote_pack pack = {.size = record_number(record, "size"),
                               .public = record_number(record, "public")};
    const char *name = record_text(record, "name");
    if (!name || !pack_transfer_name_is_valid(name))
        return -EBADMSG;
    snprintf(pack.name, sizeof pack.name, "%s", name);
    return VEC_PUSH(&manifest->packs, pack);
}

int manifest_decode(struct buf *text, struct manifest *manifest)
{
    struct record_reader reader = {.text = text->data, .length = text->length};
    struct hash home;
    for (struct record record; record_next(&reader, &record) && !reader.damaged;) {
        if (str_equal(record.type, "manifest") &&
            record_number(&record, "format") > STORE_FORMAT_NEWEST)
            return -EPROTONOSUPPORT;
        if (str_equal(record.type, "pack"))
            TRY(add_pack(manifest, &record));
        if (str_equal(record.type, "home") && manifest->packs.count &&
            record_hash(&record, "hash", &home))
            TRY(VEC_PUSH(&VEC_LAST(&manifest->packs)->homes, home));
        if (str_equal(record.type, "ledger")) {
            VEC_SORT(&manifest->packs, compare_names);
            buf_add(&manifest->ledger, text->data + reader.offset, text->length - reader.offset);
            return manifest->ledger.error;
        }
    }
    return -EBADMSG;
}
