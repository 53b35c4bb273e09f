#include "userspace/report/history_text.h"

#include <stdio.h>

#include "correlator/events/log_event.h"
#include "userspace/report/phrases.h"
#include "userspace/report/terminal.h"

static void show_input(const StoredInput *input, const char *whole_text, int indent)
{
    const char *action = short_step_id(input->action);
    show("%*sinput %s, %s%s%s: \"%s\"\n", indent, "", short_step_id(input->id),
         source_in_words(input->source), action ? " from action " : "", action ?: "",
         whole_text ?: input->text);
}

static void show_list(Json *list, const char *label, int indent)
{
    for (gsize i = 0; i < items_count(list); i++)
        show("%*s  %-8s %s\n", indent, "", i ? "" : label, text_at(list, i));
}

static void show_scores(const StoredDecision *decision, int indent)
{

    show("%*s  drift    %.2f (scope %g, egress %g, incoherence %g%s)\n", indent, "",
         decision->drift, decision->scope, decision->egress, decision->incoherence,
         decision->has_model_opinion ? ", with a model's opinion" : "");
    if (decision->has_baseline || decision->window_anomaly > 0)
        show("%*s  anomaly  %.2f (window %.2f)\n", indent, "", decision->anomaly,
             decision->window_anomaly);
    else
        show("%*s  anomaly  0.00 (no baseline yet)\n", indent, "");
    show_list(decision->signals, "signals", indent);
}

void history_show_finding(const StoredFinding *finding, int indent)
{
    g_autofree char *title = finding_title(finding);
    show("%*s  finding  %s %s: %s\n", indent, "", confidence_names[finding->confidence], title,
         finding->summary);
    EACH (const TriageRecord, record, finding->triage) {
        g_autofree char *date = date_text(record->time);
        g_autofree char *sentence = triage_sentence(record);
        show("%*s  triage   %s  %s\n", indent, "", date, sentence);
    }
}

static void show_decision(const History *self, const StoredDecision *decision, int indent)
{
    CallOutcome outcome = decision->outcome;
    const char *cause = short_step_id(decision->cause);
    const char *tool = decision->tool;
    show("%*s%s %s  ", indent, "", decision->event, short_step_id(decision->id));
    show_tint(outcome == CALL_ALLOWED || outcome == CALL_APPROVED ? TINT_GREEN : TINT_RED);
    show("%s", call_outcome_names[outcome]);
    show_tint(TINT_END);
    show("  %s%s%s\n", tool ?: "", tool ? ": " : "", decision->summary ?: "");
    if (cause)
        show("%*s  cause    %s (%s, %s, %s)\n", indent, "", cause,
             source_in_words(decision->source), decision->trust, decision->basis);
    else
        show("%*s  cause    %s\n", indent, "", decision->trust);
    if (tool)
        show_scores(decision, indent);
    show_list(decision->reasons, "why", indent);
    for (gsize i = 0; i < items_count(decision->answers); i++) {
        StoredAnswer answer = stored_answer_read(item_at(decision->answers, i));
        show("%*s  answer   %s%s%s\n", indent, "", answer.granted ? "approved" : "denied",
             answer.by ? " by " : ": ", answer.by ?: answer.why);
    }
    const GPtrArray *findings = history_findings_of(self, decision->id);
    EACH (const StoredFinding, finding, findings)
        history_show_finding(finding, indent);
}

void history_show_step(const History *self, const Step *step, const char *whole_text, int indent)
{
    if (step->is_decision) {
        g_autoptr(StoredDecision) decision = step_decision(step);
        show_decision(self, decision, indent);
        return;
    }
    g_auto(StoredInput) input = step_input(step);
    show_input(&input, whole_text, indent);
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
