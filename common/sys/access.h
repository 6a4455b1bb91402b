/* Who may use a file: enough to give a copy the same readers as its original, and no more. */
#pragma once

#include "sys/base.h"

#include <sys/stat.h>

/* Room for 63 ACL entries. A file with more is treated as its owner's alone. */
#define ACCESS_ACL_MAX 512

struct access {
    uid_t uid;
    gid_t gid;
    mode_t mode; /* permission bits only */
    size_t acl_length;
    uint8_t acl[ACCESS_ACL_MAX];
};

int access_of(int fd, struct access *access);
int access_at(const char *path, struct access *access);
/* The mode to make a file with that is to get this access: if nobody is kept from reading, the
 * readers' part of the final one, which saves a change. */
mode_t access_first_mode(const struct access *access);
/* Gives `fd` this owner (if we may), group, ACL and mode. Where the group or the ACL cannot be set,
 * it narrows the mode instead. An error means that the filesystem refused the mode. */
int access_apply(int fd, const struct access *access);
/* Whether the two let the same people read. */
bool access_same_readers(const struct access *a, const struct access *b);

/* Gives `fd` the labels that people and tools have put on the file `old`, as writing over it would
 * leave them. */
void file_copy_labels(const char *old, int fd);
