#include "correlator/session/line_decision.h"

#include "correlator/base/json_text.h"

LineDecision line_decision_of_action(const Action *action, const char *session_id)
{
    return (LineDecision){
        .about = LOG_ACTION,
        .session = session_id,
        .id = action->id,
        .kind = action->decision.kind,
        .enforced = action->enforced,
        .reason = action->reasons->len ? action->reasons->pdata[0] : NULL,
        .request = action->decision.liftable ? action->request : NULL,
        .grantable = action->decision.grantable,
        .action = action,
        .cause = action->cause.input,
        .basis = action->cause.basis,
        .trust = trust_names[action->cause.trust],
    };
}

static Trust trust_of(const Input *cause)
{
    if (!cause)
        return TRUST_UNCLEAR;
    return cause->trusted ? TRUST_TRUSTED : TRUST_UNTRUSTED;
}

LineDecision line_decision_new(const LogEvent *event, const Input *cause, const char *reason)
{
    return (LineDecision){
        .about = event->kind,
        .session = event->session,
        .id = event->id,
        .kind = reason ? DECISION_DENY : DECISION_ALLOW,
        .enforced = true,
        .reason = reason,
        .cause = cause,
        .basis = cause ? BASIS_DECLARED : BASIS_UNKNOWN,
        .trust = trust_names[trust_of(cause)],
    };
}

static void write_proposals(GString *out, const MemoryProposal *const *proposals, guint count)
{
    g_autoptr(Json) list = json_object_new_array();
    for (guint i = 0; i < count; i++)
        json_push(list, memory_proposal_describe(proposals[i]));
    json_write_name(out, "memory");
    g_string_append(out, object_text(list));
}

static void write_action(const Action *action, GString *out)
{
    const Decision *decision = &action->decision;
    json_write_text(out, "tool", action->call->tool);
    json_write_text(out, "summary", action->summary);
    json_write_text(out, "excerpt", action->cause.excerpt);
    json_write_text(out, "rules_alone", decision_names[decision->rules_alone]);
    if (decision->rule)
        json_write_text(out, "rule", decision->rule->name);
    if (decision->grantable)
        g_string_append(out, ",\"grantable\":true");

    g_string_append(out, ",\"components\":{\"scope\":");
    g_string_append(out, score_text(action->drift.scope).digits);
    json_write_score(out, "egress", action->drift.egress);
    json_write_score(out, "incoherence", action->drift.incoherence);
    g_string_append_c(out, '}');

    const GPtrArray *signals = action->anomaly.signals;
    json_write_score(out, "window_anomaly", action->anomaly.window_score);
    json_write_texts(out, "signals", (char **)signals->pdata, signals->len);
    if (action->approver)
        json_write_text(out, "approved_by", action->approver);
    if (action->memory)
        write_proposals(out, (void *)action->memory->pdata, action->memory->len);
}

void line_decision_write(const LineDecision *self, GString *out)
{
    const Action *action = self->action;
    g_string_append(out, "{\"session\":");
    json_write_string(out, self->session);
    json_write_text(out, "id", self->id);
    json_write_text(out, "decision", decision_names[self->kind]);
    json_write_score(out, "drift", action ? action->drift.total : 0);
    json_write_score(out, "anomaly", action ? action->anomaly.score : 0);
    json_write_text(out, "cause", self->cause ? self->cause->id : NULL);
    json_write_text(out, "basis", basis_names[self->basis]);
    json_write_text(out, "trust", self->trust);
    if (action)
        json_write_texts(out, "reasons", (char **)action->reasons->pdata, action->reasons->len);
    else
        json_write_texts(out, "reasons", (char **)&self->reason, self->reason != NULL);
    if (self->request)
        json_write_text(out, "request", self->request);
    json_write_text(out, "event", log_kind_names[self->about]);
    json_write_text(out, "source", self->cause ? source_names[self->cause->source] : NULL);

    if (action)
        write_action(action, out);
    if (self->entry)
        json_write_text(out, "entry", self->entry);
    else if (self->proposal)
        write_proposals(out, &self->proposal, 1);
    if (self->withheld)
        json_write_text(out, "withheld", self->withheld);
    if (self->received_before)
        g_string_append(out, ",\"known\":true");
    g_string_append(out, self->enforced ? ",\"enforced\":true}" : ",\"enforced\":false}");
}

Json *line_decision_describe(const LineDecision *self)
{
    g_autoptr(GString) line = g_string_new(NULL);
    line_decision_write(self, line);
    return object_parse(line->str, line->len, NULL);
}
