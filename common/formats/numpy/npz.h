/* numpy's .npz: a zip of .npy members. After an exception numpy closes the member and the zip, so
 * each member is held to its own header. A member that is no array is passed over. */
#pragma once

#include "formats/parsing/parser.h"
#include "formats/zip/zip.h"

int npz_check_member(const struct zip *zip, const struct zip_member *member, struct check *check);
int npz_list(const struct zip *zip, struct listing *listing);
