#include "userspace/record/stream.h"

static void item_clear(void *data)
{
    StreamItem *item = data;
    json_object_put(item->line);
    g_clear_pointer(&item->event, kernel_event_free);
}

void stream_free(Stream *self)
{
    json_object_put(self->first_line);
    g_array_unref(self->items);
    g_free(self);
}

static bool add_event(Json *line, void *data)
{
    KernelEvent *event = kernel_event_read(line);
    if (event)
        g_array_append_val(((Stream *)data)->items,
                           ((StreamItem){event->seq, event->time, NULL, event}));
    return true;
}

static bool add_entry(const Entry *entry, void *data)
{
    Stream *self = data;
    if (streq(entry->kind, "kernel"))
        return entry_each_object(entry, add_event, self);
    Json *line = entry_object(entry);
    if (line)
        g_array_append_val(self->items,
                           ((StreamItem){stamp_read(line).seq, entry->time, line, NULL}));
    return true;
}

static int by_seq(const void *a, const void *b)
{
    return (((const StreamItem *)a)->seq > ((const StreamItem *)b)->seq) -
           (((const StreamItem *)a)->seq < ((const StreamItem *)b)->seq);
}

static Stream *load(Store *store, const Query *query, GError **error)
{
    g_autoptr(Stream) self = g_new0(Stream, 1);
    self->items = g_array_new(FALSE, FALSE, sizeof(StreamItem));
    g_array_set_clear_func(self->items, item_clear);
    if (!store_each(store, query, add_entry, self, error))
        return NULL;
    g_array_sort(self->items, by_seq);
    return g_steal_pointer(&self);
}

Stream *stream_load_after(Store *store, gint64 run, const char *kinds, gint64 after, GError **error)
{
    return load(store, &(Query){run, EVERY_SESSION, kinds, after}, error);
}

Stream *stream_load_session(Store *store, gint64 run, int session, GError **error)
{
    return load(store, &(Query){run, session, "log"}, error);
}

static bool take_first(const Entry *entry, void *data)
{
    *(Json **)data = entry_object(entry);
    return false;
}

Json *stream_first_line(Store *store, gint64 run, GError **error)
{
    Json *line = NULL;
    if (store_each(store, &(Query){run, WHOLE_RUN, "run"}, take_first, &line, error) && !line)
        fail(error, "the start of that run is missing from the store %s", store_path(store));
    return line;
}

Stream *stream_load(Store *store, gint64 run, const char *kinds, GError **error)
{
    g_autoptr(Json) first_line = stream_first_line(store, run, error);
    Stream *self = first_line ? stream_load_after(store, run, kinds, 0, error) : NULL;
    if (!self)
        return NULL;
    self->first_line = g_steal_pointer(&first_line);
    self->run = run_info_read(self->first_line);
    return self;
}

Policy *stream_policy(const Stream *self, GError **error)
{
    return policy_new_stored(self->run.policy, error);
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
