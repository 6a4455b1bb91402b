/* A line that counts the bytes of long work, for a program that has a terminal to show it on. It
 * appears only once the work has taken a moment. One meter runs at a time, and must not move. */
#pragma once

#include "objects/objects.h"

struct meter {
    struct pace pace;
    const char *label;
    uint64_t done, total;
    int64_t shown;
    bool visible;
};

/* `show` replaces the line by `text`, and so clears it when that is empty. */
void meter_listen(void (*show)(const char *text));
/* The pace for the work, or NULL if nobody listens. `total` is 0 where it is not known. */
const struct pace *meter_start(struct meter *meter, const char *label, uint64_t total);
void meter_end(struct meter *meter);
#define AUTO_METER CLEANUP(meter_end)
