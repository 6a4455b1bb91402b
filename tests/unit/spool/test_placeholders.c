#include "spool/placeholders.h"
#include "sys/file.h"

#include <criterion/criterion.h>
#include <stdio.h>

static char folder[] = "/tmp/ckptsafe-placeholders-XXXXXX", temp[64];
static struct event_tag tag;

static void begin(void)
{
    cr_assert(chdir(mkdtemp(folder)) == 0);
    snprintf(temp, sizeof temp, "%s/.tmpAbCdEf", folder);
    tag = event_tag(writer_id_new().text, 1);
    AUTO_CLOSE int old = open("old.safetensors", O_WRONLY | O_CREAT, 0644);
    AUTO_CLOSE int fd = open(temp, O_WRONLY | O_CREAT, 0600);
    cr_assert(file_write_all(old, "weights", 7) == 0 && placeholder_write(fd, &tag) == 0);
    cr_assert_eq(placeholder_keep_rivals(temp, &tag), 0);
}

static void end(void)
{
    tree_remove_at(AT_FDCWD, folder);
}

TestSuite(placeholders, .init = begin, .fini = end);

/* `name` is where the placeholder is found, or NULL; `left` is how many names remain. */
static void expect_undone(const char *name, size_t left)
{
    AUTO_STRINGS strings names = {0};
    AUTO_BUF struct buf text = {0};
    struct placeholder_fate fate;
    cr_assert_eq(placeholder_undo(temp, &tag, &fate), 0);
    AUTO_FREE char *path = fate.path;
    cr_expect(name ? path && str_ends(path, name) : !path);
    cr_expect(dir_list_at(AT_FDCWD, ".", &names) == 0 && names.count == left);
    cr_assert_eq(file_load_at(AT_FDCWD, "old.safetensors", MIB, &text), 0);
    cr_expect_str_eq(buf_text(&text), "weights");
}

Test(placeholders, the_file_that_one_has_replaced_comes_back_however_often_that_is_tried)
{
    cr_assert_eq(rename(temp, "old.safetensors"), 0);
    expect_undone("/old.safetensors", 1);
    expect_undone(NULL, 1);
}

Test(placeholders, a_name_that_was_free_is_free_again)
{
    cr_assert_eq(rename(temp, "new.safetensors"), 0);
    expect_undone("/new.safetensors", 1);
}

Test(placeholders, one_that_was_never_renamed_stays)
{
    expect_undone("/.tmpAbCdEf", 2);
}
