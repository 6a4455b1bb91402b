/* The bytes that go with a writer's events: what each saves, and what it replaces. They are durable
 * after the next writer_log_sync(). Where they cannot be kept, that is said once, and the program's
 * call goes on. */
#pragma once

#include "store/file_intake.h"
#include "store/log/writer_log.h"

/* Puts the bytes that an event saves into loose/, under its hash. */
void event_contents_keep(struct writer_log *log, const struct event *event,
                         struct file_intake *intake);
/* Removes them again, for a save that has failed after all. */
void event_contents_drop(const struct writer_log *log, const struct event *event);
/* Notes what is at the event's path now, and holds on to its bytes in case history lacks them. */
void event_contents_hold_before(struct writer_log *log, struct event *event);
/* The same for a file that is about to change in place, by a copy of its own. */
void event_contents_copy_before(struct writer_log *log, struct event *event);
