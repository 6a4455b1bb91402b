/* Decodes a compressed file from its start, with the usual libraries. Streams of one kind that lie
 * end to end are one content. Not for the shim. */
#pragma once

#include "formats/parsing/cursor.h"

enum stream_state {
    STREAM_GOES_ON,
    STREAM_ENDED,
    STREAM_FOLLOWED, /* it has ended, and bytes of another kind come after it */
    STREAM_FLUSHED,  /* it has no end, but stops where a writer's flush leaves it */
    STREAM_CUT,
};

struct decoder;

/* -EBADMSG if the file is not compressed. */
int decoder_open(struct span file, struct decoder **decoder);
/* Returns how many bytes it gave: fewer than `room` only once the stream no longer goes on.
 * -EBADMSG for what the library cannot decode, within LIMIT_DECODER_BYTES of memory. */
ssize_t decoder_read(struct decoder *decoder, void *bytes, size_t room);
enum stream_state decoder_state(const struct decoder *decoder);
/* Takes NULL too. */
void decoder_close(struct decoder *decoder);
