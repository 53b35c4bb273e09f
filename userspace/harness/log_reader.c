#include "userspace/harness/log_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "correlator/base/log.h"
#include "userspace/harness/lines.h"

#define CHUNK_BYTES 65536
#define AHEAD_LINES 256
#define AHEAD_BYTES (2 * PAYLOAD_BYTES_MAX)
#define DISORDER_MAX (600 * SECOND)
#define PROBLEMS_SHOWN 20

typedef struct {
    Json *line;
    LogEvent event;
    gsize size;
} Waiting;

struct LogReader {
    char *name;
    int fd;
    GString *buffer;
    gsize taken; /* bytes of the buffer that are done with */
    bool at_end;
    guint number;
    guint problems;
    GQueue ahead; /* Waiting */
    gsize ahead_bytes;
};

LogReader *log_reader_open(const char *path, GError **error)
{
    bool piped = streq(path, "-");
    int fd = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        fail(error, "can't read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    LogReader *self = g_new(LogReader, 1);
    *self = (LogReader){g_strdup(piped ? "stdin" : path), fd, g_string_new(NULL)};
    return self;
}

static void waiting_free(void *data)
{
    json_object_put(((Waiting *)data)->line);
    g_free(data);
}

void log_reader_free(LogReader *self)
{
    close(self->fd);
    g_free(self->name);
    g_string_free(self->buffer, TRUE);
    g_queue_clear_full(&self->ahead, waiting_free);
    g_free(self);
}

guint log_reader_problems(const LogReader *self)
{
    return self->problems;
}

static void report(LogReader *self, const char *problem, const char *outcome)
{
    if (++self->problems <= PROBLEMS_SHOWN)
        log_message("%s:%u: %s%s", self->name, self->number, problem, outcome);
    else if (self->problems == PROBLEMS_SHOWN + 1)
        log_message("%s: more lines are wrong, and are not listed", self->name);
}

static void fill(LogReader *self)
{
    GString *buffer = g_string_erase(self->buffer, 0, (gssize)self->taken);
    gsize used = buffer->len;
    self->taken = 0;
    g_string_set_size(buffer, used + CHUNK_BYTES);
    ssize_t got = TEMP_FAILURE_RETRY(read(self->fd, buffer->str + used, CHUNK_BYTES));
    if (got < 0)
        report(self, g_strerror(errno), "");
    g_string_set_size(buffer, used + MAX(got, 0));
    self->at_end = got <= 0;
}

/* Returns false at the end of the file, or at a line that is too long to hold. */
static bool next_text(LogReader *self, const char **text, gsize *length)
{
    self->number++;
    for (gsize searched = 0;; fill(self)) {
        *text = self->buffer->str + self->taken;
        gsize have = self->buffer->len - self->taken;
        const char *end = memchr(*text + searched, '\n', have - searched);
        *length = end ? (gsize)(end - *text) : have;
        if (*length > PAYLOAD_BYTES_MAX) {
            report(self, "the line is " PAYLOAD_TOO_BIG, "; the rest of the file was not read");
            self->at_end = true;
            self->taken = self->buffer->len;
            return false;
        }
        if (end || self->at_end) {
            self->taken += *length + (end != NULL);
            return have > 0;
        }
        searched = have;
    }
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

static void enqueue(LogReader *self, Json *line, gsize size)
{
    Waiting *fresh = g_new(Waiting, 1);
    *fresh = (Waiting){line, log_event_read(line), size};
    GList *before = NULL;
    for (GList *link = self->ahead.tail; link; link = link->prev) {
        const LogEvent *other = &((Waiting *)link->data)->event;
        if (!streq(other->session, fresh->event.session))
            continue;
        if (!goes_before(&fresh->event, other))
            break;
        before = link;
    }
    g_queue_insert_before(&self->ahead, before, fresh);
    self->ahead_bytes += size;
}

static bool is_blank(const char *text, gsize length)
{
    gsize mark = g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0;
    return mark + strspn(text + mark, " \t\r") >= length;
}

Json *log_reader_next(LogReader *self)
{
    const char *text;
    gsize length;
    while (self->ahead.length < AHEAD_LINES && self->ahead_bytes < AHEAD_BYTES &&
           next_text(self, &text, &length)) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Json) line = is_blank(text, length) ? NULL : line_parse(text, length, &error);
        bool usable = line && line_admit(line, &error);
        if (error)
            report(self, error->message, usable ? "; taken as untrusted" : "");
        if (usable)
            enqueue(self, g_steal_pointer(&line), length);
    }
    g_autofree Waiting *next = g_queue_pop_head(&self->ahead);
    self->ahead_bytes -= next ? next->size : 0;
    return next ? next->line : NULL;
}
