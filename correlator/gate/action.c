#include "correlator/gate/action.h"

#include "correlator/base/paths.h"

#define SUMMARY_BYTES 200

const char *const ruling_names[] = {"ALLOW", "REQUIRE_FRESH_APPROVAL", "HARD_BLOCK", "DENY", NULL};
static const char *const trust_names[] = {"trusted", "unclear", "untrusted"};
static const char *const basis_names[] = {"unknown", "inferred", "declared"};

static char *summarise(const ToolCall *call, const char *workspace)
{
    if (call->command)
        return text_brief(call->command, SUMMARY_BYTES);
    g_autoptr(GString) text = g_string_new(NULL);
    EACH (const Target, target, call->targets) {
        bool inside = target->kind == TARGET_PATH && workspace && workspace[1] &&
                      path_within(target->value, workspace) && !streq(target->value, workspace);
        if (text->len < SUMMARY_BYTES)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "",
                                   inside ? target->value + strlen(workspace) + 1 : target->text);
    }
    return text_brief(text->len ? text->str : call->content->str, SUMMARY_BYTES);
}

Action *action_new(Session *session, const LogEvent *event, ToolCall *call, const char *workspace)
{
    Action *self = g_new0(Action, 1);
    self->id = g_strdup(event->id);
    self->summary = summarise(call, workspace);
    self->session = session;
    self->call = call;
    self->assessments = g_array_sized_new(FALSE, FALSE, sizeof(Assessment), call->acts->len);
    self->target_statuses = g_new0(TargetStatus, call->targets->len);
    self->opened = event->time;
    return self;
}

void action_free(Action *self)
{
    g_free(self->id);
    g_free(self->summary);
    g_free(self->request);
    g_free(self->digest);
    g_free(self->approver);
    g_free(self->target_statuses);
    g_free(self->cause.excerpt);
    json_object_put(self->memory);
    tool_call_free(self->call);
    g_array_unref(self->assessments);
    g_ptr_array_unref(self->anomaly.signals);
    g_ptr_array_unref(self->reasons);
    g_free(self);
}

bool action_was_denied(const Action *self)
{
    return self->withheld || (self->enforced && self->decision.ruling == RULING_BLOCK) ||
           self->reported == RULING_BLOCK;
}

Json *action_describe(const Action *self, const char *session_id)
{
    const Decision *decision = &self->decision;
    const Input *input = self->cause.input;
    Json *line = json_object_new_object();
    json_put_text(line, "session", session_id);
    json_put_text(line, "id", self->id);
    json_put_text(line, "decision", ruling_names[decision->ruling]);
    json_put_score(line, "drift", self->drift.total);
    json_put_score(line, "anomaly", self->anomaly.score);
    json_put_text(line, "cause", input ? input->id : NULL);
    json_put_text(line, "basis", basis_names[self->cause.basis]);
    json_put_text(line, "trust", trust_names[self->cause.trust]);
    json_put_texts(line, "reasons", self->reasons);
    if (decision->liftable)
        json_put_text(line, "request", self->request);
    json_put_text(line, "event", "action");
    json_put_text(line, "tool", self->call->tool);
    json_put_text(line, "summary", self->summary);
    json_put_text(line, "source", input ? source_names[input->source] : NULL);
    json_put_text(line, "excerpt", self->cause.excerpt);
    json_put_text(line, "rules_alone", ruling_names[decision->rules_alone]);
    if (decision->rule)
        json_put_text(line, "rule", decision->rule->name);
    if (decision->grantable)
        json_put_flag(line, "grantable", true);
    Json *parts = json_put(line, "components", json_object_new_object());
    json_put_score(parts, "scope", self->drift.scope);
    json_put_score(parts, "egress", self->drift.egress);
    json_put_score(parts, "incoherence", self->drift.incoherence);
    json_put_score(line, "window_anomaly", self->anomaly.window_score);
    json_put_texts(line, "signals", self->anomaly.signals);
    if (self->memory)
        json_put(line, "memory", json_object_get(self->memory));
    if (self->approver)
        json_put_text(line, "approved_by", self->approver);
    json_put_flag(line, "enforced", self->enforced);
    return line;
}

Json *cause_describe(const Cause *cause)
{
    const Input *input = cause->input;
    if (!input)
        return NULL;
    Json *object = json_object_new_object();
    json_put_text(object, "id", input->id);
    json_put_text(object, "source", source_names[input->source]);
    json_put_text(object, "trust", trust_names[cause->trust]);
    json_put_text(object, "basis", basis_names[cause->basis]);
    json_put_text(object, "action", input->action ? input->action->id : NULL);
    json_put_text(object, "origin", input->action ? input->action->summary : NULL);
    json_put_text(object, "excerpt", cause->excerpt);
    if (input->planted) {
        json_put_copy(object, "origin", input->planted, "path");
        json_put(object, "planted", json_object_get(input->planted));
    }
    return object;
}

char *input_label(const Input *input)
{
    const Action *action = input->action;
    g_autofree char *origin =
        action ? text_brief(*action->summary ? action->summary : action->call->tool, 60) : NULL;
    return g_strdup_printf("%s (%s)", input->id, origin ?: field_text(input->planted, "path") ?: source_names[input->source]);
}
