/* The directory of a zip archive, zip64 included. Archives are found from their end, as every zip
 * reader finds them, and several may lie end to end. */
#pragma once

#include "formats/parsing/cursor.h"

#define ZIP_MEMBER_SIGNATURE "PK\3\4"
#define ZIP_END_SIGNATURE "PK\5\6"
#define ZIP_HEADER_SIZE 30

enum { ZIP_STORED = 0, ZIP_DEFLATED = 8 };

struct zip {
    struct span span; /* the whole archive */
    struct span directory;
};

struct zip_member {
    char name[512]; /* cut if it is longer */
    unsigned method;
    bool encrypted;
    uint64_t size, packed_size;
    uint64_t header; /* where its local header is in the source */
};

/* The last archive in `file`, which a comment or padding may follow. -ENODATA if there is none. */
int zip_find_last(struct span file, struct zip *zip);
/* The archive that ends exactly where `span` does. */
int zip_find_ending(struct span span, struct zip *zip);

typedef int zip_visitor(void *context, const struct zip *zip, const struct zip_member *member);
int zip_each(const struct zip *zip, zip_visitor *visit, void *context);

/* Where the member's packed bytes lie. -ENODATA unless a sound header leads to them. */
int zip_member_data(const struct zip *zip, const struct zip_member *member, struct span *data);

static inline bool zip_is_stored(const struct zip_member *member)
{
    return member->method == ZIP_STORED && !member->encrypted;
}
