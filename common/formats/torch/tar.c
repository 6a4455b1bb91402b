#include "formats/torch/tar.h"

#define BLOCK 512
#define RECORD (20 * BLOCK) /* Python pads a tar to a multiple of this */
#define MEMBERS_MAX 64

const char *torch_tar_recognise(const struct file_head *head)
{
    static const char first[] = "sys_info", pax[] = "././@PaxHeader";
    bool found = head->length >= sizeof first && memcmp(head->bytes, first, sizeof first) == 0;
    if (memcmp(head->bytes, pax, sizeof pax) == 0)
        found = span_has(head->file, 2 * BLOCK, first, sizeof first);
    return found ? "torch-tar" : NULL;
}

static int member_size(const char *header, uint64_t *size)
{
    const char *field = header + 124;
    if (memcmp(header + 257, "ustar", 5) != 0 || strspn(field, "01234567") != 11)
        return -EBADMSG;
    *size = 0;
    for (int i = 0; i < 11; i++)
        *size = *size * 8 + (uint64_t)(field[i] - '0');
    return 0;
}

int torch_tar_check(const struct file_head *head, struct check *check)
{
    struct span file = head->file;
    bool has_pickle = false, has_storages = false;
    uint64_t at = file.start, size;
    for (int seen = 0;; seen++) {
        char header[BLOCK + 1] = {0};
        if (seen == MEMBERS_MAX)
            return -E2BIG;
        TRY(span_read(file, at, header, BLOCK));
        if (!header[0])
            break;
        TRY(member_size(header, &size));
        has_pickle |= str_equal(header, "pickle");
        has_storages |= str_equal(header, "storages");
        /* A member of 8 GiB or more has its size in a PAX header, and zero here. */
        if (!size)
            return -EBADMSG;
        at += BLOCK + (size + BLOCK - 1) / BLOCK * BLOCK;
    }
    if (!has_pickle || !has_storages)
        return check_doubtful(check);
    return (file.end - file.start) % RECORD ? check_doubtful(check) : 0;
}
