/* Turning a failed save away: the file goes to aside/, and the log and the user are told. The last
 * rejection is remembered, as it may prove to be the first piece of a file written in two goes. */
#pragma once

#include "store/log/writer_log.h"
#include "store/place.h"

/* `file` holds the failed bytes. `error` is 0 if only the content shows the failure. */
void rejection_of_save(struct writer_log *log, struct event *event, const struct place *place,
                       const char *file, const char *reason, int error);

/* Whether this thread's last rejection was of `path`; with NULL, whether it has had one. */
bool rejection_was_last(const char *path);
/* The same, if it was for its content alone, and then it is forgotten. */
bool rejection_take_back(const char *path);
/* Marks the file of the last rejection as a piece that another program may go on with. */
void rejection_offer_piece(void);
/* numpy writes a mapped array's header, closes the file and reopens it. So a bare header is
 * reported only when something else comes next, which then calls this. */
void rejection_report_deferred(void);
