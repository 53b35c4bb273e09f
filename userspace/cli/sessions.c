#include "correlator/events/log_event.h"
#include "correlator/policy/finding_names.h"
#include "userspace/cli/filter.h"
#include "userspace/report/summary.h"

#define ROW "%-18s %-19s %7s %7s %8s  %-9s %-24s %-28s %s\n"
#define ROW_OF_NUMBERS                                                                             \
    "%-18s %-19s %7" G_GINT64_FORMAT " %7" G_GINT64_FORMAT " %8" G_GINT64_FORMAT                   \
    "  %-9s %-24s %-28s %s\n"
#define TASK_BYTES 60

static Filter filter;
static gboolean only_ids;

static void show_row(const SessionSummary *summary, const Purpose *purpose)
{
    g_autofree char *id = short_id(summary->session->id);
    g_autofree char *date = date_text(summary->session->started);
    g_autofree char *task = text_brief(purpose->task ?: "-", TASK_BYTES);
    bool is_closed = summary->verdict == VERDICT_FINDINGS && !summary->open;
    show(ROW_OF_NUMBERS, id, date, summary->actions, summary->stopped, summary->events,
         is_closed ? "triaged" : verdict_names[summary->verdict], summary->session->agent,
         purpose->folder ?: "-", task);
}

static bool list_session(Store *store, const StoredSession *session, bool json, GError **error)
{
    g_autoptr(Selection) selection = selection_of_session(store, session);
    g_autoptr(Report) report = report_build(selection, error);
    if (!report)
        return false;

    SessionSummary summary = session_summary_of(report);
    if (filter.kind || filter.action) {
        filter_report(&filter, report);
        if (report->findings->len == 0 && report->flagged->len == 0)
            return true;
    }
    g_auto(Purpose) purpose = {0};
    if (!purpose_read(&purpose, store, session, error))
        return false;
    if (!json) {
        show_row(&summary, &purpose);
        return true;
    }
    g_autoptr(Json) line = session_summary_to_json(&summary);
    purpose_put(&purpose, line);
    show_json(line);
    return true;
}

static void show_id(const StoredSession *session)
{
    g_autofree char *id = short_id(session->id);
    show("%s\n", id);
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store =
        filter_prepare(&filter, FINDING_KIND_NAMES, error) ? call_store(call, false, error) : NULL;
    g_autoptr(GPtrArray) sessions = store ? store_sessions(store, EVERY_RUN, NULL, error) : NULL;
    if (!sessions)
        return EXIT_BAD_INPUT;
    if (!call->json && !only_ids)
        show(ROW, "SESSION", "STARTED", "ACTIONS", "STOPPED", "EVENTS", "VERDICT", "AGENT",
             "FOLDER", "TASK");

    EACH (const StoredSession, session, sessions) {
        if (!filter_takes_session(&filter, session))
            continue;
        if (only_ids)
            show_id(session);
        else if (!list_session(store, session, call->json, error))
            return EXIT_BAD_INPUT;
    }
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("ids", &only_ids, "Print only the ids"),
    FILTER_OPTIONS(filter, "finding"),
    {0},
};

const Command command_sessions = {
    "sessions",
    "",
    "List the stored sessions, oldest first.",
    "sudo sidelight sessions",
    TAKES_STORE | TAKES_JSON,
    0,
    0,
    entries,
    run,
};
