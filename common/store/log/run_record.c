#include "store/log/run_record.h"

#include "store/log/git_head.h"
#include "store/log/launcher.h"
#include "store/log/masked_command.h"
#include "store/record.h"
#include "store/settings.h"
#include "sys/clock.h"
#include "sys/file.h"
#include "sys/process.h"

bool run_record_is_rank_zero(void)
{
    return !launcher_rank() || str_equal(launcher_rank(), "0");
}

void run_record_put(struct buf *out)
{
    AUTO_BUF struct buf arguments = {0}, command = {0}, commit = {0};
    AUTO_LAUNCHER struct launcher launcher;
    AUTO_FREE char *cwd = getcwd(NULL, 0);
    char host[256] = "";
    gethostname(host, sizeof host - 1);
    file_load_at(AT_FDCWD, "/proc/self/cmdline", 16 * KIB, &arguments);
    masked_command_put(&command, buf_text(&arguments), arguments.length);
    launcher_read(&launcher);

    record_begin(out, "launch");
    if (!launcher.run.length) {
        struct process root = process_root_with("libckptsafe");
        buf_printf(&launcher.run, "process:%08x%08x:%u:%llu", root.host.boot, root.host.space,
                   root.pid, (unsigned long long)root.start);
        record_put_number(out, "root", root.pid);
        record_put_number(out, "root_start", (int64_t)root.start);
    }
    record_put_text(out, "run", buf_text(&launcher.run));
    record_put_text(out, "rendezvous", launcher.rendezvous.data);
    record_put_text(out, "attempt", launcher.attempt.length ? launcher.attempt.data : NULL);
    record_put_text(out, "node", launcher.node);
    record_put_number(out, "time", clock_wall());
    record_put_number(out, "started", process_start_time());
    record_put_text(out, "host", host);
    record_put_text(out, "rank", launcher.rank);
    record_put_text(out, "ranks", launcher.ranks);
    record_put_text(out, "job", launcher.job);
    record_put_text(out, "command", buf_text(&command));
    record_put_text(out, "cwd", cwd);
    record_put_text(out, "commit", cwd && git_head(cwd, &commit) ? buf_text(&commit) : NULL);
    record_put_text(out, "set", settings()->set);
    limits_put(out, &settings()->limits);
    record_put_text(out, "spool", settings()->spool);
    record_put_number(out, "user", settings()->spool ? geteuid() : 0);
    record_end(out);
}
