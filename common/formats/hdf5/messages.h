/* The messages in an object's header, of either version. They are all that describes a group or a
 * data set. */
#pragma once

#include "formats/hdf5/address_space.h"
#include "sys/containers/vec.h"

enum hdf5_message_type {
    HDF5_DATASPACE = 0x01,
    HDF5_LINK_INFO = 0x02,
    HDF5_DATATYPE = 0x03,
    HDF5_FILL_VALUE = 0x05,
    HDF5_LINK = 0x06,
    HDF5_LAYOUT = 0x08,
    HDF5_FILTERS = 0x0b,
    HDF5_ATTRIBUTE = 0x0c,
    HDF5_CONTINUATION = 0x10,
    HDF5_SYMBOL_TABLE = 0x11,
};

struct hdf5_message {
    unsigned type;
    struct span body; /* empty if the message is shared, and so lies elsewhere */
};

typedef VEC(struct hdf5_message) hdf5_messages;

int hdf5_messages_read(struct hdf5_space *space, uint64_t address, hdf5_messages *messages);
/* Opens the cursor on the first of that type, if there is one. */
bool hdf5_message_open(const hdf5_messages *messages, unsigned type, struct cursor *cursor);
