#include "formats/torch/legacy.h"

#include "formats/pickle/pickle.h"
#include "formats/pickle/tensor_names.h"
#include "formats/torch/legacy_layout.h"

const char *torch_legacy_recognise(const struct file_head *head)
{
    static const char magic[] = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
    size_t at = head->bytes[2] == 0x95 ? 11 : 2; /* protocols 4 and 5 start with a frame */
    bool found = pickle_recognise(head) && memcmp(head->bytes + at, magic, strlen(magic)) == 0;
    return found ? "torch-legacy" : NULL;
}

int torch_legacy_check(const struct file_head *head, struct check *check)
{
    struct span object = {0};
    int result = torch_legacy_walk(head->file, &object, NULL);
    if (result != -ENODATA)
        return result;
    return check_incomplete(check, object.source ? "it ends before its last tensor does"
                                                 : "it ends before the saved object does");
}

int torch_legacy_list(struct span file, struct listing *listing)
{
    AUTO_VEC placed_storages placed = {0};
    struct span object = {0};
    int result = torch_legacy_walk(file, &object, &placed);
    if (result < 0 && !(object.source && error_is_finding(result)))
        return result;
    return pickle_list_object(&object, "", &placed, listing);
}
