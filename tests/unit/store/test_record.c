#include "store/log/event.h"
#include "store/log/run_record.h"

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

Test(record, an_event_that_leads_out_of_the_directory_is_none)
{
    static const char *const PATHS[] = {"../x.pt", "/etc/x.pt", ".ckptsafe/format",
                                        "a/.ckptsafe/x"};
    for (size_t i = 0; i < COUNT_OF(PATHS); i++) {
        AUTO_BUF struct buf text = {0};
        struct record record;
        event_put(&text, &(struct event){.number = 1, .path = PATHS[i]});
        cr_assert(record_next(&(struct record_reader){.text = text.data, .length = text.length},
                              &record));
        cr_expect_not(event_get(&record, &(struct event){0}), "%s", PATHS[i]);
    }
}

Test(launch, secrets_are_masked_and_the_rest_is_kept)
{
    static const char *const COMMANDS[][2] = {
        {"train.py|--hf_token|abc|--lr|3e-4", "train.py --hf_token REDACTED --lr 3e-4"},
        {"--api-key=abc|--password|two words", "--api-key=REDACTED --password REDACTED"},
        {"wandb.key=abc|--set=db.password=abc", "wandb.key=REDACTED --set=db.password=REDACTED"},
        {"--uri=postgres://me:abc@host/db", "--uri=postgres://REDACTED@host/db"},
        {"sh|-c|HF_TOKEN=abc python t.py --secret abc",
         "sh -c 'HF_TOKEN=REDACTED python t.py --secret REDACTED'"},
        {"login|hf_abcdefghijklmnopqrstuvwxyz", "login REDACTED"},
        {"--tokenizer|gpt2|--max_tokens=9|--use_auth_token|--author|it's",
         "--tokenizer gpt2 --max_tokens=9 --use_auth_token --author 'it'\"'\"'s'"},
    };
    for (size_t i = 0; i < COUNT_OF(COMMANDS); i++) {
        AUTO_BUF struct buf out = {0};
        AUTO_FREE char *arguments = strdup(COMMANDS[i][0]);
        for (char *rest = arguments; strsep(&rest, "|");)
            continue;
        masked_command_put(&out, arguments, strlen(COMMANDS[i][0]));
        cr_expect_str_eq(out.data, COMMANDS[i][1], "got %s", out.data);
    }
}
