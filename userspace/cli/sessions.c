#include "correlator/events/log_event.h"
#include "correlator/policy/finding_names.h"
#include "userspace/cli/filter.h"
#include "userspace/report/purpose.h"
#include "userspace/report/report.h"

#define ROW "%-18s %-19s %7s %7s %8s  %-9s %-24s %-28s %s\n"
#define TASK_BYTES 60

static Filter filter;
static gboolean only_ids;

static void show_row(Json *summary)
{
    g_autofree char *id = short_id(field_text(summary, "id"));
    g_autofree char *date = date_text(field_time(summary, "started"));
    g_autofree char *task = text_brief(field_text(summary, "task") ?: "-", TASK_BYTES);
    bool is_closed =
        streq(field_text(summary, "verdict"), "findings") && !field_int(summary, "open");
    show(ROW, id, date, field_text(summary, "actions"), field_text(summary, "stopped"),
         field_text(summary, "events"), is_closed ? "triaged" : field_text(summary, "verdict"),
         field_text(summary, "agent"), field_text(summary, "folder") ?: "-", task);
}

static bool list_session(Store *store, Json *session, bool json, GError **error)
{
    g_autoptr(Selection) selection = selection_of_session(store, session);
    g_autoptr(Json) report = report_build(selection, error);
    if (!report)
        return false;

    Json *summary = report_summary(report);
    if (filter.kind || filter.action) {
        filter_report(&filter, report);
        if (!items_count(field(report, "findings")) && !items_count(field(report, "stopped")))
            return true;
    }
    if (!purpose_add(summary, store, session, error))
        return false;
    (json ? show_json : show_row)(summary);
    return true;
}

static void show_id(Json *session)
{
    g_autofree char *id = short_id(field_text(session, "id"));
    show("%s\n", id);
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store =
        filter_prepare(&filter, FINDING_KIND_NAMES, error) ? call_store(call, false, error) : NULL;
    g_autoptr(Json) sessions = store ? store_sessions(store, EVERY_RUN, NULL, error) : NULL;
    if (sessions && !call->json && !only_ids)
        show(ROW, "SESSION", "STARTED", "ACTIONS", "STOPPED", "EVENTS", "VERDICT", "AGENT",
             "FOLDER", "TASK");

    for (gsize i = 0; i < items_count(sessions); i++) {
        Json *session = item_at(sessions, i);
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
