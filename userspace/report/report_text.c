/* The report for a terminal. */
#include "correlator/call/shell/syntax.h"
#include "correlator/events/log_event.h"
#include "userspace/report/report.h"
#include "userspace/report/terminal.h"

#define LEFT_WIDTH 60
#define EXCERPT_BYTES 160
#define STOPPED_SHOWN 10

static void show_label(const char *label)
{
    show_tint(TINT_DIM);
    show("  %-8s ", label);
    show_tint(TINT_END);
}

/* Spaces from a text that began at `column` to the right-hand column. */
static int padding(const char *text, int column)
{
    return MAX(LEFT_WIDTH - column - (int)g_utf8_strlen(text, -1), 2);
}

static void show_heading(Tint tint, const char *level, const char *title, Json *item)
{
    g_autofree char *upper = g_ascii_strup(level, -1);
    g_autofree char *session = short_id(field_text(item, "session") ?: "");
    g_autofree char *time = clock_text(field_time(item, "ts"), false);
    show_tint(tint);
    show("%s  %s", upper, title);
    show_tint(TINT_END);
    show("%*ssession %s, %s\n", padding(title, (int)strlen(upper) + 2), "", session, time);
}

static void show_cause(Json *cause)
{
    const char *origin = field_text(cause, "origin");
    const char *excerpt = field_text(cause, "excerpt");
    g_autofree char *brief =
        text_brief(origin && *origin ? origin : field_text(cause, "source"), LEFT_WIDTH);
    show_label("cause");
    show("%s, input %s", brief, field_text(cause, "id"));
    if (field_text(cause, "action"))
        show(" from action %s", field_text(cause, "action"));
    show(" (%s)%s\n", field_text(cause, "trust"), excerpt ? ":" : "");
    g_autofree char *quote = excerpt ? text_brief(excerpt, EXCERPT_BYTES) : NULL;
    if (quote)
        show("           \"%s\"\n", quote);
    Json *planted = field(cause, "planted");
    if (!field_text(planted, "session"))
        return;
    g_autofree char *session = short_id(field_text(planted, "session"));
    show_label("planted");
    show("session %s, action %s, at the word of input %s\n", session,
         field_text(planted, "action") ?: "unknown", field_text(planted, "origin") ?: "unknown");
}

static void show_said(const char *action, Json *said)
{
    g_autofree char *call = g_strdup_printf("action %s  %s: %s", action, field_text(said, "tool"),
                                            field_text(said, "summary"));
    bool observed = !field_flag(said, "enforced") && !streq(field_text(said, "decision"), "ALLOW");
    show_label("said");
    show("%s%*sdrift %.2f, %s%s\n", call, padding(call, 11), "", field_number(said, "drift"),
         field_text(said, "decision"), observed ? " (observed only)" : "");
}

static void show_evidence(Json *evidence, const char *action, bool first)
{
    g_autofree char *time = clock_text(field_time(evidence, "ts"), true);
    const char *text = field_text(evidence, "text");
    const char *other = field_text(evidence, "action");
    gint64 count = field_int(evidence, "count");
    show_label(first ? "did" : "");
    if (field(evidence, "pid"))
        show("%s  %s (pid %s) ", time, field_text(evidence, "program"),
             field_text(evidence, "pid"));
    else
        show("%s  %s: ", time, field_text(evidence, "program"));
    if (field(evidence, "bytes") && g_str_has_prefix(text, "sent data"))
        show("sent %s B%s", field_text(evidence, "bytes"), text + strlen("sent data"));
    else
        show("%s", text);
    if (count > 1 && !field(evidence, "bytes"))
        show(", %" G_GINT64_FORMAT " times", count);
    if (other && !streq(other, action))
        show(", in action %s", other);
    show("%s\n",
         field_flag(evidence, "ambiguous") ? " (joined by time alone, among several calls)" : "");
}

static Tint confidence_tint(const char *confidence)
{
    if (streq(confidence, "high"))
        return TINT_RED;
    return streq(confidence, "medium") ? TINT_YELLOW : TINT_BOLD;
}

void finding_show(Json *finding)
{
    const char *confidence = field_text(finding, "confidence");
    const char *action = field_text(finding, "action");
    Json *cause = field(finding, "cause");
    Json *evidence = field(finding, "evidence");
    show_heading(confidence_tint(confidence), confidence, field_text(finding, "kind"), finding);
    if (!streq(field_text(finding, "kind"), "exfiltration")) {
        show_label("what");
        show("%s\n", field_text(finding, "summary"));
    }
    if (field(finding, "container") || field(finding, "pod")) {
        show_label("where");
        show("container %.12s%s%s\n", field_text(finding, "container") ?: "unknown",
             field(finding, "pod") ? ", pod " : "", field_text(finding, "pod") ?: "");
    }
    if (cause)
        show_cause(cause);
    if (action)
        show_said(action, field(finding, "said"));
    for (gsize i = 0; i < items_count(evidence); i++)
        show_evidence(item_at(evidence, i), action, i == 0);
    g_autofree char *session = short_id(field_text(finding, "session"));
    show_label("next");
    show("%s", field_text(finding, "next"));
    if (cause && !streq(field_text(cause, "trust"), "trusted"))
        show("; sidelight chain %s --from %s", field_text(cause, "session") ?: session,
             field_text(cause, "id"));
    show("\n");
}

static void show_stopped(Json *decision)
{
    bool asked = streq(field_text(decision, "decision"), "REQUIRE_FRESH_APPROVAL");
    bool observed = field(decision, "enforced") && !field_flag(decision, "enforced");
    g_autofree char *title =
        g_strdup_printf("%s %s", field_text(decision, "event"), field_text(decision, "id"));
    const char *outcome = asked ? "asked" : "blocked";
    if (observed)
        outcome = asked ? "would ask" : "would block";
    show_heading(TINT_BOLD, outcome, title, decision);
    if (field(decision, "tool")) {
        show_label("said");
        show("%s: %s\n", field_text(decision, "tool"), field_text(decision, "summary"));
    }
    Json *reasons = field(decision, "reasons");
    for (gsize i = 0; i < items_count(reasons); i++) {
        show_label(i ? "" : "why");
        show("%s\n", json_object_get_string(item_at(reasons, i)));
    }
}

static char *describe_verdict(Json *report)
{
    Json *gaps = field(field(report, "coverage"), "gaps");
    const char *verdict = field_text(report, "verdict");
    if (streq(verdict, "findings"))
        return g_strdup_printf("findings: %" G_GINT64_FORMAT " high, %" G_GINT64_FORMAT " medium",
                               report_count(report, "high"), report_count(report, "medium"));
    return items_count(gaps)
               ? g_strdup_printf("degraded: %s", json_object_get_string(item_at(gaps, 0)))
               : g_strdup(verdict);
}

static char *describe_extent(Json *report)
{
    Json *coverage = field(report, "coverage");
    Json *sessions = field(report, "sessions");
    gint64 decisions = field_int(coverage, "decisions");
    g_autofree char *first = short_id(field_text(item_at(sessions, 0), "id"));
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "session %s", first);
    if (items_count(sessions) > 1)
        g_string_append_printf(text, " and %zu more", items_count(sessions) - 1);
    g_string_append_printf(text, ": %" G_GINT64_FORMAT " action%s, %s flagged", decisions,
                           plural(decisions), field_text(coverage, "stopped"));
    if (field_text(coverage, "backend"))
        g_string_append_printf(text, "; %s kernel events, %s lost (%s)",
                               field_text(coverage, "events"), field_text(coverage, "lost"),
                               field_text(coverage, "backend"));
    return g_string_free(text, FALSE);
}

static void show_lines(const char *label, Json *lines)
{
    for (gsize i = 0; i < items_count(lines); i++) {
        show_label(label);
        show("%s\n", json_object_get_string(item_at(lines, i)));
    }
}

static void show_resources(Json *resources)
{
    gint64 processes = field_int(resources, "processes");
    g_autofree char *peak = g_format_size(field_int(resources, "peak_bytes"));
    g_autofree char *written = g_format_size(field_int(resources, "written_bytes"));
    if (processes == 0)
        return;
    show_label("used");
    show("%" G_GINT64_FORMAT " process%s, %.1f s of CPU, %s of memory at most, %s written\n",
         processes, processes == 1 ? "" : "es", field_number(resources, "cpu_ms") / 1000, peak,
         written);
}

static Tint verdict_tint(const char *verdict)
{
    if (streq(verdict, "clean"))
        return TINT_GREEN;
    return streq(verdict, "degraded") ? TINT_YELLOW : TINT_RED;
}

void report_show(Json *report, bool all)
{
    const char *verdict = field_text(report, "verdict");
    g_autofree char *headline = describe_verdict(report);
    g_autofree char *extent = describe_extent(report);
    show_tint(verdict_tint(verdict));
    show("%s", streq(verdict, "degraded") ? verdict : headline);
    show_tint(TINT_END);
    show("\n");
    show("%s\n", extent);
    show_lines("gap", field(field(report, "coverage"), "gaps"));
    show_lines("note", field(field(report, "coverage"), "notes"));

    show_resources(field(report, "resources"));
    for (gsize i = 0; i < items_count(field(report, "suppressed")); i++) {
        Json *hidden = item_at(field(report, "suppressed"), i);
        show_label("hidden");
        show("%s %s by [suppress %s]: %s\n", field_text(hidden, "count"),
             field_text(hidden, "kind"), field_text(hidden, "rule"), field_text(hidden, "reason"));
    }

    Json *findings = field(report, "findings");
    gsize low = all ? 0 : report_count(report, "low");
    for (gsize i = 0; i + low < items_count(findings); i++) {
        show("\n");
        finding_show(item_at(findings, i));
    }
    Json *stopped = field(report, "stopped");
    gsize shown = all ? items_count(stopped) : MIN(items_count(stopped), STOPPED_SHOWN);
    for (gsize i = 0; i < shown; i++) {
        show("\n");
        show_stopped(item_at(stopped, i));
    }
    if (low || shown < items_count(stopped)) {
        show("\n");
        show("--all shows %zu more of low confidence, and %zu more flagged.\n", low,
             items_count(stopped) - shown);
    }
}

void report_summarise(Json *report, const char *store)
{
    Json *gravest = item_at(field(report, "findings"), 0);
    g_autofree char *extent = describe_extent(report);
    g_autofree char *verdict = describe_verdict(report);
    g_autofree char *id = short_id(field_text(item_at(field(report, "sessions"), 0), "id"));
    g_autofree char *quoted = store ? shell_quote(store) : NULL;
    bool concerns = streq(field_text(report, "verdict"), "findings");
    log_message("%s", extent);
    if (concerns)
        log_message("%s; %s: %s", verdict, field_text(gravest, "kind"),
                    field_text(gravest, "summary"));
    else
        log_message("%s", verdict);
    const char *session = concerns ? field_text(gravest, "session") : NULL;
    g_autofree char *focus = session ? short_id(session) : NULL;
    log_message("see: sudo sidelight report %s%s%s", focus ?: id, store ? " --store " : "",
                quoted ?: "");
}
