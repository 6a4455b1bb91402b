#include "store/log/event.h"

#include <criterion/criterion.h>

static const struct event SAMPLE = {.number = 7,
                                    .kind = EVENT_SAVE,
                                    .state = EVENT_INTENT,
                                    .flags = EVENT_HASHED,
                                    .began = 5,
                                    .ended = 6,
                                    .path = "a b=%41\n\xff/model.pt",
                                    .after = {9, 1 << 20, -3, S_IFREG | 0640, 10, 11},
                                    .hash = {{1, 2, 0xfe}}};

Test(record, an_event_comes_back_as_it_was_logged)
{
    AUTO_BUF struct buf text = {0};
    struct record record;
    struct event event;
    event_put(&text, &SAMPLE);
    cr_assert(
        record_next(&(struct record_reader){.text = text.data, .length = text.length}, &record));
    cr_assert(event_get(&record, &event));
    cr_expect_str_eq(event.path, SAMPLE.path);
    cr_expect(event.number == 7 && event.state == EVENT_INTENT &&
              hash_equal(event.hash, SAMPLE.hash));
    cr_expect(stamp_unchanged(&event.after, &SAMPLE.after) && event.after.gid == 11 &&
              !event.before.mode);
}

Test(record, any_changed_byte_loses_its_line_and_no_other)
{
    AUTO_BUF struct buf text = {0};
    event_put(&text, &SAMPLE);
    size_t first = text.length;
    event_put(&text, &SAMPLE);
    for (size_t at = 0; at < first - 1; at++) {
        AUTO_FREE char *copy = strdup(text.data);
        copy[at] ^= 0x41;
        struct record_reader reader = {.text = copy, .length = text.length};
        struct record record;
        /* The space after the checksum carries nothing. */
        cr_assert(record_next(&reader, &record) && (record.offset == first || at == 16), "byte %zu",
                  at);
    }
}
