#include "store/log/run_trail.h"

#include "store/log/launcher.h"
#include "store/log/writer_id.h"
#include "store/settings.h"
#include "sys/file.h"

#include <stdio.h>

#define WORD_WRITER "writer="
#define WORD_BAD_READ "bad="
#define WORD_SPANS_NODES "nodes"

static void append(const char *dir, const char *word, const char *more)
{
    const char *path = secure_getenv(REPORT_VARIABLE);
    AUTO_CLOSE int fd =
        path ? file_open_at(AT_FDCWD, path, O_WRONLY | O_APPEND | O_NOFOLLOW, 0) : -1;
    AUTO_BUF struct buf text = {0};
    if (fd < 0)
        return;
    buf_printf(&text, "%s%c%s%c%s%c", dir, 0, word, 0, more, 0);
    if (!text.error)
        file_write_all(fd, text.data, text.length);
}

/* A process has another id in each store, and they differ only in their last part. */
static struct writer_id process_part(const char *writer)
{
    struct writer_id part;
    const char *last = strrchr(writer, '-');
    snprintf(part.text, sizeof part.text, "%.*s", last ? (int)(last - writer) : 0, writer);
    return part;
}

void run_trail_note_save(const char *dir)
{
    char word[96];
    if (!getenv(REPORT_VARIABLE))
        return;
    snprintf(word, sizeof word, WORD_WRITER "%s", process_part(writer_id_new().text).text);
    append(dir, word, launcher_may_span_nodes() ? WORD_SPANS_NODES : "");
}

void run_trail_note_bad_read(const char *dir, uint32_t version)
{
    char word[32];
    snprintf(word, sizeof word, WORD_BAD_READ "%u", version);
    append(dir, word, "");
}

int run_trail_begin(struct run_trail *trail)
{
    const char *temp = getenv("TMPDIR");
    AUTO_FREE char *path =
        str_format("%s/.ckptsafe-run-XXXXXX", temp && *temp == '/' ? temp : "/tmp");
    AUTO_CLOSE int fd = path ? sys_result(mkostemp(path, O_CLOEXEC)) : -ENOMEM;
    TRY(fd);
    trail->path = TAKE(path, NULL);
    return sys_result(setenv(REPORT_VARIABLE, trail->path, 1));
}

void run_trail_end(struct run_trail *trail)
{
    run_trail_read(trail);
    if (trail->path)
        unlink(trail->path);
}

void run_trail_free(struct run_trail *trail)
{
    free(trail->path);
    VEC_FREE(&trail->directories);
    map_free(&trail->writers);
    arena_free(&trail->arena);
}

static struct trail_directory *directory_at(struct run_trail *trail, const char *path)
{
    VEC_EACH (directory, &trail->directories)
        if (str_equal(directory->path, path))
            return directory;
    struct trail_directory fresh = {.path = arena_text(&trail->arena, path)};
    return !fresh.path || VEC_PUSH(&trail->directories, fresh) < 0 ? NULL
                                                                   : VEC_LAST(&trail->directories);
}

static void take_word(struct run_trail *trail, struct trail_directory *directory, const char *word)
{
    trail->spans_nodes |= str_equal(word, WORD_SPANS_NODES);
    if (str_starts(word, WORD_BAD_READ))
        directory->bad_read = strtoul(word + strlen(WORD_BAD_READ), NULL, 10);
    if (!str_starts(word, WORD_WRITER))
        return;
    char *writer = arena_text(&trail->arena, word + strlen(WORD_WRITER));
    directory->saved = true;
    if (writer)
        map_put(&trail->writers, writer, writer);
}

void run_trail_read(struct run_trail *trail)
{
    AUTO_BUF struct buf text = {0};
    AUTO_CLOSE int fd = trail->path ? file_open_regular(AT_FDCWD, trail->path, NULL) : -1;
    if (fd < 0 || file_load_fd(fd, trail->offset, 256 * MIB, &text) < 0)
        return;
    const char *word = buf_text(&text), *end = word + text.length;
    for (struct trail_directory *directory = NULL; word + strlen(word) < end;
         word += strlen(word) + 1)
        if (*word == '/')
            directory = directory_at(trail, word);
        else if (directory)
            take_word(trail, directory, word);
    trail->offset += word - buf_text(&text);
}

bool run_trail_has_writer(const struct run_trail *trail, const char *writer)
{
    return writer && map_get(&trail->writers, process_part(writer).text);
}
