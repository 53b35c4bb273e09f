#include "userspace/record/stream.h"

/* Inside a JSON string the quotes would be escaped, so this can only be a member's name. */
#define SEQ_MEMBER "\"seq\":"

/* Past this many waiting lines, the rest wait as text, which takes a tenth of the memory. */
#define PARSED_LINES_MAX 1024

Json *stream_first_line(Store *store, gint64 run, GError **error)
{
    Json *line = NULL;
    if (store_first(store, (Query){run, WHOLE_RUN, "run"}, &line, error) && !line)
        fail(error, "the start of that run is missing from the store %s", store_path(store));
    return line;
}

Stream *stream_open(Store *store, gint64 run, GError **error)
{
    Json *first_line = stream_first_line(store, run, error);
    if (!first_line)
        return NULL;

    Stream *self = g_new(Stream, 1);
    *self = (Stream){store, run, first_line, run_info_read(first_line)};
    return self;
}

void stream_free(Stream *self)
{
    json_object_put(self->first_line);
    g_free(self);
}

Policy *stream_policy(const Stream *self, GError **error)
{
    return policy_new_stored(self->run.policy, error);
}

static bool note_lowest_seq(const Entry *batch, void *lowest_seqs)
{
    guint64 lowest = G_MAXUINT64;
    for (const char *at = batch->text; (at = strstr(at, SEQ_MEMBER));) {
        at += strlen(SEQ_MEMBER);
        guint64 seq = g_ascii_strtoull(at, NULL, 10);
        lowest = MIN(lowest, seq);
    }
    g_array_append_val(lowest_seqs, lowest);
    return true;
}

/* Element N is the lowest seq in batch N and all later batches. A last element is G_MAXUINT64. */
static GArray *find_horizons(const Stream *self, gint64 after, GError **error)
{
    g_autoptr(GArray) horizons = g_array_new(FALSE, FALSE, sizeof(guint64));
    Query batches = {self->id, EVERY_SESSION, "kernel", after};
    if (!store_each(self->store, &batches, note_lowest_seq, horizons, error))
        return NULL;

    g_array_append_val(horizons, (guint64){G_MAXUINT64});
    guint64 *seqs = &g_array_index(horizons, guint64, 0);
    for (guint i = horizons->len - 1; i > 0; i--)
        seqs[i - 1] = MIN(seqs[i - 1], seqs[i]);
    return g_steal_pointer(&horizons);
}

/* An item that waits for a kernel event with a lower seq. */
typedef struct {
    StreamItem item;
    char *text; /* stands for `item.line` until it is visited; or NULL */
} Held;

/* The second pass. */
typedef struct {
    const GArray *horizons;
    guint batches;    /* read so far */
    GArray *held;     /* Held */
    guint held_lines; /* how many of those are lines */
    StreamFunc *visit;
    void *data;
} Merge;

/* No kernel event that is still to be read has a lower seq. */
static guint64 horizon(const Merge *self)
{
    return g_array_index(self->horizons, guint64, self->batches);
}

static void held_clear(void *data)
{
    Held *held = data;
    g_clear_pointer(&held->item.line, object_free);
    g_clear_pointer(&held->item.event, kernel_event_free);
    g_clear_pointer(&held->text, g_free);
}

static int by_seq(const void *a, const void *b)
{
    guint64 first = ((const Held *)a)->item.seq;
    guint64 second = ((const Held *)b)->item.seq;
    return (first > second) - (first < second);
}

static void release(Merge *self)
{
    g_array_sort(self->held, by_seq);
    guint count = 0;
    for (; count < self->held->len; count++) {
        Held *held = &g_array_index(self->held, Held, count);
        if (held->item.seq > horizon(self))
            break;
        if (held->text)
            held->item.line =
                entry_object(&(Entry){.text = held->text, .length = strlen(held->text)});
        self->held_lines -= !held->item.event;
        self->visit(&held->item, self->data);
        held_clear(held);
    }
    g_array_remove_range(self->held, 0, count);
}

static bool hold_event(Json *line, void *data)
{
    Merge *self = data;
    KernelEvent *event = kernel_event_read(line);
    if (event)
        g_array_append_val(self->held, ((Held){{event->seq, event->time, NULL, event}}));
    return true;
}

static bool merge_batch(Merge *self, const Entry *entry)
{
    /* A live run may have grown since the first pass. The newer batches are left out. */
    if (self->batches + 1 == self->horizons->len)
        return false;

    guint64 before = horizon(self);
    self->batches++;
    entry_each_object(entry, hold_event, self);
    if (horizon(self) > before)
        release(self);
    return true;
}

static bool merge_entry(const Entry *entry, void *data)
{
    Merge *self = data;
    if (streq(entry->kind, "kernel"))
        return merge_batch(self, entry);

    Json *line = entry_object(entry);
    if (!line)
        return true;

    Held held = {{stamp_read(line).seq, entry->time, line, NULL}};
    if (++self->held_lines > PARSED_LINES_MAX) {
        held.text = g_strndup(entry->text, entry->length);
        g_clear_pointer(&held.item.line, object_free);
    }
    g_array_append_val(self->held, held);
    if (self->held->len == 1)
        release(self);
    return true;
}

bool stream_each(const Stream *self, const char *kinds, gint64 after, StreamFunc *visit, void *data,
                 GError **error)
{
    g_autoptr(GArray) horizons = find_horizons(self, after, error);
    if (!horizons)
        return false;

    g_autoptr(GArray) held = g_array_new(FALSE, FALSE, sizeof(Held));
    g_array_set_clear_func(held, held_clear);
    Merge merge = {horizons, 0, held, 0, visit, data};
    Query entries = {self->id, EVERY_SESSION, kinds, after};
    if (!store_each(self->store, &entries, merge_entry, &merge, error))
        return false;
    release(&merge);
    return true;
}

static void feed(const StreamItem *item, void *recorder)
{
    stream_feed(item, recorder);
}

Recorder *stream_replay(const Stream *self, const RecorderSetup *setup, GError **error)
{
    g_autoptr(Recorder) recorder = recorder_new(setup, &self->run, error);
    if (!recorder || !stream_each(self, STREAM_KINDS, 0, feed, recorder, error))
        return NULL;
    return g_steal_pointer(&recorder);
}

Answer stream_ask(const StreamItem *item, Recorder *recorder)
{
    recorder_skip_to(recorder, MAX(item->seq, 1));
    if (item->event) {
        recorder_take_kernel(recorder, item->event);
        return (Answer){0};
    }

    LogKind kind = log_kind_of(item->line);
    if (kind <= LOG_END)
        return recorder_take_line(recorder, item->line);
    if (kind < LOG_KIND_COUNT) {
        LogEvent fact = log_event_read(item->line);
        recorder_take_fact(recorder, &fact);
    }
    return (Answer){0};
}

void stream_feed(const StreamItem *item, Recorder *recorder)
{
    Answer answer = stream_ask(item, recorder);
    answer_clear(&answer);
}
