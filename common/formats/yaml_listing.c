#include "formats/yaml_listing.h"

#include "formats/json/tokens.h"

#define BLANKS " \t"
#define QUOTES "\"'"

/* Keeps as much of the line as fits. */
static int read_line(struct cursor *cursor, char *line, size_t room)
{
    size_t length = 0;
    for (uint8_t c; cursor_left(cursor) && (c = cursor_byte(cursor)) != '\n' && c != '\r';) {
        if (c < ' ' && c != '\t')
            return cursor_fail(cursor, -EBADMSG);
        if (length < room - 1)
            line[length++] = (char)c;
    }
    line[length] = '\0';
    return cursor->error;
}

/* Without blanks and quotes around it. */
static char *bare_text(char *text)
{
    text += strspn(text, BLANKS QUOTES);
    for (size_t length = strlen(text); length && strchr(BLANKS QUOTES, text[length - 1]);)
        text[--length] = '\0';
    return text;
}

static int add_entry(char *line, struct listing *listing)
{
    char *colon = strchr(line, ':');
    if (!colon || !strchr(BLANKS, colon[1]))
        return -EBADMSG;
    char *text = colon + 1;
    *colon = text[strcspn(text, "#")] = '\0';
    text = bare_text(text);
    double value;
    bool is_number = strpbrk(text, "0123456789") && json_number(text, &value);
    return is_number ? listing_add_scalar(listing, bare_text(line), value) : 0;
}

int yaml_list(struct span file, struct listing *listing)
{
    if (file.end - file.start > LIMIT_YAML_BYTES)
        return -EBADMSG;
    struct cursor cursor;
    cursor_open(&cursor, file);
    while (cursor_left(&cursor)) {
        char line[256] = "";
        TRY(read_line(&cursor, line, sizeof line));
        /* Also a comment, a directive, a document's mark or a list's item. */
        bool is_nested = strchr(BLANKS "#%-.", *line);
        if (!is_nested && strlen(line) < sizeof line - 1)
            TRY(add_entry(line, listing));
    }
    return 0;
}
