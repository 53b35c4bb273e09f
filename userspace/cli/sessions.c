#include "correlator/events/log_event.h"
#include "correlator/policy/finding_names.h"
#include "userspace/cli/filter.h"
#include "userspace/report/report.h"

static Filter filter;

static void list_session(Json *report, bool json)
{
    Json *session = item_at(field(report, "sessions"), 0);
    Json *coverage = field(report, "coverage");
    if (json) {
        show_json(report_summary(report));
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
    g_autoptr(Store) store =
        filter_prepare(&filter, FINDING_KIND_NAMES, error) ? call_store(call, false, error) : NULL;
    g_autoptr(Json) sessions = store ? store_sessions(store, EVERY_RUN, NULL, error) : NULL;
    if (sessions && !call->json)
        show("%-18s %-19s %7s %7s %8s  %-9s %s\n", "SESSION", "STARTED", "ACTIONS", "FLAGGED",
             "EVENTS", "VERDICT", "AGENT");
    for (gsize i = 0; i < items_count(sessions); i++) {
        if (!filter_takes_session(&filter, item_at(sessions, i)))
            continue;
        g_autoptr(Selection) selection = selection_of_session(store, item_at(sessions, i));
        g_autoptr(Json) report = report_build(selection, error);
        if (!report)
            return EXIT_BAD_INPUT;
        if (filter.kind || filter.action)
            filter_report(&filter, report);
        if (!(filter.kind || filter.action) || items_count(field(report, "findings")) ||
            items_count(field(report, "stopped")))
            list_session(report, call->json);
    }
    return EXIT_DONE;
}

static const GOptionEntry entries[] = {FILTER_OPTIONS(filter, "finding"), {0}};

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
