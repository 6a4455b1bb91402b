/* What torch.save and torch.jit.save write: FOLDER/data.pkl, and FOLDER/data/KEY for each storage.
 * After an exception torch still closes the archive, so a sound zip proves nothing by itself. */
#pragma once

#include "formats/parsing/parser.h"
#include "formats/zip/zip.h"

/* 1 if the archive is not torch's. */
int torch_zip_check(const struct zip *zip, struct check *check);
int torch_zip_list(const struct zip *zip, const char *prefix, struct listing *listing);
