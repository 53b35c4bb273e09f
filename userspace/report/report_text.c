/* The report for a terminal. */
#include "correlator/base/brief_path.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/events/log_event.h"
#include "userspace/report/outcome.h"
#include "userspace/report/phrases.h"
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

/*
 * How many spaces lead from the end of a text, which began at `column`, to the right-hand column.
 */
static int padding(const char *text, int column)
{
    return MAX(LEFT_WIDTH - column - (int)g_utf8_strlen(text, -1), 2);
}

static void show_heading(Tint tint, const char *level, const char *title, const char *session_id,
                         Micros at)
{
    g_autofree char *upper = g_ascii_strup(level, -1);
    g_autofree char *session = short_id(session_id ?: "");
    g_autofree char *time = clock_text(at, false);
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

static void show_cause(const StoredCause *cause)
{
    const char *excerpt = cause->excerpt;
    g_autofree char *brief = text_brief_keeping_name(cause_origin(cause), LEFT_WIDTH);
    show_label("cause");
    show("%s, input %s", brief, short_step_id(cause->id));
    if (cause->action)
        show(" from action %s", short_step_id(cause->action));
    show(" (%s)%s\n", cause->trust, excerpt ? ":" : "");
    g_autofree char *quote = excerpt ? text_brief(excerpt, EXCERPT_BYTES) : NULL;
    if (quote)
        show("           \"%s\"\n", quote);

    if (!cause->planted.session)
        return;
    g_autofree char *session = short_id(cause->planted.session);
    show_label("planted");
    show("by session %s, action %s, because input %s said so\n", session,
         short_step_id(cause->planted.action) ?: "unknown",
         short_step_id(cause->planted.origin) ?: "unknown");
}

static void show_said(const char *action, const StoredDecision *said, const StoredDecision *flagged)
{
    g_autofree char *call =
        g_strdup_printf("action %s  %s: %s", short_step_id(action), said->tool, said->summary);
    show_label("said");
    show("%s%*sdrift %.2f, %s\n", call, padding(call, 11), "", said->drift,
         call_outcome_names[(flagged ?: said)->outcome]);
}

static bool is_stated_in(const StoredFinding *finding, const char *reason)
{
    const char *excerpt = finding->cause.excerpt;
    return strstr(finding->summary ?: "", reason) ||
           (excerpt && *excerpt && strstr(reason, excerpt));
}

/* `finding` is the one under which the decision is shown, or NULL. What it has said is left out. */
static void show_why_stopped(const StoredDecision *decision, const StoredFinding *finding)
{
    Json *reasons = decision->reasons;
    const char *label = "why";
    for (gsize i = 0; i < items_count(reasons); i++) {
        const char *reason = text_at(reasons, i);
        if (finding && is_stated_in(finding, reason))
            continue;
        show_line(label, reason);
        label = "";
    }
    g_autofree char *how = call_how_to_allow(decision);
    if (how)
        show_line("to allow", how);
}

static void show_evidence(const StoredFinding *finding)
{
    for (guint i = 0; i < finding->evidence->len; i++) {
        const StoredEvidence *piece = finding->evidence->pdata[i];
        g_autofree char *time = clock_text(piece->time, true);
        g_autofree char *sentence = evidence_sentence(piece, finding->action);
        show_label(i == 0 ? "did" : "");
        show("%s  %s\n", time, sentence);
    }
}

static void show_triage(const StoredFinding *finding)
{
    for (guint i = 0; i < finding->triage->len; i++) {
        const TriageRecord *record = finding->triage->pdata[i];
        g_autofree char *date = date_text(record->time);
        g_autofree char *sentence = triage_sentence(record);
        show_label(i == 0 ? "triage" : "");
        show("%s  %s\n", date, sentence);
    }
}

static void show_next(const StoredFinding *finding)
{
    const StoredCause *cause = &finding->cause;
    g_autofree char *session = short_id(finding->session);
    g_autofree char *session_word = shell_quote(session);
    g_autofree char *input_word = shell_quote(short_step_id(cause->id) ?: "");
    show_label("next");
    show("%s", finding->next);
    if (cause->id && !streq(cause->trust, "trusted"))
        show("; sidelight chain %s --from %s", session_word, input_word);
    show("\n");
    show_label("");
    show("to close it: sidelight triage %s --as resolved\n", finding->id);
}

static Tint confidence_tint(Confidence confidence)
{
    if (confidence == CONFIDENCE_HIGH)
        return TINT_RED;
    return confidence == CONFIDENCE_MEDIUM ? TINT_YELLOW : TINT_BOLD;
}

void finding_show(const StoredFinding *finding, const StoredDecision *flagged)
{

    g_autofree char *title = finding_title(finding);
    show_heading(stored_finding_is_open(finding) ? confidence_tint(finding->confidence) : TINT_DIM,
                 confidence_names[finding->confidence], title, finding->session, finding->time);
    if (!streq(finding->kind, "exfiltration"))
        show_line("what", finding->summary);
    if (finding->container || finding->pod) {
        show_label("where");
        show("container %.12s%s%s\n", finding->container ?: "unknown", finding->pod ? ", pod " : "",
             finding->pod ?: "");
    }
    if (finding->cause.id)
        show_cause(&finding->cause);
    if (finding->action && finding->said)
        show_said(finding->action, finding->said, flagged);
    if (flagged)
        show_why_stopped(flagged, finding);

    show_evidence(finding);
    show_triage(finding);
    if (stored_finding_is_open(finding))
        show_next(finding);
}

static void show_flagged(const StoredDecision *decision)
{
    g_autofree char *title = g_strdup_printf("%s %s", decision->event, short_step_id(decision->id));
    show_heading(TINT_BOLD, call_outcome_names[decision->outcome], title, decision->session,
                 decision->time);
    if (decision->tool) {
        show_label("said");
        show("%s: %s\n", decision->tool, decision->summary);
    }
    show_why_stopped(decision, NULL);
}

static char *describe_extent(const Report *report)
{
    const StoredSession *first_session = report->sessions->pdata[0];
    g_autofree char *first = short_id(first_session->id);
    g_autofree char *extent = report_extent(report);
    g_autoptr(GHashTable) ids = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const StoredSession, session, report->sessions)
        g_hash_table_add(ids, (char *)session->id);
    if (g_hash_table_size(ids) == 1)
        return g_strdup_printf("session %s: %s", first, extent);
    return g_strdup_printf("session %s and %u more: %s", first, g_hash_table_size(ids) - 1, extent);
}

static void show_gaps(const GPtrArray *gaps)
{
    EACH (const ReportGap, gap, gaps) {
        g_autofree char *date = gap->time ? date_text(gap->time) : NULL;
        show_label("gap");
        show("%s: %s\n", gap->name, gap->detail);
        show_label("");
        if (date)
            show("at %s; ", date);
        show("%s\n", gap_advice(gap->name));
    }
}

/* A note starts with a name that is meant for programs, so only the rest is shown. */
static void show_notes(const GPtrArray *notes)
{
    EACH (const char, note, notes) {
        const char *after_name = strstr(note, ": ");
        show_label("note");
        show("%s\n", after_name ? after_name + strlen(": ") : note);
    }
}

static void show_resources(const Resources *resources)
{
    gint64 processes = resources->processes;
    g_autofree char *peak = g_format_size(resources->peak_bytes);
    g_autofree char *written = g_format_size(resources->written_bytes);
    if (processes == 0)
        return;
    show_label("used");
    show("%" G_GINT64_FORMAT " process%s, %.1f s of CPU, %s of memory at most, %s written\n",
         processes, processes == 1 ? "" : "es", (double)resources->cpu_ms / 1000, peak, written);
}

/* A clean verdict is green only if the headline has nothing to add, such as stopped calls. */
static Tint verdict_tint(Verdict verdict, const char *headline)
{
    if (verdict == VERDICT_CLEAN)
        return streq(headline, verdict_names[verdict]) ? TINT_GREEN : TINT_BOLD;
    return verdict == VERDICT_DEGRADED ? TINT_YELLOW : TINT_RED;
}

static void show_suppressed(const GPtrArray *all)
{
    EACH (const StoredFinding, hidden, all) {
        show_label("hidden");
        show("%" G_GINT64_FORMAT " %s by [suppress %s]: %s\n", hidden->count, hidden->kind,
             hidden->rule, hidden->reason);
    }
}

void report_show(const Report *report, bool all)
{
    g_autofree char *headline = report_headline(report);
    g_autofree char *extent = describe_extent(report);
    show_tint(verdict_tint(report->verdict, headline));
    show("%s", headline);
    show_tint(TINT_END);
    show("\n");
    show("%s\n", extent);
    show_gaps(report->coverage.gaps);
    show_notes(report->coverage.notes);
    show_resources(&report->resources);
    show_suppressed(report->suppressed);

    gsize low = all ? 0 : report_count(report, CONFIDENCE_LOW);
    g_autoptr(GPtrArray) flagged = report_list_flagged(report);
    for (gsize i = 0; i + low < report->findings->len; i++) {
        const StoredFinding *finding = report->findings->pdata[i];
        show("\n");
        finding_show(finding, report_take_flagged(flagged, finding));
    }

    guint shown = all ? flagged->len : MIN(flagged->len, STOPPED_SHOWN);
    for (guint i = 0; i < shown; i++) {
        show("\n");
        show_flagged(flagged->pdata[i]);
    }
    report_changes_show(&report->changes, all);
    if (low || shown < flagged->len) {
        show("\n");
        show("--all shows %zu more of low confidence, and %u more flagged.\n", low,
             flagged->len - shown);
    }
}

void report_summarise(const Report *report, const char *store)
{
    const StoredSession *first = report->sessions->pdata[0];
    const StoredFinding *gravest =
        report->verdict == VERDICT_FINDINGS ? report->findings->pdata[0] : NULL;
    const GPtrArray *gaps = report->coverage.gaps;
    g_autofree char *gap = gaps->len ? report_gap_line(gaps->pdata[0]) : NULL;
    g_autofree char *extent = describe_extent(report);
    g_autofree char *headline = report_headline(report);

    g_autofree char *quoted = store ? shell_quote(store) : NULL;

    log_message("%s", extent);
    if (gravest)
        log_message("%s; %s: %s", headline, gravest->kind, gravest->summary);
    else if (gap)
        log_message("degraded: %s", gap);
    else
        log_message("%s", headline);

    g_autofree char *id = short_id(gravest && gravest->session ? gravest->session : first->id);
    log_message("see: sudo sidelight report %s%s%s", id, store ? " --store " : "", quoted ?: "");
}
