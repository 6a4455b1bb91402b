#include "cli/installed_files.h"

#include "store/problem.h"
#include "sys/path.h"

char *installed_command(void)
{
    static char *own;
    return own ? own : (own = realpath("/proc/self/exe", NULL));
}

char *installed_path(const char *name)
{
    return installed_command() ? path_find_sibling(installed_command(), name) : NULL;
}

int installed_preload_value(struct buf *value, struct buf *why)
{
    AUTO_FREE char *shim = installed_path(SHIM_NAME);
    if (!shim || strpbrk(shim, " :")) {
        if (shim)
            problem_say(why, "LD_PRELOAD cannot name '%s', which has a space or a colon", shim);
        else
            problem_say(why, SHIM_NAME " is not beside this command");
        return problem_hint(why, "`make install PREFIX=DIR` puts both in place");
    }
    const char *present = getenv("LD_PRELOAD");
    AUTO_FREE char *others = strdup(present ? present : "");
    /* The others stay first: a sanitizer's runtime must be. */
    for (char *rest = others, *other; (other = strsep(&rest, " :"));)
        if (*other && !str_equal(path_base(other), SHIM_NAME))
            buf_printf(value, "%s:", other);
    buf_puts(value, shim);
    return value->error || !others ? problem_with(why, -ENOMEM, "cannot set LD_PRELOAD") : 0;
}
