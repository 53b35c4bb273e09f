#include "userspace/report/purpose.h"

#include "correlator/events/log_event.h"

#define LINES_MAX 64
#define TASK_BYTES 200

typedef struct {
    Json *summary;
    guint lines;
} Reading;

static bool take_line(const Entry *entry, void *data)
{
    Reading *self = data;
    g_autoptr(Json) line = entry_object(entry);
    if (!line)
        return true;

    LogEvent event = log_event_read(line);
    if (event.cwd && !field(self->summary, "folder"))
        json_put_text(self->summary, "folder", event.cwd);
    if (event.kind != LOG_INPUT || event.input.source != SOURCE_USER_TURN)
        return event.kind != LOG_ACTION && ++self->lines < LINES_MAX;

    g_autofree char *task = text_brief(event.text ?: "", TASK_BYTES);
    json_put_text(self->summary, "task", task);
    return false;
}

bool purpose_add(Json *summary, Store *store, Json *session, GError **error)
{
    gint64 run = field_int(session, "run");
    json_put_text(summary, "folder", NULL);
    json_put_text(summary, "task", NULL);
    if (!store_each(store, &(Query){run, (int)field_int(session, "number"), "log"}, take_line,
                    &(Reading){summary}, error))
        return false;
    if (field(summary, "folder"))
        return true;

    g_autoptr(Json) first = NULL;
    if (!store_first(store, (Query){run, WHOLE_RUN, "run"}, &first, error))
        return false;
    json_put_text(summary, "folder", first ? run_info_read(first).snapshot.cwd : NULL);
    return true;
}
