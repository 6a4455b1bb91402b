#include "formats/hdf5/hdf5_listing.h"

#include "formats/hdf5.h"
#include "formats/hdf5/arrays.h"
#include "formats/hdf5/links.h"
#include "formats/tensors/elements.h"

#include <stdio.h>

struct walk {
    struct hdf5_space space;
    struct listing *listing;
    char name[LIMIT_NAME_BYTES];
    uint64_t open_groups[LIMIT_HDF5_DEPTH];
    unsigned depth;
    size_t open_links; /* of all those groups */
};

/* Returns the length to cut it back to. */
static size_t extend_name(struct walk *walk, const char *part)
{
    size_t length = strlen(walk->name);
    snprintf(walk->name + length, sizeof walk->name - length, "%s%s", length ? "." : "", part);
    return length;
}

static int add_attribute(struct walk *walk, struct span body)
{
    struct hdf5_attribute attribute;
    double value;
    TRY(hdf5_attribute_read(&walk->space, body, &attribute));
    if (tensor_elements(&attribute.tensor) != 1)
        return 0;
    TRY(elements_first_value(body.source, &attribute.tensor, &value));
    size_t length = extend_name(walk, attribute.name);
    int result = listing_add_scalar(walk->listing, walk->name, value);
    walk->name[length] = '\0';
    return result;
}

/* Gives the links of a group, and lists anything else. */
static int read_object(struct walk *walk, uint64_t address, hdf5_links *links)
{
    AUTO_VEC hdf5_messages messages = {0};
    TRY(hdf5_messages_read(&walk->space, address, &messages));
    bool is_dataset = false;
    VEC_EACH (message, &messages) {
        is_dataset |= message->type == HDF5_LAYOUT;
        if (message->type == HDF5_ATTRIBUTE)
            TRY(hdf5_go_on_after(add_attribute(walk, message->body)));
    }
    if (!is_dataset)
        return hdf5_links_read(&walk->space, &messages, links);
    struct tensor tensor;
    TRY(hdf5_dataset_read(&walk->space, &messages, &tensor));
    return listing_add_tensor(walk->listing, walk->name, &tensor);
}

static int visit_object(struct walk *walk, uint64_t address)
{
    for (unsigned i = 0; i < walk->depth; i++)
        if (walk->open_groups[i] == address)
            return 0;
    CLEANUP(hdf5_links_free) hdf5_links links = {0};
    TRY(hdf5_go_on_after(read_object(walk, address, &links)));
    if (!links.count)
        return 0;
    if (walk->depth == LIMIT_HDF5_DEPTH || (walk->open_links += links.count) > LIMIT_TENSORS)
        return -E2BIG;
    if (walk->depth == 1)
        TRY(listing_add_key(walk->listing, walk->name));
    walk->open_groups[walk->depth++] = address;
    VEC_EACH (link, &links) {
        size_t length = extend_name(walk, link->name);
        TRY(visit_object(walk, link->address));
        walk->name[length] = '\0';
    }
    walk->depth--;
    walk->open_links -= links.count;
    return 0;
}

int hdf5_list(struct span file, struct listing *listing)
{
    struct hdf5_root root;
    TRY(hdf5_find_root(file, &root));
    /* Whatever is counted takes some bytes of the file, unless it is reached twice. */
    uint64_t steps = MIN(file.end - file.start, LIMIT_HDF5_STEPS);
    struct walk walk = {{root.span, root.address_size, root.length_size, steps},
                        .listing = listing};
    return visit_object(&walk, root.address);
}
