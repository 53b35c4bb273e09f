#include "userspace/report/markdown.h"

#include "correlator/base/log.h"
#include "userspace/report/finding.h"
#include "userspace/report/wording.h"

/* GitHub drops a summary of more than 1 MiB. */
#define SHOWN_BYTES ((gsize)512 << 10)
#define TEXT_BYTES 600

/* Only in a code span is nothing a link, an image or a mention. Its fence is longer than any run
 * inside. */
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

static void append_finding(GString *out, Json *finding)
{
    g_autofree char *title = finding_title(finding);
    g_autofree char *heading = g_strjoin(" ", field_text(finding, "confidence"), title, NULL);
    g_string_append(out, "\n### ");
    append_code(out, heading);
    g_string_append(out, "\n\n");

    Json *cause = field(finding, "cause");
    append_item(out, "What", field_text(finding, "summary") ?: field_text(finding, "title"));
    append_item(out, "Host", field_text(finding, "host"));
    append_item(out, "Cause", cause ? cause_origin(cause) : NULL);
    append_item(out, "Which says", field_text(cause, "excerpt"));
    append_item(out, "Call", field_text(field(finding, "said"), "summary"));
    for (gsize i = 0; i < items_count(field(finding, "evidence")); i++) {
        g_autofree char *sentence = evidence_sentence(item_at(field(finding, "evidence"), i),
                                                      field_text(finding, "action"));
        append_item(out, "Kernel", sentence);
    }
    append_item(out, "Next", field_text(finding, "next"));
    append_item(out, "Id", field_text(finding, "id"));
}

static void append_heading(GString *out, const char *title, gsize items)
{
    if (items > 0)
        g_string_append_printf(out, "\n### %s\n\n", title);
}

static void append_gaps(GString *out, Json *gaps)
{
    append_heading(out, "Gaps in the record", items_count(gaps));
    for (gsize i = 0; i < items_count(gaps); i++) {
        Json *gap = item_at(gaps, i);
        g_autofree char *text = g_strdup_printf("%s: %s; %s", field_text(gap, "name"),
                                                field_text(gap, "detail"), field_text(gap, "next"));
        append_item(out, "Gap", text);
    }
}

static void append_flagged(GString *out, const GPtrArray *flagged)
{
    append_heading(out, "Flagged calls", flagged->len);
    EACH (Json, decision, flagged) {
        g_autofree char *text =
            g_strjoin(": ", field_text(decision, "summary") ?: field_text(decision, "event"),
                      json_object_get_string(item_at(field(decision, "reasons"), 0)), NULL);
        append_item(out, field_text(decision, "outcome"), text);
    }
}

char *markdown_render(Json *report)
{
    g_autofree char *headline = report_headline(report);
    g_autofree char *extent = report_extent(report);
    GString *out = g_string_new(NULL);
    g_string_append_printf(out, "## Sidelight: %s\n\n%s\n", headline, extent);
    append_gaps(out, field(field(report, "coverage"), "gap_details"));

    Json *findings = field(report, "findings");
    g_autoptr(GPtrArray) flagged = report_list_flagged(report);
    for (gsize i = 0; i < items_count(findings) && out->len <= SHOWN_BYTES; i++) {
        if (streq(field_text(item_at(findings, i), "confidence"), "low"))
            continue;
        finding_take_call(item_at(findings, i), flagged);
        append_finding(out, item_at(findings, i));
    }
    append_flagged(out, flagged);
    if (out->len > SHOWN_BYTES)
        g_string_append(out, "\nThis summary is cut. `sidelight report --html` has the rest.\n");
    return g_string_free(out, FALSE);
}
