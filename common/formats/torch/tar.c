#include "formats/torch/tar.h"

#include "formats/tar.h"

#define RECORD (20 * TAR_BLOCK) /* Python pads a tar to a multiple of this */
#define MEMBERS_MAX 64

const char *torch_tar_recognise(const struct file_head *head)
{
    static const char first[] = "sys_info", pax[] = "././@PaxHeader";
    bool found = head->length >= sizeof first && memcmp(head->bytes, first, sizeof first) == 0;
    if (memcmp(head->bytes, pax, sizeof pax) == 0)
        found = span_has(head->file, 2 * TAR_BLOCK, first, sizeof first);
    return found ? "torch-tar" : NULL;
}

int torch_tar_check(const struct file_head *head, struct check *check)
{
    struct span rest = head->file;
    struct tar_member member;
    bool has_pickle = false, has_storages = false;
    int more;
    for (int seen = 0; (more = tar_next(&rest, &member)) > 0; seen++) {
        if (seen == MEMBERS_MAX)
            return -E2BIG;
        has_pickle |= str_equal(member.name, "pickle");
        has_storages |= str_equal(member.name, "storages");
    }
    TRY(rest.start == rest.end ? -ENODATA : more);
    if (!has_pickle || !has_storages)
        return check_doubtful(check);
    return (head->file.end - head->file.start) % RECORD ? check_doubtful(check) : 0;
}
