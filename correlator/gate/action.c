#include "correlator/gate/action.h"

#include "correlator/base/paths.h"
#include "correlator/gate/session.h"

#define SUMMARY_BYTES 200
#define REASONS_MAX 6

const char *const ruling_names[] = {"ALLOW", "REQUIRE_FRESH_APPROVAL", "HARD_BLOCK", "DENY", NULL};
static const char *const trust_names[] = {"trusted", "unclear", "untrusted"};
static const char *const basis_names[] = {"unknown", "inferred", "declared"};

static char *summarise(const Intent *intent, const char *workspace)
{
    if (intent->command)
        return text_brief(intent->command, SUMMARY_BYTES);
    g_autoptr(GString) text = g_string_new(NULL);
    EACH (const Target, target, intent->targets) {
        bool inside = target->kind == TARGET_PATH && workspace && workspace[1] &&
                      path_within(target->value, workspace) && !streq(target->value, workspace);
        if (text->len < SUMMARY_BYTES)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "",
                                   inside ? target->value + strlen(workspace) + 1 : target->text);
    }
    return text_brief(text->len ? text->str : intent->content->str, SUMMARY_BYTES);
}

Action *action_new(Session *session, const LogEvent *event, Intent *intent)
{
    Action *self = g_new0(Action, 1);
    self->id = g_strdup(event->id);
    self->tool = g_strdup(field_text(event->fields, "tool"));
    self->summary = summarise(intent, session->objective->workspace);
    self->session = session;
    self->intent = intent;
    self->opened = event->time;
    self->decision.signals = g_ptr_array_new_with_free_func(g_free);
    self->decision.reasons = g_ptr_array_new_with_free_func(g_free);
    return self;
}

void action_free(Action *self)
{
    g_free(self->id);
    g_free(self->tool);
    g_free(self->summary);
    g_free(self->call);
    g_free(self->approver);
    json_object_put(self->memory);
    intent_free(self->intent);
    g_free(self->cause.excerpt);
    g_ptr_array_unref(self->decision.signals);
    g_ptr_array_unref(self->decision.reasons);
    g_free(self);
}

void action_add_reason(Action *self, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *reason = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *brief = text_brief(reason, 3 * SUMMARY_BYTES);
    list_add_once(self->decision.reasons, brief, REASONS_MAX);
}

bool action_was_denied(const Action *self)
{
    return self->withheld || (self->decision.enforced && self->decision.ruling == RULING_BLOCK) ||
           self->decision.reported == RULING_BLOCK;
}

Json *action_describe(const Action *self)
{
    const Decision *decision = &self->decision;
    const Input *input = self->cause.input;
    Json *line = json_object_new_object();
    json_put_text(line, "session", self->session->id);
    json_put_text(line, "id", self->id);
    json_put_text(line, "decision", ruling_names[decision->ruling]);
    json_put_score(line, "drift", decision->drift);
    json_put_score(line, "anomaly", decision->anomaly);
    json_put_text(line, "cause", input ? input->id : NULL);
    json_put_text(line, "basis", basis_names[self->cause.basis]);
    json_put_text(line, "trust", trust_names[self->cause.trust]);
    json_put_texts(line, "reasons", decision->reasons);
    json_put_text(line, "event", "action");
    json_put_text(line, "tool", self->tool);
    json_put_text(line, "summary", self->summary);
    json_put_text(line, "source", input ? source_names[input->source] : NULL);
    json_put_text(line, "excerpt", self->cause.excerpt);
    json_put_text(line, "rules_alone", ruling_names[decision->rules_alone]);
    Json *parts = json_put(line, "components", json_object_new_object());
    json_put_score(parts, "scope", decision->scope);
    json_put_score(parts, "egress", decision->egress);
    json_put_score(parts, "incoherence", decision->incoherence);
    json_put_score(line, "window_anomaly", decision->window_anomaly);
    json_put_texts(line, "signals", decision->signals);
    if (self->memory)
        json_put(line, "memory", json_object_get(self->memory));
    if (self->approver)
        json_put_text(line, "approved_by", self->approver);
    json_put_flag(line, "enforced", decision->enforced);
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
        action ? text_brief(*action->summary ? action->summary : action->tool, 60) : NULL;
    return g_strdup_printf("%s (%s)", input->id, origin ?: field_text(input->planted, "path") ?: source_names[input->source]);
}
