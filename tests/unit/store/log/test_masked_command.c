#include "store/log/masked_command.h"

#include <criterion/criterion.h>

Test(masked_command, secrets_are_masked_and_the_rest_is_kept)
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
