#include "fusefs/rollback_file.h"

#include "fusefs/own_command.h"
#include "sys/file.h"
#include "sys/locked.h"

#include <ctype.h>
#include <sys/mman.h>

#define REF_MAX 1024

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct buf answer;

static int roll_back(const char *dir, const char *ref)
{
    AUTO_CLOSE int output = sys_result(memfd_create("answer", MFD_CLOEXEC));
    TRY(output);
    const char *words[] = {"rollback", "--", ref, NULL};
    int status = own_command_run(dir, words, (int[]){-1, output, output});
    if (status < 0)
        buf_printf(&answer, "ckptsafe: cannot run ckptsafe: %s\n", strerror(-status));
    else
        file_load_fd(output, 0, MIB, &answer);
    return status == 0 ? 0 : status == 2 ? -EINVAL : -EIO;
}

int rollback_file_write(const char *dir, const char *text, size_t length)
{
    while (length && isspace((unsigned char)text[length - 1]))
        length--;
    if (!length) /* the newline of a print(), in a write of its own */
        return 0;
    LOCKED(&lock);
    buf_free(&answer);
    if (length > REF_MAX || memchr(text, '\0', length) || memchr(text, '\n', length)) {
        buf_puts(&answer, "ckptsafe: write one REF, such as epoch=10\n");
        return -EINVAL;
    }
    AUTO_FREE char *ref = strndup(text, length);
    return ref ? roll_back(dir, ref) : -ENOMEM;
}

int rollback_file_read(struct buf *text)
{
    LOCKED(&lock);
    buf_puts(text, buf_text(&answer));
    return text->error;
}
