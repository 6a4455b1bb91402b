#include "formats/zip/sb3.h"

#define DATA "data"
/* Every release that saves this attribute also writes its version. The earliest do neither. */
#define LATER_ATTRIBUTE "\"_num_timesteps_at_start\""

struct members_seen {
    struct span data;
    bool has_data, has_version, has_weights, has_foreign;
};

static bool is_header_of_weights(struct span file, uint64_t at)
{
    uint8_t header[ZIP_HEADER_SIZE];
    return span_read(file, at, header, sizeof header) == 0 &&
           memcmp(header, ZIP_MEMBER_SIGNATURE, 4) == 0 &&
           span_has(file, at + sizeof header + load_le(header + 26, 2) - 4, ".pth", 4);
}

bool sb3_recognise(const struct file_head *head, uint64_t data)
{
    if (load_le(head->bytes + 26, 2) != strlen(DATA) ||
        memcmp(head->bytes + ZIP_HEADER_SIZE, DATA, strlen(DATA)) != 0)
        return false;
    return memmem(head->bytes, head->length, "\"policy_class\"", strlen("\"policy_class\"")) ||
           is_header_of_weights(head->file, data + load_le(head->bytes + 18, 4));
}

static int note_member(void *context, const struct zip *zip, const struct zip_member *member)
{
    struct members_seen *seen = context;
    if (str_equal(member->name, DATA)) {
        seen->has_data = true;
        int result = zip_is_stored(member) ? zip_member_data(zip, member, &seen->data) : 0;
        return result == -ENODATA ? 0 : result;
    }
    if (str_equal(member->name, "_stable_baselines3_version"))
        seen->has_version = true;
    else if (str_ends(member->name, ".pth"))
        seen->has_weights = true;
    else
        seen->has_foreign = true;
    return 0;
}

int sb3_check(const struct zip *zip, struct check *check)
{
    struct members_seen seen = {0};
    TRY(zip_each(zip, note_member, &seen));
    if (seen.has_version) {
        check->format = "sb3";
        return check_has_last_part(check);
    }
    if (!seen.has_data || seen.has_foreign)
        return 1;
    int later = seen.data.source ? span_find_last(&seen.data, LATER_ATTRIBUTE) : 0;
    TRY(later);
    if (later || seen.has_weights)
        check->format = "sb3";
    if (later)
        return check_incomplete(check, "it lacks the members that are written last");
    check->last_part = LAST_PART_MISSING;
    return 0;
}
