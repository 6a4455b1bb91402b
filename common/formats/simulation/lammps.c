#include "formats/simulation/lammps.h"

#define SIGNATURE_SIZE (sizeof LAMMPS_SIGNATURE - 1)
/* The signature, a 1 that shows the byte order, and the revision. */
#define PREAMBLE_SIZE (SIGNATURE_SIZE + 8)
#define FIELDS_BEFORE_STEP 8

enum { FIELD_VERSION = 0, FIELD_UNITS = 4, FIELD_STEP = 5 };

int lammps_check(const struct file_head *head, struct check *check)
{
    const uint8_t *order = head->bytes + SIGNATURE_SIZE, *revision = order + 4;
    if (head->length < PREAMBLE_SIZE)
        return -ENODATA;
    if (load_le(order, 4) != 1 || !load_le(revision, 4))
        return -EBADMSG;
    int found = span_ends_with(head->file, LAMMPS_SIGNATURE, SIGNATURE_SIZE);
    if (found)
        return MIN(found, 0);
    /* Under such a name, the ranks write their atoms over the end. */
    if (head->name && strstr(head->name, ".mpiio"))
        return -EBADMSG;
    return check_incomplete(check, "its closing signature is missing");
}

int lammps_list(struct span file, struct listing *listing)
{
    struct cursor cursor;
    cursor_open(&cursor, file);
    cursor_skip(&cursor, PREAMBLE_SIZE);
    for (int seen = 0; seen < FIELDS_BEFORE_STEP; seen++) {
        uint64_t field = cursor_le(&cursor, 4);
        int64_t value = (int64_t)cursor_le(&cursor, field == FIELD_STEP ? 8 : 4);
        TRY(cursor.error);
        if (field == FIELD_STEP)
            return listing_add_scalar(listing, "step", (double)value);
        if (field == FIELD_VERSION || field == FIELD_UNITS)
            cursor_skip(&cursor, (uint64_t)value);
    }
    return -EBADMSG;
}
