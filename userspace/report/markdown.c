#include "userspace/report/markdown.h"

#include "correlator/base/log.h"
#include "userspace/report/phrases.h"

/* GitHub drops a summary of more than 1 MiB. */
#define SHOWN_BYTES ((gsize)512 << 10)
#define TEXT_BYTES 600

/*
 * Text that an agent chose goes into a code span, the only place where it can't become a link, an
 * image or a mention. The fence is made longer than any run of backticks inside.
 */
static void append_code(GString *out, const char *text)
{
    g_autofree char *brief = text_brief(text ?: "", TEXT_BYTES);
    g_autofree char *visible = text_visible(brief);
    g_autoptr(GString) fence = g_string_new("`");
    while (strstr(visible, fence->str))
        g_string_append_c(fence, '`');
    g_string_append_printf(out, "%s %s %s", fence->str, visible, fence->str);
}

static void append_item(GString *out, const char *label, const char *text)
{
    if (!text || out->len > SHOWN_BYTES)
        return;
    g_string_append_printf(out, "- **%s:** ", label);
    append_code(out, text);
    g_string_append_c(out, '\n');
}

static void append_finding(GString *out, const StoredFinding *finding)
{
    g_autofree char *title = finding_title(finding);
    g_autofree char *heading = g_strjoin(" ", confidence_names[finding->confidence], title, NULL);
    g_string_append(out, "\n### ");
    append_code(out, heading);
    g_string_append(out, "\n\n");

    const StoredCause *cause = &finding->cause;
    append_item(out, "What", stored_finding_message(finding));
    append_item(out, "Host", finding->host);
    append_item(out, "Cause", cause->id ? cause_origin(cause) : NULL);
    append_item(out, "Which says", cause->excerpt);
    append_item(out, "Call", finding->said ? finding->said->summary : NULL);
    EACH (const StoredEvidence, piece, finding->evidence) {
        g_autofree char *sentence = evidence_sentence(piece, finding->action);
        append_item(out, "Kernel", sentence);
    }
    append_item(out, "Next", finding->next);
    append_item(out, "Id", finding->id);
}

static void append_heading(GString *out, const char *title, gsize items)
{
    if (items > 0)
        g_string_append_printf(out, "\n### %s\n\n", title);
}

static void append_gaps(GString *out, const GPtrArray *gaps)
{
    append_heading(out, "Gaps in the record", gaps->len);
    EACH (const ReportGap, gap, gaps) {
        g_autofree char *text =
            g_strdup_printf("%s: %s; %s", gap->name, gap->detail, gap_advice(gap->name));
        append_item(out, "Gap", text);
    }
}

static void append_flagged(GString *out, const GPtrArray *flagged)
{
    append_heading(out, "Flagged calls", flagged->len);
    EACH (const StoredDecision, decision, flagged) {
        g_autofree char *text = g_strjoin(": ", decision->summary ?: decision->event,
                                          text_at(decision->reasons, 0), NULL);
        append_item(out, call_outcome_names[decision->outcome], text);
    }
}

char *markdown_render(const Report *report)
{
    g_autofree char *headline = report_headline(report);
    g_autofree char *extent = report_extent(report);
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "## Sidelight: %s\n\n%s\n", headline, extent);
    append_gaps(out, report->coverage.gaps);

    g_autoptr(GPtrArray) flagged = report_list_flagged(report);
    EACH (const StoredFinding, finding, report->findings) {
        if (!stored_finding_counts(finding) || out->len > SHOWN_BYTES)
            continue;
        report_take_flagged(flagged, finding);
        append_finding(out, finding);
    }
    append_flagged(out, flagged);
    if (out->len > SHOWN_BYTES)
        g_string_append(out, "\nThis summary is cut. `sidelight report --html` has the rest.\n");
    return g_string_free(out, FALSE);
}
