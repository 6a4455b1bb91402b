#include "formats/hdf5/address_space.h"

int hdf5_step(struct hdf5_space *space)
{
    if (!space->steps_left)
        return -E2BIG;
    space->steps_left--;
    return 0;
}

int hdf5_seek(struct hdf5_space *space, uint64_t address, const char *signature,
              struct cursor *cursor)
{
    cursor_open(cursor, space->span);
    cursor_fail(cursor, hdf5_step(space));
    cursor_skip(cursor, address);
    if (signature && cursor_le(cursor, 4) != load_le((const uint8_t *)signature, 4))
        cursor_fail(cursor, -EBADMSG);
    return cursor->error;
}

uint64_t hdf5_address(const struct hdf5_space *space, struct cursor *cursor)
{
    uint64_t address = cursor_le(cursor, space->address_size);
    return address == UINT64_MAX >> (64 - 8 * space->address_size) ? HDF5_NO_ADDRESS : address;
}
