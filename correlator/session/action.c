#include "correlator/session/action.h"

#include "correlator/base/brief_path.h"
#include "correlator/base/paths.h"

#define SUMMARY_BYTES 200

const char *const decision_names[] = {"ALLOW", "REQUIRE_FRESH_APPROVAL", "HARD_BLOCK", "DENY",
                                      NULL};
const char *const trust_names[] = {"trusted", "unclear", "untrusted"};
const char *const basis_names[] = {"unknown", "inferred", "declared"};

static char *summarise(const ParsedCall *call, const char *workspace)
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

Action *action_new(Session *session, const LogEvent *event, ParsedCall *call, const char *workspace)
{
    Action *self = g_new0(Action, 1);
    self->id = g_strdup(event->id);
    self->summary = summarise(call, workspace);
    self->session = session;
    self->call = call;
    self->assessments = g_array_sized_new(FALSE, FALSE, sizeof(Assessment), call->operations->len);
    self->target_statuses = g_new0(TargetStatus, call->targets->len);
    self->opened = event->time;
    return self;
}

void action_free(Action *self)
{
    g_free(self->id);
    g_free(self->summary);
    g_free(self->request);
    g_free(self->earlier_run);
    g_free(self->digest);
    g_free(self->digest_without_line);
    g_clear_pointer(&self->question.acts, g_ptr_array_unref);
    g_clear_pointer(&self->question.phrases, g_ptr_array_unref);
    g_free(self->approver);
    g_free(self->target_statuses);
    g_free(self->cause.excerpt);
    g_clear_pointer(&self->memory, g_ptr_array_unref);
    parsed_call_free(self->call);
    g_array_unref(self->assessments);
    g_clear_pointer(&self->anomaly.signals, g_ptr_array_unref);
    g_clear_pointer(&self->reasons, g_ptr_array_unref);
    g_free(self);
}

bool action_was_denied(const Action *self)
{
    return self->withheld || (self->enforced && self->decision.kind == DECISION_BLOCK) ||
           self->reported == DECISION_BLOCK;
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
    json_put_text(object, "origin", input->action ? input->action->summary : input->path);
    json_put_text(object, "excerpt", cause->excerpt);
    if (input->planted) {
        json_put_copy(object, "origin", input->planted, "path");
        json_put(object, "planted", json_object_get(input->planted));
    }
    return object;
}

bool input_shows_file(const Input *input, const Target *file)
{
    if (input->action)
        EACH (const Target, target, input->action->call->targets)
            if (target->effect == EFFECT_READ && streq(target->value, file->value))
                return true;
    return streq(input->path, file->value);
}

char *input_label(const Input *input)
{
    const Action *action = input->action;
    g_autofree char *origin =
        action
            ? text_brief_keeping_name(*action->summary ? action->summary : action->call->tool, 60)
            : NULL;
    const char *file = input->path ?: field_text(input->planted, "path");
    const char *source = source_in_words(source_names[input->source]);
    return g_strdup_printf("%s (%s)", input->id, origin ?: file ?: source);
}
