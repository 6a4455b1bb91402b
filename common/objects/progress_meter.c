#include "objects/progress_meter.h"

#include "sys/clock.h"
#include "sys/text.h"

#define METER_DELAY (300 * MILLISECOND)
#define METER_EVERY (100 * MILLISECOND)

static void (*show_line)(const char *text);

void meter_listen(void (*show)(const char *text))
{
    show_line = show;
}

static int count_bytes(void *context, uint64_t bytes)
{
    struct meter *meter = context;
    meter->done += bytes;
    if (clock_steady() < meter->shown + METER_EVERY)
        return 0;
    meter->shown = clock_steady();
    meter->visible = true;
    AUTO_BUF struct buf line = {0};
    buf_printf(&line, "%s: %s", meter->label, text_size(meter->done).text);
    if (meter->total)
        buf_printf(&line, " (%d%%)",
                   (int)MIN(99, 100.0 * (double)meter->done / (double)meter->total));
    show_line(buf_text(&line));
    return 0;
}

const struct pace *meter_start(struct meter *meter, const char *label, uint64_t total)
{
    *meter = (struct meter){
        {count_bytes, meter}, label, .total = total, .shown = clock_steady() + METER_DELAY};
    return show_line ? &meter->pace : NULL;
}

void meter_end(struct meter *meter)
{
    if (TAKE(meter->visible, false))
        show_line("");
}
