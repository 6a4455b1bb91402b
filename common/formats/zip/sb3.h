/* Stable-Baselines3's zips: JSON in "data", then torch files, then the library's version. After an
 * exception the zip is sound, and lacks the later members. */
#pragma once

#include "formats/parsing/parser.h"
#include "formats/zip/zip.h"

/* `data` is where the first member's bytes start. */
bool sb3_recognise(const struct file_head *head, uint64_t data);
/* 1 if the archive is none of these. */
int sb3_check(const struct zip *zip, struct check *check);
