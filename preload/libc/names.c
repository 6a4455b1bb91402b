/* The calls that make, move or remove a name. */
#include "preload/guard.h"
#include "preload/libc/wrapper.h"
#include "preload/name_handler.h"
#include "preload/room_handler.h"
#include "preload/spool/lost_changes.h"
#include "preload/spool/spool_lookups.h"
#include "preload/spool/spool_names.h"
#include "preload/spool/spool_renames.h"
#include "preload/spool/spool_waits.h"

#include <fcntl.h>

/* The arguments of the program's call, in its most general form. */
struct arguments {
    struct at from, to;
    unsigned flags;
};

#define CALL(function, ...) ((struct program_call){function, &(struct arguments){__VA_ARGS__}})
#define HERE(path) ((struct at){AT_FDCWD, path})

static int make_unlink(void *context);
static int make_mkdir(void *context);
static int make_symlink(void *context);
static int make_link(void *context);
static int make_rename(void *context);

#define OFFER_TO_SPOOL(name, call)                                  \
    ({                                                              \
        int offered = NOT_OURS;                                     \
        if (spool_is_set()) {                                       \
            spool_lookup_end();                                     \
            GUARD(guard);                                           \
            offered = guard.entered ? call : offered;               \
        }                                                           \
        if (offered != NOT_OURS && !has_cleared_way(name, offered)) \
            return wrapper_result(offered);                         \
    })

static bool has_cleared_way(struct at name, int error)
{
    AUTO_STRINGS strings paths = {0};
    if ((error != -EEXIST && error != -ENOTEMPTY) || !spool_is_set() ||
        !lost_changes_in_the_way(name, error, &paths))
        return false;
    VEC_EACH (path, &paths)
        if (name_handler_unlink(HERE(*path), CALL(make_unlink, .to = HERE(*path))) == -EISDIR)
            name_handler_rmdir(HERE(*path), CALL(make_unlink, .to = HERE(*path), AT_REMOVEDIR));
    return true;
}

/* libc leaves errno alone when a call works, so we do too. */
#define HANDLE(handler, made, ...)                                                          \
    ({                                                                                      \
        int saved = errno;                                                                  \
        struct program_call own = made;                                                     \
        struct at to_name = ((struct arguments *)own.context)->to;                          \
        struct room_tries tries = {0};                                                      \
        int result;                                                                         \
        do                                                                                  \
            result = guard_may_enter() ? handler(__VA_ARGS__, own) : own.make(own.context); \
        while (error_is_no_room(result)                                                     \
                   ? room_handler_retry_name(&tries, result, to_name.dir, to_name.path)     \
                   : has_cleared_way(to_name, result));                                     \
        errno = saved;                                                                      \
        wrapper_result(result);                                                             \
    })

WRAP(int, unlinkat, (int dir, const char *path, int flags))
{
    struct at name = {dir, path};
    OFFER_TO_SPOOL(name, (flags & AT_REMOVEDIR ? spool_names_rmdir : spool_names_unlink)(name));
    return HANDLE((flags & AT_REMOVEDIR ? name_handler_rmdir : name_handler_unlink),
                  CALL(make_unlink, .to = name, flags), name);
}

ALIAS(int, unlink, (const char *path), wrap_unlinkat(AT_FDCWD, path, 0));
ALIAS(int, rmdir, (const char *path), wrap_unlinkat(AT_FDCWD, path, AT_REMOVEDIR));

WRAP(int, remove, (const char *path))
{
    int result = wrap_unlink(path);
    return result < 0 && errno == EISDIR ? wrap_rmdir(path) : result;
}

WRAP(int, mkdirat, (int dir, const char *path, mode_t mode))
{
    struct at name = {dir, path};
    OFFER_TO_SPOOL(name, spool_names_mkdir(name));
    return HANDLE(name_handler_mkdir, CALL(make_mkdir, .to = name, mode), name);
}

ALIAS(int, mkdir, (const char *path, mode_t mode), wrap_mkdirat(AT_FDCWD, path, mode));

WRAP(int, symlinkat, (const char *target, int dir, const char *path))
{
    struct at name = {dir, path};
    OFFER_TO_SPOOL(name, spool_names_symlink(target, name));
    return HANDLE(name_handler_symlink, CALL(make_symlink, HERE(target), name, 0), target, name);
}

ALIAS(int, symlink, (const char *target, const char *path), wrap_symlinkat(target, AT_FDCWD, path));

WRAP(int, linkat, (int from_dir, const char *from_path, int to_dir, const char *to_path, int flags))
{
    struct at from = {from_dir, from_path}, to = {to_dir, to_path};
    OFFER_TO_SPOOL(to, spool_names_link(from, to));
    return HANDLE(name_handler_link, CALL(make_link, from, to, flags), from, to);
}

ALIAS(int, link, (const char *from, const char *to), wrap_linkat(AT_FDCWD, from, AT_FDCWD, to, 0));

static int rename_name(struct at from, struct at to, unsigned flags)
{
    OFFER_TO_SPOOL(to, spool_renames_rename(from, to, flags));
    return HANDLE(name_handler_rename, CALL(make_rename, from, to, flags), from, to, flags);
}

WRAP(int, renameat2,
     (int from_dir, const char *from_path, int to_dir, const char *to_path, unsigned flags))
{
    struct at from = {from_dir, from_path}, to = {to_dir, to_path};
    int result = rename_name(from, to, flags);
    if (spool_is_set() && (result == 0 || errno == ENOENT))
        lost_changes_follow_rename(from, to, result == 0);
    return result;
}

ALIAS(int, renameat, (int from_dir, const char *from, int to_dir, const char *to),
      wrap_renameat2(from_dir, from, to_dir, to, 0));
ALIAS(int, rename, (const char *from, const char *to),
      wrap_renameat2(AT_FDCWD, from, AT_FDCWD, to, 0));

static int make_unlink(void *context)
{
    const struct arguments *call = context;
    return sys_result(NEXT(unlinkat)(call->to.dir, call->to.path, (int)call->flags));
}

static int make_mkdir(void *context)
{
    const struct arguments *call = context;
    return sys_result(NEXT(mkdirat)(call->to.dir, call->to.path, call->flags));
}

static int make_symlink(void *context)
{
    const struct arguments *call = context;
    return sys_result(NEXT(symlinkat)(call->from.path, call->to.dir, call->to.path));
}

static int make_link(void *context)
{
    const struct arguments *call = context;
    return sys_result(NEXT(linkat)(call->from.dir, call->from.path, call->to.dir, call->to.path,
                                   (int)call->flags));
}

static int make_rename(void *context)
{
    const struct arguments *call = context;
    if (!call->flags)
        return sys_result(
            NEXT(renameat)(call->from.dir, call->from.path, call->to.dir, call->to.path));
    return sys_result(
        NEXT(renameat2)(call->from.dir, call->from.path, call->to.dir, call->to.path, call->flags));
}
