/* realpath(), which looks at files by ways that reach no wrapper. */
#include "preload/file_table.h"
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/lookup_handler.h"
#include "preload/spool/spool_lookups.h"
#include "sys/path.h"

#include <fcntl.h>
#include <limits.h>

static char *resolve(const char *path, char *buffer)
{
    return NEXT_SINCE(__typeof__(&resolve), "realpath", "GLIBC_2.3")(path, buffer);
}

/* The shim's own calls must leave libc's allocator alone: see allocator.h. */
static char *resolve_for_shim(const char *path)
{
    AUTO_FREE char *buffer = malloc(PATH_MAX);
    return buffer && resolve(path, buffer) ? TAKE(buffer, NULL) : NULL;
}

static char *replace_result(char *resolved, bool in_buffer, const char *real)
{
    char *result = strlen(real) >= PATH_MAX ? NULL
                   : in_buffer              ? resolved
                                            : malloc(strlen(real) + 1);
    if (!result)
        return resolved;
    if (!in_buffer)
        free(resolved);
    return memcpy(result, real, strlen(real) + 1);
}

/* Puts the name that the program knows in a staged file's stead. */
static char *under_real_name(char *resolved, bool in_buffer)
{
    if (!resolved || !file_table_has_staged() || !name_is_ours(path_base(resolved)))
        return resolved;
    QUICK_GUARD(guard);
    AUTO_FREE char *real = guard.entered ? file_table_path_of_staged(path_base(resolved)) : NULL;
    return real ? replace_result(resolved, in_buffer, real) : resolved;
}

WRAP(char *, realpath, (const char *path, char *buffer))
{
    if (guard_inside && !buffer)
        return resolve_for_shim(path);
    AUTO_FOUND char *staged = lookup_handler_path(AT_FDCWD, path, LOOKUP_FOLLOW);
    char *resolved = resolve(staged ? staged : path, buffer);
    if (resolved && staged && spool_lookup_real_path())
        return replace_result(resolved, buffer, spool_lookup_real_path());
    return under_real_name(resolved, buffer);
}

ALIAS(char *, canonicalize_file_name, (const char *path), wrap_realpath(path, NULL));

/* libc's own ends a program whose buffer is too small. */
WRAP(char *, __realpath_chk, (const char *path, char *buffer, size_t size))
{
    return size < PATH_MAX ? NEXT(__realpath_chk)(path, buffer, size) : wrap_realpath(path, buffer);
}
