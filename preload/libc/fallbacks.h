/* For the wrapped functions that an older glibc lacks. Before 2.33 it has no stat() to look up, as
 * its headers turn that into __xstat(), while the shim's own calls still reach our wrapper. And a
 * program that asks whether libc has a function finds ours, and counts on it. */
#pragma once

/* Never NULL: the last resort fails with ENOSYS. */
void *fallback_for(const char *name);
