#include "objects/packs/pack_name.h"

#include <inttypes.h>
#include <stdio.h>

struct pack_name pack_name(const struct part_place *pack)
{
    struct pack_name name;
    int length = snprintf(name.text, sizeof name.text, "%s%016" PRIx64 "%016" PRIx64,
                          pack->form == PACK_UNFINISHED ? "." : "", pack->serial, pack->nonce);
    if (pack->form == PACK_NAMED)
        snprintf(name.text + length, sizeof name.text - length, ".%c%s", (char)pack->kind,
                 hash_text(pack->home).text);
    return name;
}

bool pack_name_parse(const char *name, struct part_place *pack)
{
    bool unfinished = name[0] == '.';
    struct hash id;
    if (!hash_parse(name + unfinished, &id))
        return false;
    uint64_t words[2];
    memcpy(words, &id, sizeof words);
    *pack = (struct part_place){.serial = __builtin_bswap64(words[0]),
                                .nonce = __builtin_bswap64(words[1]),
                                .form = unfinished ? PACK_UNFINISHED : PACK_LISTED};
    const char *rest = name + unfinished + 32;
    if (!*rest)
        return true;
    pack->form = PACK_NAMED;
    pack->kind = (uint8_t)rest[1];
    return !unfinished && rest[0] == '.' && part_kind_is_known(pack->kind) &&
           hash_parse(rest + 2, &pack->home) && !rest[34];
}

int pack_compare(const void *left, const void *right)
{
    const struct part_place *a = left, *b = right;
    if (a->serial != b->serial)
        return ORDER(a->serial, b->serial);
    if (a->nonce != b->nonce)
        return ORDER(a->nonce, b->nonce);
    if (a->form != PACK_NAMED || b->form != PACK_NAMED)
        return ORDER(a->form, b->form);
    return a->kind != b->kind ? ORDER(a->kind, b->kind) : hash_compare(&a->home, &b->home);
}

int part_compare_age(const void *left, const void *right)
{
    const struct part_place *a = left, *b = right;
    int order = pack_compare(b, a);
    return order ? order : ORDER(b->offset, a->offset);
}
