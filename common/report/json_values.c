#include "report/json_values.h"

#include "sys/text.h"

#include <math.h>

json_t *json_text(const char *text)
{
    if (!text)
        return json_null();
    AUTO_BUF struct buf valid = {0};
    while (*text) {
        uint32_t code;
        size_t length = text_character(text, &code);
        if (length)
            buf_add(&valid, text, length);
        else
            buf_printf(&valid, "\\x%02x", (uint8_t)*text);
        text += MAX(length, 1);
    }
    return valid.error ? NULL : json_string_nocheck(buf_text(&valid));
}

json_t *json_texts(const strings *texts)
{
    json_t *list = json_array();
    VEC_EACH (text, texts)
        json_array_append_new(list, json_text(*text));
    return list;
}

json_t *json_figure(double value)
{
    if (!isfinite(value))
        return json_null();
    return value == floor(value) && fabs(value) < 0x1p53 ? json_integer((json_int_t)value)
                                                         : json_real(value);
}

json_t *json_ordinal(uint32_t number)
{
    return number ? json_integer(number) : json_null();
}
