/* How fast a folder's filesystem takes a file and makes it durable. */
#pragma once

/* In bytes a second, or 0 if that cannot be told. It writes as much as fits in a quarter of a
 * second, from 64 KiB to about 40 MiB, to a file without a name. `folder` may have O_PATH. */
double write_speed_measure(int folder);
