#include "store/log/git_head.h"

#include "sys/file.h"

bool git_is_commit_name(const char *text)
{
    size_t length = strspn(text, "0123456789abcdef");
    return !text[length] && (length == 40 || length == 64);
}

static bool first_line(int dir, const char *name, struct buf *line)
{
    buf_truncate(line, 0);
    if (file_load_at(dir, name, 4 * KIB, line) < 0)
        return false;
    buf_truncate(line, strcspn(line->data, "\r\n"));
    return true;
}

/* In a linked worktree, .git is a file that names the real folder. */
static int open_git_folder(const char *directory)
{
    AUTO_FREE char *path = strdup(directory);
    for (char *slash; path && (slash = strrchr(path, '/')); *slash = '\0') {
        AUTO_BUF struct buf line = {0};
        AUTO_CLOSE int top = file_open_at(AT_FDCWD, path, O_PATH | O_DIRECTORY, 0);
        bool linked = first_line(top, ".git", &line) && str_starts(line.data, "gitdir: ");
        int git = file_open_at(top, linked ? line.data + strlen("gitdir: ") : ".git",
                               O_PATH | O_DIRECTORY, 0);
        if (git >= 0)
            return git;
    }
    return -ENOENT;
}

static void find_packed(int common, const char *reference, struct buf *commit)
{
    AUTO_BUF struct buf text = {0};
    file_load_at(common, "packed-refs", 16 * MIB, &text);
    for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
        const char *space = strchr(line, ' ');
        if (space && str_equal(space + 1, reference))
            buf_add(commit, line, space - line);
    }
}

bool git_head(const char *directory, struct buf *commit)
{
    AUTO_BUF struct buf head = {0}, shared = {0};
    AUTO_CLOSE int git = open_git_folder(directory);
    if (git < 0 || !first_line(git, "HEAD", &head))
        return false;
    if (!str_starts(head.data, "ref: ")) {
        buf_puts(commit, head.data);
    } else {
        const char *reference = head.data + strlen("ref: ");
        const char *common_path = first_line(git, "commondir", &shared) ? shared.data : ".";
        AUTO_CLOSE int common = file_open_at(git, common_path, O_PATH | O_DIRECTORY, 0);
        if (!first_line(common, reference, commit))
            find_packed(common, reference, commit);
    }
    return git_is_commit_name(buf_text(commit));
}
