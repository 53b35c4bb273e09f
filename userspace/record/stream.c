#include "userspace/record/stream.h"

static void item_clear(void *data)
{
    StreamItem *item = data;
    json_object_put(item->line);
    g_clear_pointer(&item->event, kernel_event_free);
}

void stream_free(Stream *self)
{
    json_object_put(self->run);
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
    if (streq(entry->kind, "run"))
        self->run = line;
    else if (line)
        g_array_append_val(self->items, ((StreamItem){field_int(field(line, STAMP), "seq"),
                                                      entry->time, line, NULL}));
    return true;
}

static int by_seq(const void *a, const void *b)
{
    return (((const StreamItem *)a)->seq > ((const StreamItem *)b)->seq) -
           (((const StreamItem *)a)->seq < ((const StreamItem *)b)->seq);
}

Stream *stream_load(Store *store, gint64 run, const char *kinds, GError **error)
{
    g_autoptr(Stream) self = g_new0(Stream, 1);
    g_autofree char *all = g_strconcat("run ", kinds, NULL);
    self->items = g_array_new(FALSE, FALSE, sizeof(StreamItem));
    g_array_set_clear_func(self->items, item_clear);
    if (!store_each(store, &(Query){run, EVERY_SESSION, all}, add_entry, self, error))
        return NULL;
    if (!self->run) {
        fail(error, "the start of that run is missing from the store %s", store_path(store));
        return NULL;
    }
    g_array_sort(self->items, by_seq);
    return g_steal_pointer(&self);
}

Policy *stream_policy(const Stream *self, GError **error)
{
    return policy_new_stored(field_text(self->run, "policy"), error);
}

Answer stream_feed(const StreamItem *item, Recorder *recorder)
{
    recorder_skip_to(recorder, MAX(item->seq, 1));
    if (item->event)
        recorder_take_kernel(recorder, item->event);
    else if (log_event_view(item->line).kind > LOG_END)
        recorder_take_fact(recorder, json_object_get(item->line));
    else
        return recorder_take_line(recorder, item->line);
    return (Answer){0};
}
