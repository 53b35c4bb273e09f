#include "userspace/report/wording.h"

#include "correlator/events/log_event.h"
#include "userspace/report/report.h"
#include "userspace/report/terminal.h"
#include "userspace/store/triage.h"

/* Appends "COUNT NOUN STATE" unless the count is 0. `lead` goes before the first of a series. */
static void append_count(GString *text, const char **lead, gint64 count, const char *noun,
                         const char *state)
{
    if (count == 0)
        return;
    g_string_append_printf(text, "%s%" G_GINT64_FORMAT " ", *lead, count);
    if (noun)
        g_string_append_printf(text, "%s%s ", noun, plural(count));
    g_string_append(text, state);
    *lead = ", ";
}

static gint64 count_suppressed(Json *report)
{
    gint64 count = 0;
    for (gsize i = 0; i < items_count(field(report, "suppressed")); i++)
        count += field_int(item_at(field(report, "suppressed"), i), "count");
    return count;
}

char *report_headline(Json *report)
{
    GString *text = g_string_new(field_text(report, "verdict"));
    Json *coverage = field(report, "coverage");
    const char *lead = ", with ";
    if (streq(text->str, "findings")) {
        gint64 high = report_count(report, "high");
        gint64 medium = report_count(report, "medium");
        g_string_append_printf(text, ": %" G_GINT64_FORMAT " high, %" G_GINT64_FORMAT " medium",
                               high, medium);
        lead = "; ";
        append_count(text, &lead, high + medium - report_count_open(report, "medium"), NULL,
                     "closed");
    } else {
        append_count(text, &lead, field_int(coverage, "stopped"), "call", "stopped");
        append_count(text, &lead, field_int(coverage, "observed"), "call",
                     "flagged but let through");
    }
    append_count(text, &lead, count_suppressed(report), "finding", "suppressed");
    return g_string_free(text, FALSE);
}

char *report_extent(Json *report)
{
    Json *coverage = field(report, "coverage");
    gint64 hosts = (gint64)items_count(field(report, "hosts"));
    gint64 sessions = (gint64)items_count(field(report, "sessions"));
    if (field(report, "hosts"))
        return g_strdup_printf("%" G_GINT64_FORMAT " session%s on %" G_GINT64_FORMAT " host%s",
                               sessions, plural(sessions), hosts, plural(hosts));

    gint64 decisions = field_int(coverage, "decisions");
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%" G_GINT64_FORMAT " action%s, %" G_GINT64_FORMAT " stopped",
                           decisions, plural(decisions), field_int(coverage, "stopped"));

    const char *lead = ", ";
    append_count(text, &lead, field_int(coverage, "approved"), NULL, "approved");
    append_count(text, &lead, field_int(coverage, "observed"), NULL, "flagged but let through");
    if (field_text(coverage, "backend"))
        g_string_append_printf(text, "; %s kernel events, %s lost (%s)",
                               field_text(coverage, "events"), field_text(coverage, "lost"),
                               field_text(coverage, "backend"));
    return g_string_free(text, FALSE);
}

static const char *state_in_words(const char *state)
{
    return streq(state, TRIAGE_FALSE_ALARM) ? "false alarm" : state;
}

char *finding_title(Json *finding)
{
    GString *text = g_string_new(field_text(finding, "kind"));
    const char *state = field_text(finding, "state");
    if (field_flag(finding, "prevented"))
        g_string_append(text, ", prevented");
    if (state && !streq(state, TRIAGE_OPEN))
        g_string_append_printf(text, " (%s)", state_in_words(state));
    return g_string_free(text, FALSE);
}

char *evidence_sentence(Json *evidence, const char *action)
{
    const char *what = field_text(evidence, "text") ?: field_text(evidence, "kind") ?: "";
    const char *other = field_text(evidence, "action");
    GString *text = g_string_new(field_text(evidence, "program"));
    if (field(evidence, "pid"))
        g_string_append_printf(text, " (pid %s) ", field_text(evidence, "pid"));
    else
        g_string_append(text, ": ");

    if (field(evidence, "bytes") && g_str_has_prefix(what, "sent data"))
        g_string_append_printf(text, "sent %s B%s", field_text(evidence, "bytes"),
                               what + strlen("sent data"));
    else
        g_string_append(text, what);

    /* Evidence that has left its host has no text. */
    const char *object = field_text(evidence, "path") ?: field_text(evidence, "address");
    if (!field(evidence, "text") && object)
        g_string_append_printf(text, " %s", object);
    if (field_int(evidence, "count") > 1 && !field(evidence, "bytes"))
        g_string_append_printf(text, ", %s times", field_text(evidence, "count"));
    if (other && !streq(other, action))
        g_string_append_printf(text, ", in action %s", short_step_id(other));
    if (field_flag(evidence, "ambiguous"))
        g_string_append(text, " (joined by time alone, among several calls)");
    return g_string_free(text, FALSE);
}

char *triage_sentence(Json *record)
{
    const char *note = field_text(record, "note");
    return g_strdup_printf("%s marked it %s%s%s", field_text(record, "by"),
                           state_in_words(field_text(record, "state")), note ? ": " : "",
                           note ?: "");
}

const char *cause_origin(Json *cause)
{
    const char *origin = field_text(cause, "origin");
    return origin && *origin ? origin : source_in_words(field_text(cause, "source"));
}
