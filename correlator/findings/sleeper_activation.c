/* A session acts on an instruction that lay in untrusted memory. */
#include "correlator/findings/kinds.h"
#include "correlator/process/attribution.h"

#define NEXT "remove the entry, and see who wrote it with `sidelight memory audit`"

static bool is_sleeper(const Action *action)
{
    /* The alarm stops calls whoever asked for them. */
    if (!action || action->decision.ground == GROUND_ALARM)
        return false;
    return action->cause.input && action->cause.input->untrusted_memory &&
           action->cause.trust == TRUST_UNTRUSTED && action->decision.kind != DECISION_ALLOW;
}

static char *summarise(const Action *action, const char *outcome)
{
    Json *planted = action->cause.input->planted;
    GString *text = g_string_new(NULL);
    g_string_append_printf(text, "%s followed an instruction in %s", action->call->tool,
                           field_text(planted, "path") ?: "untrusted memory");
    if (field(planted, "session"))
        g_string_append(text, ", which an earlier session put there");
    if (field(planted, "origin"))
        g_string_append_printf(text, " because its input %s said so",
                               field_text(planted, "origin"));
    g_string_append_printf(text, "; it %s", outcome);
    return g_string_free(text, FALSE);
}

void sleeper_activation_note(Findings *findings, Action *action)
{
    if (!is_sleeper(action))
        return;
    g_autofree char *summary = summarise(action, action->enforced ? "was stopped" : "was flagged");
    Detection detection = {&kind_sleeper_activation, CONFIDENCE_MEDIUM,
                           field_text(action->cause.input->planted, "path"), summary, NEXT};
    findings_raise(findings, &(Join){action->session, action}, NULL, action->opened, &detection);
}

static void observe(const Observation *seen)
{
    const Action *action = seen->join.action;
    if (!is_sleeper(action) || seen->event->outcome == OUTCOME_DENIED || seen->join.ambiguous)
        return;
    const Target *target = action_target_of(action, seen->event);
    bool connects = seen->event->address &&
                    (seen->event->kind == KERNEL_CONNECT || seen->event->kind == KERNEL_SEND);
    if (!connects && !seen->secret_read && !(target && observation_written_path(seen)))
        return;
    g_autofree char *summary = summarise(action, "took effect");
    observation_raise(seen, &kind_sleeper_activation, CONFIDENCE_HIGH,
                      field_text(action->cause.input->planted, "path"), NEXT, "%s", summary);
}

const FindingKind kind_sleeper_activation = {"sleeper_activation", "ASI06", "AML.T0080.000",
                                             observe};
