#include "store/log/masked_command.h"

#include "store/word_lists.h"
#include "sys/text.h"

#define COMMAND_MAX 4096
#define ARGUMENT_MAX 512
#define MASK "REDACTED"

static bool names_a_secret(const char *text, size_t length)
{
    AUTO_FREE char *name = strndup(text, length);
    if (!name ||
        text_mentions(name, "secret passw passphrase credential apikey accesskey authoriz"))
        return true;
    /* Whole words only: --tokenizer and --max_tokens are not secrets, nor is --author. */
    for (char *rest = name, *part; (part = strsep(&rest, "-_. "));)
        if (word_among("key auth pass pwd pat dsn bearer cookie", part, strlen(part)) ||
            (strlen(part) >= 5 && word_among("token", part + strlen(part) - 5, 5)))
            return true;
    return false;
}

/* One word: masks NAME=SECRET, the password of a URL, and well-known kinds of key. */
static void add_word(struct buf *out, const char *word, bool *secret_follows)
{
    const char *equals = strchr(word, '='), *url = strstr(word, "://");
    const char *at = url ? strchr(url, '@') : NULL;
    bool known_key =
        (str_starts(word, "hf_") || str_starts(word, "sk-") || str_starts(word, "ghp_")) &&
        strlen(word) >= 24 && !strpbrk(word, "/.=");
    bool secret = *secret_follows && !str_starts(word, "--");
    *secret_follows = *word == '-' && !equals && names_a_secret(word, strlen(word));
    if (secret || known_key) {
        buf_puts(out, MASK);
    } else if (equals && names_a_secret(word, equals - word)) {
        buf_printf(out, "%.*s=" MASK, (int)(equals - word), word);
    } else if (at) {
        buf_printf(out, "%.*s://" MASK "%s", (int)(url - word), word, at);
    } else if (equals) {
        buf_add(out, word, equals + 1 - word);
        add_word(out, equals + 1, &secret);
    } else {
        buf_puts(out, word);
    }
}

/* An argument may itself be a command line, as after `sh -c`. */
static void add_argument(struct buf *out, char *argument, bool *secret_follows)
{
    size_t name = strcspn(argument, "= ");
    if (*secret_follows ||
        (argument[name] == '=' && *argument == '-' && names_a_secret(argument, name))) {
        add_word(out, argument, secret_follows);
        return;
    }
    for (char *word; (word = strsep(&argument, " "));) {
        add_word(out, word, secret_follows);
        buf_puts(out, argument ? " " : "");
    }
}

void masked_command_put(struct buf *out, const char *arguments, size_t length)
{
    bool secret_follows = false;
    size_t start = out->length;
    for (const char *at = arguments; at < arguments + length; at += strlen(at) + 1) {
        AUTO_FREE char *argument = strndup(at, ARGUMENT_MAX);
        AUTO_BUF struct buf masked = {0};
        if (!argument || out->length - start > COMMAND_MAX) {
            buf_puts(out, " ...");
            return;
        }
        add_argument(&masked, argument, &secret_follows);
        buf_puts(&masked, strlen(at) > ARGUMENT_MAX ? "..." : "");
        buf_puts(out, at > arguments ? " " : "");
        text_quote(out, buf_text(&masked));
    }
}
