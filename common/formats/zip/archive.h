/* The checkpoints that are zips. archive.c tells them apart by their members. */
#pragma once

#include "formats/zip/zip.h"

/* 1 if the archive is not torch's. */
int torch_zip_check(const struct zip *zip, struct check *check);
int torch_zip_list(const struct zip *zip, const char *prefix, struct listing *listing);

/* Both pass over a member that is no array. The context is the listing. */
int npz_check_member(const struct zip *zip, const struct zip_member *member, struct check *check);
zip_visitor npz_list_member;
