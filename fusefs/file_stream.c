#include "fusefs/file_stream.h"

#include "objects/content_reader.h"
#include "sys/locked.h"

#define STEP (512 * KIB)
#define WINDOW_MAX (16 * MIB)
/* The kernel's own read-ahead reaches us slightly out of order. */
#define SLACK MIB
#define DECODERS_MAX 8
/* Of readers that hold a loan. They must leave most of the cache to the others. */
#define BORROWERS_MAX 16

struct stream {
    struct content_reader *object;
    struct stream *next;  /* in the queue, while `ahead` is short of `goal` */
    uint64_t run, end;    /* where reading in order began, and how far it has come */
    uint64_t ahead, goal; /* handed to decoders, and wanted */
    unsigned workers;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wanted, finished;
    struct stream *queue;
    unsigned borrowers;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0};

/* Takes the stream out of the queue, and puts it at the end if it has more to decode. */
static void requeue(struct stream *stream)
{
    struct stream **link = &pool.queue;
    while (*link)
        if (*link == stream)
            *link = stream->next;
        else
            link = &(*link)->next;
    stream->next = NULL;
    if (stream->ahead < stream->goal)
        *link = stream;
}

/* Lets go of the pool's lock until end_work(). The stream is not closed meanwhile. */
static void begin_work(struct stream *stream)
{
    stream->workers++;
    pthread_mutex_unlock(&pool.lock);
}

static void end_work(struct stream *stream)
{
    pthread_mutex_lock(&pool.lock);
    if (--stream->workers == 0)
        pthread_cond_broadcast(&pool.finished);
}

static void *decode_ahead(void *unused)
{
    LOCKED(&pool.lock);
    for (;;) {
        while (!pool.queue)
            pthread_cond_wait(&pool.wanted, &pool.lock);
        struct stream *stream = pool.queue;
        uint64_t offset = TAKE(stream->ahead, stream->ahead + STEP);
        requeue(stream);
        begin_work(stream);
        content_reader_read_ahead(stream->object, offset, STEP);
        end_work(stream);
    }
    return unused;
}

/* Reads work without them, only more slowly. */
static void start_decoders(void)
{
    pthread_t thread;
    for (long i = 0; i < MIN(sysconf(_SC_NPROCESSORS_ONLN) + 1, DECODERS_MAX); i++)
        if (pthread_create(&thread, NULL, decode_ahead, NULL) == 0)
            pthread_detach(thread);
}

/* The window grows with the length of the run, so that scattered reads decode nothing in vain. */
static void note_read(struct stream *stream, uint64_t offset, uint64_t end)
{
    LOCKED(&pool.lock);
    if (offset + SLACK < stream->end || offset > stream->end + SLACK)
        stream->run = stream->end = stream->ahead = offset;
    stream->end = MAX(stream->end, end);
    uint64_t length = stream->end - stream->run, window = length < STEP ? 0 : 4 * length;
    stream->ahead = MAX(stream->ahead, stream->end);
    stream->goal =
        MIN(stream->end + MIN(window, WINDOW_MAX), content_reader_source(stream->object)->size);
    requeue(stream);
    if (stream->ahead < stream->goal)
        pthread_cond_broadcast(&pool.wanted);
}

int stream_open(struct objects *objects, struct hash hash, uint64_t size, struct stream **opened)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_decoders);
    AUTO_FREE struct stream *stream = calloc(1, sizeof *stream);
    if (!stream)
        return -ENOMEM;
    TRY(content_reader_open(objects, hash, &stream->object));
    if (content_reader_source(stream->object)->size != size) {
        content_reader_close(stream->object);
        return -EBADMSG;
    }
    *opened = TAKE(stream, NULL);
    return 0;
}

/* Gives the sink the bytes where they lie in the cache, which saves a copy. Once the sink has
 * answered, the file may be closed, so the stream counts this thread as at work. */
static bool read_from_cache(struct stream *stream, size_t length, uint64_t offset,
                            stream_sink *sink, void *context)
{
    LOCKED(&pool.lock);
    if (pool.borrowers == BORROWERS_MAX)
        return false;
    pool.borrowers++;
    begin_work(stream);
    struct pinned_range pinned;
    bool lent = content_reader_pin(stream->object, offset, length, &pinned);
    if (lent)
        sink(context, pinned.parts, pinned.count);
    content_reader_unpin(stream->object, &pinned);
    end_work(stream);
    pool.borrowers--;
    return lent;
}

int stream_read(struct stream *stream, size_t length, uint64_t offset, stream_sink *sink,
                void *context)
{
    const struct source *source = content_reader_source(stream->object);
    offset = MIN(offset, source->size);
    length = MIN(length, source->size - offset);
    note_read(stream, offset, offset + length);
    if (read_from_cache(stream, length, offset, sink, context))
        return 0;
    AUTO_FREE void *bytes = malloc(length + 1);
    if (!bytes)
        return -ENOMEM;
    TRY(source_read(source, bytes, length, offset));
    sink(context, &(struct iovec){bytes, length}, 1);
    return 0;
}

void stream_close(struct stream *stream)
{
    pthread_mutex_lock(&pool.lock);
    stream->goal = 0;
    requeue(stream);
    while (stream->workers)
        pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
    content_reader_close(stream->object);
    free(stream);
}
