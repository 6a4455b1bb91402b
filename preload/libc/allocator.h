/* Programs call _exit() in signal handlers, perhaps with the allocator's lock held, and the saves
 * that are open must still be ended. So the shim has hidden definitions of all that it calls which
 * can allocate. They use the program's allocator until this call, and then leave it alone. */
#pragma once

void allocator_begin_exit(void);
