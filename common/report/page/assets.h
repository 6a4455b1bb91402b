/* The files of assets/, as text. The Makefile makes their source file. */
#pragma once

/* It has a mark such as {{style}} for each thing that page_html.h puts in. */
extern const char PAGE_TEMPLATE[];
extern const char PAGE_STYLE[];
/* All the scripts, end to end in the order of their names. */
extern const char PAGE_SCRIPT[];
