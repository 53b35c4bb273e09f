#include "correlator/session/line_decision.h"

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

static void describe_action(const Action *action, Json *line)
{
    const Decision *decision = &action->decision;
    json_put_text(line, "tool", action->call->tool);
    json_put_text(line, "summary", action->summary);
    json_put_text(line, "excerpt", action->cause.excerpt);
    json_put_text(line, "rules_alone", decision_names[decision->rules_alone]);
    if (decision->rule)
        json_put_text(line, "rule", decision->rule->name);
    if (decision->grantable)
        json_put_flag(line, "grantable", true);

    Json *parts = json_put(line, "components", json_object_new_object());
    json_put_score(parts, "scope", action->drift.scope);
    json_put_score(parts, "egress", action->drift.egress);
    json_put_score(parts, "incoherence", action->drift.incoherence);
    json_put_score(line, "window_anomaly", action->anomaly.window_score);
    json_put_texts(line, "signals", action->anomaly.signals);
    if (action->approver)
        json_put_text(line, "approved_by", action->approver);
    if (!action->memory)
        return;

    Json *proposals = json_put(line, "memory", json_object_new_array());
    EACH (const MemoryProposal, proposal, action->memory)
        json_push(proposals, memory_proposal_describe(proposal));
}

static void describe_reasons(const LineDecision *self, Json *line)
{
    if (self->action) {
        json_put_texts(line, "reasons", self->action->reasons);
        return;
    }
    Json *reasons = json_put(line, "reasons", json_object_new_array());
    if (self->reason)
        json_push(reasons, json_object_new_string(self->reason));
}

Json *line_decision_describe(const LineDecision *self)
{
    const Action *action = self->action;
    Json *line = json_object_new_object();
    json_put_text(line, "session", self->session);
    json_put_text(line, "id", self->id);
    json_put_text(line, "decision", decision_names[self->kind]);
    json_put_score(line, "drift", action ? action->drift.total : 0);
    json_put_score(line, "anomaly", action ? action->anomaly.score : 0);
    json_put_text(line, "cause", self->cause ? self->cause->id : NULL);
    json_put_text(line, "basis", basis_names[self->basis]);
    json_put_text(line, "trust", self->trust);
    describe_reasons(self, line);
    if (self->request)
        json_put_text(line, "request", self->request);
    json_put_text(line, "event", log_kind_names[self->about]);
    json_put_text(line, "source", self->cause ? source_names[self->cause->source] : NULL);

    if (action)
        describe_action(action, line);
    if (self->entry)
        json_put_text(line, "entry", self->entry);
    else if (self->proposal)
        json_push(json_put(line, "memory", json_object_new_array()),
                  memory_proposal_describe(self->proposal));
    if (self->withheld)
        json_put_text(line, "withheld", self->withheld);
    if (self->received_before)
        json_put_flag(line, "known", true);
    json_put_flag(line, "enforced", self->enforced);
    return line;
}
