#include "userspace/report/phrases.h"

#include "correlator/events/log_event.h"
#include "userspace/report/terminal.h"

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

static gint64 count_suppressed(const Report *report)
{
    gint64 count = 0;
    EACH (const StoredFinding, finding, report->suppressed)
        count += finding->count;
    return count;
}

char *report_headline(const Report *report)
{
    GString *text = g_string_new(verdict_names[report->verdict]);
    const Coverage *coverage = &report->coverage;
    const char *lead = ", with ";
    if (report->verdict == VERDICT_FINDINGS) {
        gint64 high = report_count(report, CONFIDENCE_HIGH);
        gint64 medium = report_count(report, CONFIDENCE_MEDIUM);
        g_string_append_printf(text, ": %" G_GINT64_FORMAT " high, %" G_GINT64_FORMAT " medium",
                               high, medium);
        lead = "; ";
        append_count(text, &lead, high + medium - report_count_open(report, CONFIDENCE_MEDIUM),
                     NULL, "closed");
    } else {
        append_count(text, &lead, coverage->stopped, "call", "stopped");
        append_count(text, &lead, coverage->observed, "call", "flagged but let through");
    }
    append_count(text, &lead, count_suppressed(report), "finding", "suppressed");
    return g_string_free(text, FALSE);
}

char *report_extent(const Report *report)
{
    const Coverage *coverage = &report->coverage;
    gint64 hosts = report->fleet.host_count;
    gint64 sessions = (gint64)items_count(report->fleet.sessions);
    if (report->fleet.hosts)
        return g_strdup_printf("%" G_GINT64_FORMAT " session%s on %" G_GINT64_FORMAT " host%s%s%s",
                               sessions, plural(sessions), hosts, plural(hosts), hosts ? ": " : "",
                               report->fleet.states);

    gint64 decisions = coverage->decisions;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%" G_GINT64_FORMAT " action%s, %" G_GINT64_FORMAT " stopped",
                           decisions, plural(decisions), coverage->stopped);

    const char *lead = ", ";
    append_count(text, &lead, coverage->approved, NULL, "approved");
    append_count(text, &lead, coverage->observed, NULL, "flagged but let through");
    if (coverage->backend)
        g_string_append_printf(
            text, "; %" G_GINT64_FORMAT " kernel events, %" G_GINT64_FORMAT " lost (%s)",
            coverage->events, coverage->lost, coverage->backend);
    return g_string_free(text, FALSE);
}

static const char *state_in_words(const char *state)
{
    return streq(state, TRIAGE_FALSE_ALARM) ? "false alarm" : state;
}

char *finding_title(const StoredFinding *finding)
{
    GString *text = g_string_new(finding->kind);
    const char *state = finding->state;
    if (finding->recoverable)
        g_string_append(text, ", recoverable");
    if (finding->prevented)
        g_string_append(text, ", prevented");
    if (state && !streq(state, TRIAGE_OPEN))
        g_string_append_printf(text, " (%s)", state_in_words(state));
    return g_string_free(text, FALSE);
}

char *evidence_sentence(const StoredEvidence *evidence, const char *action)
{
    const char *what = evidence->text ?: evidence->kind ?: "";
    const char *other = evidence->action;
    GString *text = g_string_new(evidence->program);
    if (evidence->has_pid)
        g_string_append_printf(text, " (pid %" G_GINT64_FORMAT ") ", evidence->pid);
    else
        g_string_append(text, ": ");

    if (evidence->bytes && g_str_has_prefix(what, "sent data"))
        g_string_append_printf(text, "sent %" G_GINT64_FORMAT " B%s", evidence->bytes,
                               what + strlen("sent data"));
    else
        g_string_append(text, what);

    /* Evidence that was exported without text is described by its kind and its object. */
    const char *object = evidence->path ?: evidence->address;
    if (!evidence->text && object)
        g_string_append_printf(text, " %s", object);
    if (evidence->count > 1 && !evidence->bytes)
        g_string_append_printf(text, ", %" G_GINT64_FORMAT " times", evidence->count);
    if (other && !streq(other, action))
        g_string_append_printf(text, ", in action %s", short_step_id(other));
    if (evidence->ambiguous)
        g_string_append(text, " (joined by time alone, among several calls)");
    return g_string_free(text, FALSE);
}

char *triage_sentence(const TriageRecord *record)
{
    const char *note = record->note;
    return g_strdup_printf("%s marked it %s%s%s", record->by, state_in_words(record->state),
                           note ? ": " : "", note ?: "");
}

const char *cause_origin(const StoredCause *cause)
{
    const char *origin = cause->origin;
    return origin && *origin ? origin : source_in_words(cause->source);
}
