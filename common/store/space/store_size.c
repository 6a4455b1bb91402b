#include "store/space/store_size.h"

#include "store/store.h"

#define DEPTH_MAX 12

struct link {
    uint64_t inode, links, bytes;
};

struct adding {
    struct store_size *size;
    VEC(struct link) links; /* the names of files that have several */
};

static int add_up_tree(struct adding *adding, int parent, const char *name, bool loose, int depth)
{
    struct stat status;
    struct store_size *size = adding->size;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return 0;
    uint64_t bytes = (uint64_t)status.st_blocks * 512;
    bool file = !S_ISDIR(status.st_mode);
    size->loose_bytes += file && loose ? status.st_size : 0;
    if (file && status.st_nlink > 1)
        return VEC_PUSH(&adding->links, (struct link){status.st_ino, status.st_nlink, bytes});
    size->stored += bytes;
    size->files++;
    AUTO_STRINGS strings names = {0};
    bool passing = depth == 1 && str_equal(name, FOLDER_HOSTS); /* heartbeats come and go */
    AUTO_CLOSE int folder = file || passing || depth > DEPTH_MAX ? -1 : dir_open_at(parent, name);
    if (folder >= 0 && dir_list_at(folder, ".", &names) == -ENOMEM)
        return -ENOMEM;
    VEC_EACH (child, &names)
        TRY(add_up_tree(adding, folder, *child, depth == 1 && str_equal(name, FOLDER_LOOSE),
                        depth + 1));
    return 0;
}

static int by_inode(const void *a, const void *b)
{
    return ORDER(((const struct link *)a)->inode, ((const struct link *)b)->inode);
}

/* A file is the store's own if all of its names are here. */
static void add_up_links(struct adding *adding)
{
    const struct link *links = adding->links.items;
    VEC_SORT(&adding->links, by_inode);
    for (size_t first = 0, end = 0; first < adding->links.count; first = end) {
        while (end < adding->links.count && links[end].inode == links[first].inode)
            end++;
        bool own = end - first >= links[first].links;
        *(own ? &adding->size->stored : &adding->size->shared) += links[first].bytes;
        adding->size->files += own;
    }
}

int store_size_measure(int root, const char *name, struct store_size *size)
{
    struct adding adding = {.size = size};
    *size = (struct store_size){0};
    int result = add_up_tree(&adding, root, name, false, 0);
    add_up_links(&adding);
    VEC_FREE(&adding.links);
    return result;
}
