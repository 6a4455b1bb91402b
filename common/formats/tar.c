#include "formats/tar.h"

#define SIZE_AT 124
#define SIZE_DIGITS 12
#define TYPE_AT 156
#define MAGIC_AT 257
#define MAGIC "ustar"
#define PAX_HEADER 'x'
/* A tokenizer's files come before the model's. */
#define NEMO_MEMBERS_SEEN 16

static int read_size(const uint8_t *field, uint64_t *size)
{
    *size = 0;
    bool binary = field[0] == 0x80; /* GNU's form for 8 GiB or more */
    for (size_t i = binary; i < SIZE_DIGITS && *size < LIMIT_FILE_BYTES; i++) {
        if (binary)
            *size = *size << 8 | field[i];
        else if (field[i] >= '0' && field[i] <= '7')
            *size = *size * 8 + (field[i] - '0');
        else if (field[i] && field[i] != ' ')
            return -EBADMSG;
    }
    return *size < LIMIT_FILE_BYTES ? 0 : -EBADMSG;
}

/* POSIX gives a size of 8 GiB or more in a record of the header before. */
static int read_pax_size(struct span records, uint64_t *size)
{
    char text[TAR_BLOCK * 2] = {0};
    TRY(span_read(records, records.start, text, MIN(records.end - records.start, sizeof text - 1)));
    for (const char *line = text; *line; line += strcspn(line, "\n"), line += *line != '\0') {
        const char *key = line + strspn(line, "0123456789");
        if (str_starts(key, " size="))
            *size = strtoull(key + strlen(" size="), NULL, 10);
    }
    return *size < LIMIT_FILE_BYTES ? 0 : -EBADMSG;
}

static uint64_t padded(uint64_t size)
{
    return (size + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK;
}

/* Returns the member's type, or 0 at a block of zeros. */
static int read_header(struct span rest, struct tar_member *member)
{
    uint8_t header[TAR_BLOCK];
    TRY(span_read(rest, rest.start, header, sizeof header));
    if (!header[0] && memcmp(header, header + 1, sizeof header - 1) == 0)
        return 0;
    int type = header[TYPE_AT] ? header[TYPE_AT] : '0';
    /* GNU's sparse files have more headers than one. */
    if (memcmp(header + MAGIC_AT, MAGIC, strlen(MAGIC)) != 0 || type == 'S')
        return -EBADMSG;
    *member = (struct tar_member){0};
    memcpy(member->name, header, sizeof member->name - 1);
    bool has_data = type < '1' || type > '6';
    TRY(has_data ? read_size(header + SIZE_AT, &member->size) : 0);
    return type;
}

int tar_next(struct span *rest, struct tar_member *member)
{
    int type = rest->start == rest->end ? 0 : read_header(*rest, member);
    if (type == PAX_HEADER) {
        uint64_t start = rest->start + TAR_BLOCK, size = 0;
        struct span records = {rest->source, start, start + member->size};
        rest->start = start + padded(member->size);
        type = read_header(*rest, member);
        TRY(type > 0 ? read_pax_size(records, &size) : 0);
        member->size = size ? size : member->size;
    }
    if (type <= 0)
        return type;
    rest->start += TAR_BLOCK + padded(member->size);
    return 1;
}

bool tar_is_nemo(struct span file)
{
    struct tar_member member;
    for (int seen = 0; seen < NEMO_MEMBERS_SEEN && tar_next(&file, &member) > 0; seen++) {
        const char *name = member.name + (str_starts(member.name, "./") ? 2 : 0);
        if (str_equal(name, "model_config.yaml") || str_equal(name, "model_weights.ckpt"))
            return true;
        /* NeMo packs a folder as ".". */
        if (member.name[0] != '.')
            return false;
    }
    return false;
}

const char *tar_recognise(const struct file_head *head)
{
    if (memcmp(head->bytes + MAGIC_AT, MAGIC, strlen(MAGIC) + 1) != 0 &&
        memcmp(head->bytes + MAGIC_AT, MAGIC "  ", strlen(MAGIC) + 3) != 0)
        return NULL;
    bool may_be_nemo = head->bytes[0] == '.' || str_starts((const char *)head->bytes, "model_");
    return may_be_nemo && tar_is_nemo(head->file) ? "nemo" : "tar";
}

int tar_check(const struct file_head *head, struct check *check)
{
    struct span rest = head->file;
    struct tar_member member;
    int more;
    for (uint64_t seen = 0; (more = tar_next(&rest, &member)) > 0; seen++)
        if (seen == LIMIT_ZIP_MEMBERS)
            return -E2BIG;
    if (more < 0)
        return more == -ENODATA ? check_incomplete(check, "one of its members is cut short") : more;
    if (rest.end - rest.start >= 2 * (uint64_t)TAR_BLOCK)
        return check_has_last_part(check);
    /* Python leaves the marker out after an exception, but so does a program that never closes its
     * archive, and that one can be read. */
    return str_equal(check->format, "nemo") ? check_incomplete(check, "its end marker is missing")
                                            : check_lacks_last_part(check);
}
