#include "correlator/log_event.h"
#include "userspace/cli/cli.h"
#include "userspace/report/report.h"

static void list_session(Json *report, bool json)
{
    Json *session = item_at(field(report, "sessions"), 0);
    Json *coverage = field(report, "coverage");
    if (json) {
        put_copy(session, "session", session, "id");
        put_copy(session, "verdict", report, "verdict");
        put_copy(session, "actions", coverage, "decisions");
        put_copy(session, "stopped", coverage, "stopped");
        put_copy(session, "events", coverage, "events");
        put_int(session, "high", report_count(report, "high"));
        put_int(session, "medium", report_count(report, "medium"));
        show_json(session);
        return;
    }
    g_autofree char *id = short_id(field_text(session, "id"));
    g_autofree char *date = date_text(field_time(session, "started"));
    show("%-18s %-19s %7s %7s %8s  %-9s %s\n", id, date, field_text(coverage, "decisions"),
         field_text(coverage, "stopped"), field_text(coverage, "events"),
         field_text(report, "verdict"), field_text(session, "agent"));
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(Json) sessions = store ? store_sessions(store, EVERY_RUN, NULL, error) : NULL;
    if (sessions && !call->json)
        show("%-18s %-19s %7s %7s %8s  %-9s %s\n", "SESSION", "STARTED", "ACTIONS", "FLAGGED",
             "EVENTS", "VERDICT", "AGENT");
    for (gsize i = 0; i < items_count(sessions); i++) {
        g_autoptr(Selection) selection = selection_of_session(store, item_at(sessions, i));
        g_autoptr(Json) report = report_build(selection, error);
        if (!report)
            return EXIT_BAD_INPUT;
        list_session(report, call->json);
    }
    return EXIT_DONE;
}

const Command command_sessions = {
    "sessions",
    "",
    "List the stored sessions, oldest first.",
    "sudo sidelight sessions",
    TAKES_STORE | TAKES_JSON,
    0,
    0,
    NULL,
    run,
};
