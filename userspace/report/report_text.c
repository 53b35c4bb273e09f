/* The report for a terminal. */
#include "correlator/call/shell/syntax.h"
#include "correlator/events/log_event.h"
#include "userspace/report/finding.h"
#include "userspace/report/outcome.h"
#include "userspace/report/report.h"
#include "userspace/report/terminal.h"
#include "userspace/report/wording.h"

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

static void show_line(const char *label, const char *text)
{
    show_label(label);
    show("%s\n", text);
}

static void show_cause(Json *cause)
{
    const char *excerpt = field_text(cause, "excerpt");
    g_autofree char *brief = text_brief(cause_origin(cause), LEFT_WIDTH);
    show_label("cause");
    show("%s, input %s", brief, short_step_id(field_text(cause, "id")));
    if (field_text(cause, "action"))
        show(" from action %s", short_step_id(field_text(cause, "action")));
    show(" (%s)%s\n", field_text(cause, "trust"), excerpt ? ":" : "");
    g_autofree char *quote = excerpt ? text_brief(excerpt, EXCERPT_BYTES) : NULL;
    if (quote)
        show("           \"%s\"\n", quote);

    Json *planted = field(cause, "planted");
    if (!field_text(planted, "session"))
        return;
    g_autofree char *session = short_id(field_text(planted, "session"));
    show_label("planted");
    show("by session %s, action %s, because input %s said so\n", session,
         short_step_id(field_text(planted, "action")) ?: "unknown",
         short_step_id(field_text(planted, "origin")) ?: "unknown");
}

static void show_said(const char *action, Json *said, Json *flagged)
{
    g_autofree char *call = g_strdup_printf("action %s  %s: %s", short_step_id(action),
                                            field_text(said, "tool"), field_text(said, "summary"));
    show_label("said");
    show("%s%*sdrift %.2f, %s\n", call, padding(call, 11), "", field_number(said, "drift"),
         call_outcome_names[call_outcome_of(flagged ?: said)]);
}

static bool is_told_by(Json *finding, const char *reason)
{
    const char *excerpt = field_text(field(finding, "cause"), "excerpt");
    return strstr(field_text(finding, "summary") ?: "", reason) ||
           (excerpt && *excerpt && strstr(reason, excerpt));
}

/* `finding` is the one that it is shown in, or NULL. */
static void show_why_stopped(Json *decision, Json *finding)
{
    Json *reasons = field(decision, "reasons");
    const char *label = "why";
    for (gsize i = 0; i < items_count(reasons); i++) {
        const char *reason = json_object_get_string(item_at(reasons, i));
        if (is_told_by(finding, reason))
            continue;
        show_line(label, reason);
        label = "";
    }
    g_autofree char *how = call_how_to_allow(decision);
    if (how)
        show_line("to allow", how);
}

static void show_evidence(Json *finding)
{
    Json *all = field(finding, "evidence");
    for (gsize i = 0; i < items_count(all); i++) {
        g_autofree char *time = clock_text(field_time(item_at(all, i), "ts"), true);
        g_autofree char *sentence =
            evidence_sentence(item_at(all, i), field_text(finding, "action"));
        show_label(i == 0 ? "did" : "");
        show("%s  %s\n", time, sentence);
    }
}

static void show_triage(Json *finding)
{
    Json *records = field(finding, "triage");
    for (gsize i = 0; i < items_count(records); i++) {
        g_autofree char *date = date_text(field_time(item_at(records, i), "ts"));
        g_autofree char *sentence = triage_sentence(item_at(records, i));
        show_label(i == 0 ? "triage" : "");
        show("%s  %s\n", date, sentence);
    }
}

static void show_next(Json *finding)
{
    Json *cause = field(finding, "cause");
    g_autofree char *session = short_id(field_text(finding, "session"));
    g_autofree char *session_word = shell_quote(session);
    g_autofree char *input_word = shell_quote(short_step_id(field_text(cause, "id")) ?: "");
    show_label("next");
    show("%s", field_text(finding, "next"));
    if (cause && !streq(field_text(cause, "trust"), "trusted"))
        show("; sidelight chain %s --from %s", session_word, input_word);
    show("\n");
    show_label("");
    show("to close it: sidelight triage %s --as resolved\n", field_text(finding, "id"));
}

static Tint confidence_tint(const char *confidence)
{
    if (streq(confidence, "high"))
        return TINT_RED;
    return streq(confidence, "medium") ? TINT_YELLOW : TINT_BOLD;
}

void finding_show(Json *finding, Json *flagged)
{
    const char *confidence = field_text(finding, "confidence");
    g_autofree char *title = finding_title(finding);
    show_heading(finding_is_open(finding) ? confidence_tint(confidence) : TINT_DIM, confidence,
                 title, finding);
    if (!streq(field_text(finding, "kind"), "exfiltration"))
        show_line("what", field_text(finding, "summary"));
    if (field(finding, "container") || field(finding, "pod")) {
        show_label("where");
        show("container %.12s%s%s\n", field_text(finding, "container") ?: "unknown",
             field(finding, "pod") ? ", pod " : "", field_text(finding, "pod") ?: "");
    }
    if (field(finding, "cause"))
        show_cause(field(finding, "cause"));
    if (field(finding, "action"))
        show_said(field_text(finding, "action"), field(finding, "said"), flagged);
    if (flagged)
        show_why_stopped(flagged, finding);

    show_evidence(finding);
    show_triage(finding);
    if (finding_is_open(finding))
        show_next(finding);
}

static void show_flagged(Json *decision)
{
    g_autofree char *title = g_strdup_printf("%s %s", field_text(decision, "event"),
                                             short_step_id(field_text(decision, "id")));
    show_heading(TINT_BOLD, field_text(decision, "outcome"), title, decision);
    if (field(decision, "tool")) {
        show_label("said");
        show("%s: %s\n", field_text(decision, "tool"), field_text(decision, "summary"));
    }
    show_why_stopped(decision, NULL);
}

static char *describe_extent(Json *report)
{
    Json *sessions = field(report, "sessions");
    g_autofree char *first = short_id(field_text(item_at(sessions, 0), "id"));
    g_autofree char *extent = report_extent(report);
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    for (gsize i = 0; i < items_count(sessions); i++)
        g_hash_table_add(ids, (char *)field_text(item_at(sessions, i), "id"));
    if (g_hash_table_size(ids) == 1)
        return g_strdup_printf("session %s: %s", first, extent);
    return g_strdup_printf("session %s and %u more: %s", first, g_hash_table_size(ids) - 1, extent);
}

static void show_gaps(Json *gaps)
{
    for (gsize i = 0; i < items_count(gaps); i++) {
        Json *gap = item_at(gaps, i);
        g_autofree char *date = field(gap, "ts") ? date_text(field_time(gap, "ts")) : NULL;
        show_label("gap");
        show("%s: %s\n", field_text(gap, "name"), field_text(gap, "detail"));
        show_label("");
        if (date)
            show("at %s; ", date);
        show("%s\n", field_text(gap, "next"));
    }
}

/* A note starts with its name, which is for programs. */
static void show_notes(Json *notes)
{
    for (gsize i = 0; i < items_count(notes); i++) {
        const char *note = json_object_get_string(item_at(notes, i));
        const char *after_name = strstr(note, ": ");
        show_label("note");
        show("%s\n", after_name ? after_name + strlen(": ") : note);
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

/* Green is only for a headline with nothing to add. */
static Tint verdict_tint(const char *verdict, const char *headline)
{
    if (streq(verdict, "clean"))
        return streq(headline, verdict) ? TINT_GREEN : TINT_BOLD;
    return streq(verdict, "degraded") ? TINT_YELLOW : TINT_RED;
}

static void show_suppressed(Json *all)
{
    for (gsize i = 0; i < items_count(all); i++) {
        Json *hidden = item_at(all, i);
        show_label("hidden");
        show("%s %s by [suppress %s]: %s\n", field_text(hidden, "count"),
             field_text(hidden, "kind"), field_text(hidden, "rule"), field_text(hidden, "reason"));
    }
}

void report_show(Json *report, bool all)
{
    g_autofree char *headline = report_headline(report);
    g_autofree char *extent = describe_extent(report);
    show_tint(verdict_tint(field_text(report, "verdict"), headline));
    show("%s", headline);
    show_tint(TINT_END);
    show("\n");
    show("%s\n", extent);
    show_gaps(field(field(report, "coverage"), "gap_details"));
    show_notes(field(field(report, "coverage"), "notes"));
    show_resources(field(report, "resources"));
    show_suppressed(field(report, "suppressed"));

    Json *findings = field(report, "findings");
    gsize low = all ? 0 : report_count(report, "low");
    g_autoptr(GPtrArray) flagged = report_list_flagged(report);
    for (gsize i = 0; i + low < items_count(findings); i++) {
        show("\n");
        finding_show(item_at(findings, i), finding_take_call(item_at(findings, i), flagged));
    }

    guint shown = all ? flagged->len : MIN(flagged->len, STOPPED_SHOWN);
    for (guint i = 0; i < shown; i++) {
        show("\n");
        show_flagged(flagged->pdata[i]);
    }
    if (low || shown < flagged->len) {
        show("\n");
        show("--all shows %zu more of low confidence, and %u more flagged.\n", low,
             flagged->len - shown);
    }
}

void report_summarise(Json *report, const char *store)
{
    Json *gravest = item_at(field(report, "findings"), 0);
    Json *gaps = field(field(report, "coverage"), "gaps");
    g_autofree char *extent = describe_extent(report);
    g_autofree char *headline = report_headline(report);
    g_autofree char *id = short_id(field_text(item_at(field(report, "sessions"), 0), "id"));
    g_autofree char *quoted = store ? shell_quote(store) : NULL;
    bool concerns = streq(field_text(report, "verdict"), "findings");
    log_message("%s", extent);
    if (concerns)
        log_message("%s; %s: %s", headline, field_text(gravest, "kind"),
                    field_text(gravest, "summary"));
    else if (items_count(gaps))
        log_message("degraded: %s", json_object_get_string(item_at(gaps, 0)));
    else
        log_message("%s", headline);

    const char *session = concerns ? field_text(gravest, "session") : NULL;
    g_autofree char *focus = session ? short_id(session) : NULL;
    log_message("see: sudo sidelight report %s%s%s", focus ?: id, store ? " --store " : "",
                quoted ?: "");
}
