#include "userspace/harness/log_reader.h"

#include "correlator/base/json_limit.h"
#include "correlator/base/log.h"
#include "userspace/harness/line_file.h"
#include "userspace/harness/lines.h"
#include "userspace/harness/transcript_reader.h"

#define AHEAD_LINES 256
#define BATCH_BYTES ((gsize)256 << 10)
#define BATCH_LINES 256
#define AHEAD_BYTES (2 * PAYLOAD_BYTES_MAX)
/* Shorter lines can't take much memory, even AHEAD_LINES of them. */
#define WEIGHED_BYTES_MIN 512
#define DISORDER_MAX (600 * SECOND)
#define PROBLEMS_SHOWN 20

typedef struct {
    guint session_hash;
    Json *line;
    LogEvent event;
    gsize size;
} QueuedLine;

struct LogReader {
    char *name;
    TranscriptReader *transcript; /* if the file is a harness's own; then the rest is unused */
    LineFile file;
    bool at_end;
    guint problems;
    GQueue ahead; /* QueuedLine */
    gsize ahead_bytes;
    GThread *parser; /* reads the next batch while this one is used; NULL after the last */
    GQueue *batch;   /* QueuedLine, in the file's order */
    /*
     * QueuedLine: those that were handed out. They are freed while no parser runs, since freeing
     * would otherwise wait for the lock on the parser's heap.
     */
    GQueue used;
};

static void *read_batch(void *reader);

void log_reader_hold(const char *path)
{
    if (!streq(path, "-"))
        transcript_hold(path);
}

LogReader *log_reader_open(const char *path, GError **error)
{
    g_autoptr(LogReader) self = g_new0(LogReader, 1);
    self->name = g_strdup(streq(path, "-") ? "stdin" : path);
    const Harness *harness = transcript_harness_of(path);
    if (harness)
        self->transcript = transcript_reader_open(harness->transcripts, path, 0, error);
    bool opened = harness ? self->transcript != NULL : line_file_open(&self->file, path, error);
    self->batch = g_queue_new();
    if (opened && !harness)
        self->parser = g_thread_new("parser", read_batch, self);
    return opened ? g_steal_pointer(&self) : NULL;
}

static void queued_line_free(void *data)
{
    json_object_put(((QueuedLine *)data)->line);
    g_free(data);
}

void log_reader_free(LogReader *self)
{
    if (self->parser)
        g_queue_free_full(g_thread_join(self->parser), queued_line_free);
    g_queue_free_full(self->batch, queued_line_free);
    g_clear_pointer(&self->transcript, transcript_reader_free);
    line_file_clear(&self->file);
    g_free(self->name);
    g_queue_clear_full(&self->ahead, queued_line_free);
    g_queue_clear_full(&self->used, queued_line_free);
    g_free(self);
}

guint log_reader_problems(const LogReader *self)
{
    return self->problems;
}

guint log_reader_losses(const LogReader *self)
{
    return self->transcript ? transcript_reader_over_limit(self->transcript) : self->problems;
}

static void report(LogReader *self, const char *problem, const char *outcome)
{
    if (++self->problems <= PROBLEMS_SHOWN)
        log_message("%s:%u: %s%s", self->name, self->file.number, problem, outcome);
    else if (self->problems == PROBLEMS_SHOWN + 1)
        log_message("%s: more lines are wrong, and are not listed", self->name);
}

/* Reads the next line that is not too long to hold. Returns false at the end of the file. */
static bool next_text(LogReader *self, FileLine *line)
{
    while (!self->at_end && line_file_next(&self->file, line)) {
        if (line->text)
            return true;
        bool found_its_end = line_file_skip_rest(&self->file);
        report(self, "the line is " PAYLOAD_TOO_BIG,
               found_its_end ? "" : "; the rest of the file was not read");
    }
    if (!self->at_end && self->file.failure)
        report(self, g_strerror(self->file.failure), "");
    self->at_end = true;
    return false;
}

/* About how much memory a line takes once it is parsed. */
static gsize parsed_size(FileLine line)
{
    gsize weight = line.length < WEIGHED_BYTES_MIN ? 0 : json_weight(line.text, line.length);
    return line.length + JSON_BYTES_PER_UNIT * weight;
}

/* Whether `fresh` goes before `other`, an event of its session that was written earlier. */
static bool goes_before(const LogEvent *fresh, const LogEvent *other)
{
    bool answers_it = fresh->kind == LOG_INPUT && streq(fresh->action, other->id);
    if (answers_it || streq(fresh->cause, other->id))
        return false;

    bool is_answered_by_it =
        other->kind == LOG_INPUT && fresh->kind == LOG_ACTION && streq(other->action, fresh->id);
    return is_answered_by_it ||
           (other->time > fresh->time && other->time <= fresh->time + DISORDER_MAX);
}

static void enqueue(LogReader *self, QueuedLine *fresh)
{
    GList *before = NULL;
    for (GList *link = self->ahead.tail; link; link = link->prev) {
        const LogEvent *other = &((QueuedLine *)link->data)->event;
        if (((QueuedLine *)link->data)->session_hash != fresh->session_hash ||
            !streq(other->session, fresh->event.session))
            continue;
        if (!goes_before(&fresh->event, other))
            break;
        before = link;
    }
    g_queue_insert_before(&self->ahead, before, fresh);
    self->ahead_bytes += fresh->size;
}

static Json *next_of_transcript(const LogReader *self)
{
    Json *line = transcript_reader_next(self->transcript);
    guint skipped = transcript_reader_skipped(self->transcript);
    if (!line && skipped)
        log_message("%s: skipped %u record%s of an unknown type, damaged or too long", self->name,
                    skipped, plural(skipped));
    return line;
}

/* Returns a GQueue of QueuedLine. It runs in a thread, which has the file to itself. */
static void *read_batch(void *reader)
{
    LogReader *self = reader;
    GQueue *batch = g_queue_new();
    FileLine text;
    for (gsize bytes = 0;
         bytes < BATCH_BYTES && batch->length < BATCH_LINES && next_text(self, &text);) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Json) line =
            file_line_is_blank(text) ? NULL : line_parse(text.text, text.length, &error);
        bool usable = line && line_admit(line, &error);
        if (error)
            report(self, error->message, usable ? "; taken as untrusted" : "");
        if (!usable)
            continue;

        QueuedLine *fresh = g_new(QueuedLine, 1);
        LogEvent event = log_event_read(line);
        *fresh = (QueuedLine){g_str_hash(event.session ?: ""), json_object_get(line), event,
                              parsed_size(text)};
        g_queue_push_tail(batch, fresh);
        bytes += fresh->size;
    }
    return batch;
}

/* The next line in the file's order, or NULL at its end. */
static QueuedLine *next_parsed(LogReader *self)
{
    if (g_queue_is_empty(self->batch) && self->parser) {
        g_queue_free(self->batch);
        self->batch = g_thread_join(self->parser);
        g_queue_clear_full(&self->used, queued_line_free);
        self->parser = self->at_end ? NULL : g_thread_new("parser", read_batch, self);
    }
    return g_queue_pop_head(self->batch);
}

Json *log_reader_next(LogReader *self)
{
    if (self->transcript)
        return next_of_transcript(self);

    QueuedLine *fresh;
    while (self->ahead.length < AHEAD_LINES && self->ahead_bytes < AHEAD_BYTES &&
           (fresh = next_parsed(self)))
        enqueue(self, fresh);
    GList *link = g_queue_pop_head_link(&self->ahead);
    if (!link)
        return NULL;

    const QueuedLine *next = link->data;
    self->ahead_bytes -= next->size;
    g_queue_push_tail_link(&self->used, link);
    return json_object_get(next->line);
}
