#include "formats/darknet.h"

const char *darknet_recognise(const struct file_head *head)
{
    const uint8_t *bytes = head->bytes;
    uint64_t revision = load_le(bytes + 8, 4), images = load_le(bytes + 12, 8);
    bool has_header = load_le(bytes, 4) == 0 && load_le(bytes + 4, 4) == 2 &&
                      (revision == 0 || revision == 5) && !(images >> 32);
    /* An array of small integers may start the same way, but does not go on with a float. */
    return has_header && load_le(bytes + 20, 4) >> 24 ? "darknet" : NULL;
}
