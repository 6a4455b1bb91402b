/* Programs call _exit() in signal handlers, perhaps with the allocator's lock held, and the saves
 * that are open must still be ended. So the linker sends each call of the shim's that can allocate
 * here (SHIM_ALLOCATORS in the Makefile), and from this call on they leave the allocator alone. */
#pragma once

void exit_heap_start(void);
