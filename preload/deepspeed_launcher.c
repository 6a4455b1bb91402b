#include "preload/deepspeed_launcher.h"

#include "preload/guard.h"
#include "store/settings.h"
#include "store/word_lists.h"
#include "sys/file.h"
#include "sys/path.h"

#include <sys/syscall.h>

#define PRELOAD "LD_PRELOAD"

static bool is_launcher(char *const argv[])
{
    if (!argv || !*argv || !str_starts(path_base(*argv), "python"))
        return false;
    while (*++argv && **argv == '-')
        argv += argv[1] && (str_equal(*argv, "-W") || str_equal(*argv, "-X"));
    const char *name = *argv ? path_base(*argv) : "";
    return word_among("deepspeed ds deepspeed.pt deepspeed.launcher.runner", name, strlen(name));
}

/* The launcher puts a value into a shell's command with nothing but double quotes around it. */
static void add_variable(struct buf *lines, const char *name, const char *value)
{
    if (value && strpbrk(value, "\"\\$`\r\n"))
        notice(NOTICE_WARNING, "DeepSpeed cannot pass %s='%s' on: set it on each node", name,
               value);
    else if (value && *value)
        buf_printf(lines, "%s=%s\n", name, value);
}

/* A later line wins, so the user's do. Their preloads get the shim as well. */
static int add_users_file(struct buf *lines, const char *folder, const char *name, const char *shim)
{
    AUTO_BUF struct buf text = {0};
    AUTO_FREE char *path = *name == '/' ? strdup(name) : path_join(folder, name);
    struct stat status;
    if (path && (stat(path, &status) < 0 || !S_ISREG(status.st_mode)))
        return 0;
    AUTO_CLOSE int fd = path ? file_open_at(AT_FDCWD, path, O_RDONLY, 0) : -ENOMEM;
    TRY(fd);
    TRY(file_load_fd(fd, 0, 16 * MIB, &text));
    for (char *rest = text.data, *line; rest && *rest && (line = strsep(&rest, "\n"));) {
        const char *key = line + strspn(line, " \t");
        bool lacks_shim = shim && str_starts(key, PRELOAD) &&
                          strchr("= \t", key[strlen(PRELOAD)]) && !strstr(line, path_base(shim));
        size_t length = strlen(line);
        while (lacks_shim && strchr(" \t\r", line[length - 1]))
            length--;
        buf_add(lines, line, length);
        buf_printf(lines, "%s%s\n", lacks_shim ? ":" : "", lacks_shim ? shim : "");
    }
    return 0;
}

static int make_lines(struct buf *lines)
{
    const char *name = getenv("DS_ENV_FILE"), *home = getenv("HOME"), *shim = NULL;
    const char *present = getenv(PRELOAD);
    AUTO_FREE char *preloads = strdup(present ? present : "");
    AUTO_BUF struct buf joined = {0};
    /* A space would get quotes, which MPI's launchers take for a part of the value. */
    for (char *rest = preloads, *item; (item = strsep(&rest, " :"));) {
        shim = strstr(path_base(item), "libckptsafe") ? item : shim;
        buf_printf(&joined, "%s%s", joined.length && *item ? ":" : "", item);
    }
    add_variable(lines, PRELOAD, joined.data);
    add_variable(lines, REPORT_VARIABLE, getenv(REPORT_VARIABLE));
    for (const struct setting *setting = SETTINGS; setting->variable; setting++)
        add_variable(lines, setting->variable, getenv(setting->variable));
    name = name ? name : ".deepspeed_env";
    if (home && *name != '/')
        TRY(add_users_file(lines, home, name, shim));
    TRY(add_users_file(lines, ".", name, shim));
    return preloads && !joined.error ? lines->error : -ENOMEM;
}

/* Returns a descriptor that must stay open. The path has our pid, so that it also serves the
 * launcher's children. */
static int replace_file(void)
{
    AUTO_BUF struct buf lines = {0};
    AUTO_FREE char *self = NULL;
    TRY(make_lines(&lines));
    TRY(path_read_link(AT_FDCWD, "/proc/self", &self));
    AUTO_CLOSE int fd = sys_result((int)syscall(SYS_memfd_create, "deepspeed_env", 0));
    TRY(fd);
    TRY(file_write_all(fd, lines.data, lines.length));
    AUTO_FREE char *path = str_format("/proc/%s/fd/%d", self, fd);
    TRY(path ? sys_result(access(path, R_OK)) : -ENOMEM);
    TRY(sys_result(setenv("DS_ENV_FILE", path, 1)));
    return TAKE(fd, -1);
}

void deepspeed_launcher_prepare(char *const argv[])
{
    if (!is_launcher(argv))
        return;
    GUARD(guard);
    int result = guard.entered ? replace_file() : 0;
    if (result < 0)
        notice(NOTICE_WARNING,
               "DeepSpeed's other nodes are not protected (%s): put " PRELOAD
               "=PATH/libckptsafe.so and your CKPTSAFE_ settings into .deepspeed_env",
               strerror(-result));
}
