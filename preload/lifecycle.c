#include "preload/lifecycle.h"

#include "preload/close_handler.h"
#include "preload/copy_handler.h"
#include "preload/deepspeed_launcher.h"
#include "preload/folder_cache.h"
#include "preload/libc/allocator.h"
#include "preload/open_handler.h"
#include "preload/sidecars.h"
#include "preload/spool/lost_changes.h"
#include "preload/spool/lost_spool.h"
#include "preload/spool/spool_listings.h"
#include "preload/spool/spool_waits.h"
#include "preload/subcommands.h"
#include "save/completeness.h"
#include "save/discovery.h"
#include "save/first_saves.h"
#include "save/rejection.h"
#include "save/room/room_requests.h"
#include "spool/drainer.h"
#include "spool/owners.h"
#include "store/carried_history.h"
#include "store/log/writer_log.h"
#include "store/settings.h"

#include <sys/syscall.h>
#include <sys/uio.h>

/* ckptsafe's own programs define this. */
extern const char ckptsafe_unprotected __attribute__((weak, visibility("default")));

static void print_notice(enum notice_level level, const char *line)
{
    (void)level;
    struct iovec parts[] = {{"ckptsafe: ", 10}, {(char *)line, strlen(line)}, {"\n", 1}};
    /* A program that has closed its stderr may have a checkpoint under that number. */
    if (!file_table_follows_writes(STDERR_FILENO))
        syscall(SYS_writev, STDERR_FILENO, parts, COUNT_OF(parts));
}

static void end_process(int status, bool flush)
{
    GUARD(guard);
    if (!guard.entered)
        return;
    if (!flush)
        allocator_begin_exit();
    close_handler_at_exit(flush);
    rejection_report_deferred();
    if (flush)
        subcommands_at_exit();
    if (!(status & 0xff))
        rejection_offer_piece();
    writer_log_at_exit(status & 0xff);
    if (spool_is_set())
        spool_waits_at_exit(status & 0xff);
}

/* Registered before main() starts, so it runs after every other handler and destructor. */
static void at_exit(int status, void *unused)
{
    (void)unused;
    end_process(status, true);
}

void lifecycle_before_quick_exit(int status)
{
    end_process(status, false);
}

void lifecycle_before_exec(void)
{
    open_file_note_child(); /* in the child of a vfork, this tells the parent */
    GUARD(guard);
    if (guard.entered) {
        close_handler_at_exec();
        writer_log_at_exit(0);
    }
}

static void in_fork_child(void)
{
    guard_start();
    bool inside = TAKE(guard_inside, true);
    file_table_after_fork();
    writer_log_after_fork();
    subcommands_after_fork();
    folder_cache_forget();
    sidecars_after_fork();
    discovery_after_fork();
    first_saves_after_fork();
    carried_after_fork();
    if (spool_is_set()) {
        spool_after_fork();
        owner_after_fork();
        lost_spool_after_fork();
        lost_changes_after_fork();
        spool_listings_after_fork();
    }
    guard_inside = inside;
}

/* glibc gives a constructor the arguments of main(). */
__attribute__((constructor)) static void start_shim(int argc, char **argv)
{
    (void)argc;
    int saved = errno;
    wrapper_find_libc();
    if (&ckptsafe_unprotected)
        return;
    settings_load();
    notice_listen(print_notice, settings()->log);
    first_saves_begin();
    writer_log_listen(subcommands_after_save);
    writer_log_listen_for_room(room_retry_record);
    room_requests_listen(subcommands_ask_for_room);
    completeness_listen(subcommands_check_compressed);
    copy_handler_start();
    if (spool_is_set()) {
        disk_remember_all_shared();
        drainer_listen(subcommands_program);
        spool_waits_at_start();
    }
    pthread_atfork(open_file_note_child, NULL, in_fork_child);
    on_exit(at_exit, NULL);
    guard_start();
    open_handler_follow_stdout();
    deepspeed_launcher_prepare(argv);
    errno = saved;
}
