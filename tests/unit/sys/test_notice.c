#include "sys/notice.h"

#include <criterion/criterion.h>
#include <stdio.h>

static unsigned heard;

static void count_notice(enum notice_level level, const char *line)
{
    (void)level, (void)line;
    heard++;
}

Test(notice, each_of_many_subjects_is_warned_of_once_however_they_take_turns)
{
    notice_listen(count_notice, NOTICE_WARNING);
    for (int turn = 0; turn < 150; turn++) {
        char subject[16];
        snprintf(subject, sizeof subject, "%d", turn % 50);
        notice_once(subject, "mind %s", subject);
    }
    cr_expect_eq(heard, 50);
}
