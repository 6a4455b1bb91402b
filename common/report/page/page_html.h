/* The page as one text, with its style, its script and its data inside. Users' text is only in the
 * data, where it can end no element, and the page's policy lets nothing else run or load. */
#pragma once

#include "report/json_values.h"
#include "sys/containers/buf.h"

int page_html_put(const json_t *data, struct buf *out);
/* Whether the open file is such a page, by this release or another. */
bool page_html_recognise(int fd);
