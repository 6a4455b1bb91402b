/* Reads stories (tests/unit/sets/story.h), one a line. For each it prints the places of the acts
 * that recovery would undo, a bar, and the experiment of each checkpoint file. */
#include "tests/unit/sets/story.h"

#include <stdio.h>

int main(void)
{
    AUTO_FREE char *line = NULL;
    for (size_t size = 0; getline(&line, &size, stdin) > 0;) {
        AUTO_TELLING struct telling told = story_tell(&(struct story){line, .end = WRITER_EXITED});
        printf("%s|%s\n", buf_text(&told.places), buf_text(&told.experiments));
    }
    return 0;
}
