#include "userspace/report/summary.h"

#include "correlator/events/log_event.h"

#define LINES_MAX 64
#define TASK_BYTES 200

typedef struct {
    Purpose *purpose;
    guint lines;
} Reading;

static bool take_line(const Entry *entry, void *data)
{
    Reading *self = data;
    g_autoptr(Json) line = entry_object(entry);
    if (!line)
        return true;

    LogEvent event = log_event_read(line);
    if (event.cwd && !self->purpose->folder)
        self->purpose->folder = g_strdup(event.cwd);
    if (event.kind != LOG_INPUT || event.input.source != SOURCE_USER_TURN)
        return event.kind != LOG_ACTION && ++self->lines < LINES_MAX;

    self->purpose->task = text_brief(event.text ?: "", TASK_BYTES);
    return false;
}

bool purpose_read(Purpose *self, Store *store, const StoredSession *session, GError **error)
{
    if (!store_each(store, &(Query){session->run, session->number, "log"}, take_line,
                    &(Reading){self}, error))
        return false;
    if (self->folder)
        return true;

    g_autoptr(Json) first = NULL;
    if (!store_first(store, (Query){session->run, WHOLE_RUN, "run"}, &first, error))
        return false;
    self->folder = g_strdup(run_info_read(first).snapshot.cwd);
    return true;
}

void purpose_clear(Purpose *self)
{
    g_free(self->folder);
    g_free(self->task);
}

void purpose_put(const Purpose *self, Json *object)
{
    json_put_text(object, "folder", self->folder);
    json_put_text(object, "task", self->task);
}

SessionSummary session_summary_of(const Report *report)
{
    return (SessionSummary){
        .session = report->sessions->pdata[0],
        .verdict = report->verdict,
        .actions = report->coverage.decisions,
        .flagged = report->coverage.flagged,
        .stopped = report->coverage.stopped,
        .events = report->coverage.events,
        .open = report_count_open(report, CONFIDENCE_MEDIUM),
        .high = report_count(report, CONFIDENCE_HIGH),
        .medium = report_count(report, CONFIDENCE_MEDIUM),
    };
}

Json *session_summary_to_json(const SessionSummary *self)
{
    Json *object = report_session_to_json(self->session);
    json_put_text(object, "session", self->session->id);
    json_put_text(object, "verdict", verdict_names[self->verdict]);
    json_put_int(object, "actions", self->actions);
    json_put_int(object, "flagged", self->flagged);
    json_put_int(object, "stopped", self->stopped);
    json_put_int(object, "open", self->open);
    json_put_int(object, "events", self->events);
    json_put_int(object, "high", self->high);
    json_put_int(object, "medium", self->medium);
    return object;
}
