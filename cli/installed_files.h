/* The product's other files, which lie beside this command or where `make install` puts them. */
#pragma once

#include "sys/containers/buf.h"

#define SHIM_NAME "libckptsafe.so"
#define MOUNT_NAME "ckptsafe-mount"

/* The path of one of them, as a new string, or NULL. */
char *installed_path(const char *name);
/* This command's own, which is not to be freed; or NULL. */
char *installed_command(void);
/* Appends to `value` what LD_PRELOAD is to be: the shim, added to what is there. */
int installed_preload_value(struct buf *value, struct buf *why);
