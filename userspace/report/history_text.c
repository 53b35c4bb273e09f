#include "userspace/report/history_text.h"

#include <stdio.h>

#include "correlator/events/log_event.h"
#include "userspace/report/outcome.h"
#include "userspace/report/terminal.h"
#include "userspace/report/wording.h"

static void show_input(Json *input, int indent)
{
    const char *action = short_step_id(field_text(input, "action"));
    show("%*sinput %s, %s%s%s: \"%s\"\n", indent, "", short_step_id(field_text(input, "id")),
         source_in_words(field_text(input, "source")), action ? " from action " : "", action ?: "",
         field_text(input, "text"));
}

static void show_list(Json *list, const char *label, int indent)
{
    for (gsize i = 0; i < items_count(list); i++)
        show("%*s  %-8s %s\n", indent, "", i ? "" : label,
             json_object_get_string(item_at(list, i)));
}

static void show_scores(Json *decision, int indent)
{
    Json *parts = field(decision, "components");
    show("%*s  drift    %.2f (scope %g, egress %g, incoherence %g%s)\n", indent, "",
         field_number(decision, "drift"), field_number(parts, "scope"),
         field_number(parts, "egress"), field_number(parts, "incoherence"),
         field(decision, "model") ? ", with a model's opinion" : "");
    if (field_flag(decision, "baseline") || field_number(decision, "window_anomaly") > 0)
        show("%*s  anomaly  %.2f (window %.2f)\n", indent, "", field_number(decision, "anomaly"),
             field_number(decision, "window_anomaly"));
    else
        show("%*s  anomaly  0.00 (no baseline yet)\n", indent, "");
    show_list(field(decision, "signals"), "signals", indent);
}

void history_show_finding(Json *finding, int indent)
{
    g_autofree char *title = finding_title(finding);
    show("%*s  finding  %s %s: %s\n", indent, "", field_text(finding, "confidence"), title,
         field_text(finding, "summary"));
    for (gsize i = 0; i < items_count(field(finding, "triage")); i++) {
        Json *record = item_at(field(finding, "triage"), i);
        g_autofree char *date = date_text(field_time(record, "ts"));
        g_autofree char *sentence = triage_sentence(record);
        show("%*s  triage   %s  %s\n", indent, "", date, sentence);
    }
}

static void show_decision(const History *self, Json *decision, int indent)
{
    CallOutcome outcome = call_outcome_of(decision);
    const char *cause = short_step_id(field_text(decision, "cause"));
    const char *tool = field_text(decision, "tool");
    show("%*s%s %s  ", indent, "", field_text(decision, "event"),
         short_step_id(field_text(decision, "id")));
    show_tint(outcome == CALL_ALLOWED || outcome == CALL_APPROVED ? TINT_GREEN : TINT_RED);
    show("%s", call_outcome_names[outcome]);
    show_tint(TINT_END);
    show("  %s%s%s\n", tool ?: "", tool ? ": " : "", field_text(decision, "summary") ?: "");
    if (cause)
        show("%*s  cause    %s (%s, %s, %s)\n", indent, "", cause,
             source_in_words(field_text(decision, "source")), field_text(decision, "trust"),
             field_text(decision, "basis"));
    else
        show("%*s  cause    %s\n", indent, "", field_text(decision, "trust"));
    if (tool)
        show_scores(decision, indent);
    show_list(field(decision, "reasons"), "why", indent);
    for (gsize i = 0; i < items_count(field(decision, "answers")); i++) {
        Json *answer = item_at(field(decision, "answers"), i);
        show("%*s  answer   %s%s%s\n", indent, "",
             field_flag(answer, "granted") ? "approved" : "denied",
             field(answer, "by") ? " by " : ": ",
             field_text(answer, "by") ?: field_text(answer, "why"));
    }
    Json *findings = history_findings_of(self, field_text(decision, "id"));
    for (gsize i = 0; i < items_count(findings); i++)
        history_show_finding(item_at(findings, i), indent);
}

void history_show_step(const History *self, Json *step, int indent)
{
    if (field(step, "decision"))
        show_decision(self, step, indent);
    else
        show_input(step, indent);
}

void steps_show_json(const GPtrArray *steps, bool decisions, StepAmendFunc *amend, void *data)
{
    const char *separator = "";
    putchar('[');
    EACH (const Step, step, steps) {
        if (step->is_decision != decisions)
            continue;
        g_autoptr(Json) description = step_describe(step);
        if (amend)
            amend(step, description, data);
        show_json_after(separator, description);
        separator = ",";
    }
    putchar(']');
}
