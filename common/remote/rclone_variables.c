#include "remote/rclone_variables.h"

#include "store/word_lists.h"
#include "sys/command.h"
#include "sys/file.h"
#include "sys/notice.h"

#include <sys/mman.h>

#define PREFIX "RCLONE_"

/* Each stands also for the flags that begin with it: bwlimit for bwlimit-file. */
static const char FLAGS_KEPT[] =
    "config ask_password password_command plugin_path cache_dir temp_dir kv_lock_time "
    "bind dscp bwlimit tpslimit max_connections http_proxy header user_agent use_cookies disable "
    "no_gzip_encoding ca_cert client no_check_certificate "
    "timeout contimeout expect_continue_timeout retries low_level_retries "
    "transfers checkers fast_list use_server_modtime buffer_size max_buffer_memory use_mmap";

/* Whether the variable's name begins with one of `words`, up to an underscore or its end. */
static bool begins_with_one(const char *variable, const char *words)
{
    const char *name = variable + strlen(PREFIX);
    for (size_t length = 1; length <= strcspn(name, "="); length++)
        if (strchr("_=", name[length]) && word_among(words, name, length))
            return true;
    return false;
}

static int gather(rclone_variables *variables, const char *backends, bool *all)
{
    variables->count = 0;
    *all = true;
    for (char **variable = environ; *variable; variable++) {
        bool kept = !str_starts(*variable, PREFIX) || begins_with_one(*variable, FLAGS_KEPT) ||
                    (backends && begins_with_one(*variable, backends));
        if (kept)
            TRY(VEC_PUSH(variables, *variable));
        else if (backends)
            notice(NOTICE_DEBUG, "rclone runs without %.*s", (int)strcspn(*variable, "="),
                   *variable);
        *all &= kept;
    }
    return VEC_PUSH(variables, NULL);
}

/* Each backend has an indented line, which begins with the prefix of its options. */
static int list_backends(char *const variables[], struct buf *backends)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int output = sys_result(memfd_create("rclone", MFD_CLOEXEC));
    TRY(output);
    TRY(command_run_with(variables, (const char *[]){"rclone", "help", "backends", NULL},
                         (int[]){-1, output, output}));
    TRY(file_load_fd(output, 0, MIB, &text));
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *word = line + strspn(line, " ");
        if (word > line)
            buf_printf(backends, "%s%.*s", backends->length ? " " : "", (int)strcspn(word, " "),
                       word);
    }
    /* Without a backend's options, a transfer could go to another server than was meant. */
    return backends->length ? backends->error : -EPROTO;
}

int rclone_variables_choose(rclone_variables *variables)
{
    AUTO_BUF struct buf backends = {0};
    bool all;
    TRY(gather(variables, NULL, &all));
    if (all)
        return 0;
    TRY(list_backends(variables->items, &backends));
    return gather(variables, backends.data, &all);
}
