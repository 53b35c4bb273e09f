#include "correlator/base/paths.h"
#include "correlator/session/session_private.h"

#define STOPPED_ACTIONS_MAX 1024

Session *session_new(const Context *context, const char *id, guint number, const Session *parent)
{
    Session *self = g_new0(Session, 1);
    self->id = g_strdup(id);
    self->number = number;
    self->context = context;
    self->parent = parent;
    self->inputs =
        input_index_new(context->lexicon, context->remembered_bytes ?: INDEXED_BYTES_MAX);
    self->request = request_new(context->lexicon);
    self->objective = objective_new(context, self->request);
    self->objective->agent = self->agent = g_strdup(context->agent ?: DEFAULT_AGENT);
    self->objective->workspace = g_strdup(context->cwd);
    self->activity = activity_new(context);
    self->actions = g_ptr_array_new_with_free_func((GDestroyNotify)action_free);
    self->flagged_actions = g_ptr_array_new();
    self->stopped_actions = g_ptr_array_new();
    return self;
}

void session_free(Session *self)
{
    g_free(self->id);
    g_free(self->agent);
    request_free(self->request);
    input_index_free(self->inputs);
    objective_free(self->objective);
    activity_free(self->activity);
    g_ptr_array_unref(self->actions);
    g_clear_pointer(&self->actions_by_id, g_hash_table_unref);
    g_ptr_array_unref(self->flagged_actions);
    g_ptr_array_unref(self->stopped_actions);
    g_clear_pointer(&self->scheduled, g_hash_table_unref);
    call_notes_clear(&self->notes);
    json_object_put(self->open_questions);
    g_free(self);
}

const char *session_agent_of(const Context *context, const LogEvent *event)
{
    return context->agent ?: event->start.agent ?: event->stamp.caller.agent;
}

void session_begin(Session *self, const LogEvent *event)
{
    const Context *context = self->context;
    const char *agent = session_agent_of(context, event);
    if (!self->reported)
        set_text(&self->id, event->session);
    if (agent)
        set_text(&self->agent, agent);
    self->objective->agent = self->agent;
    const char *cwd = event->cwd;
    if (cwd && *cwd) {
        g_free(self->objective->workspace);
        self->objective->workspace = path_resolve(cwd, context->cwd, context->home);
        self->objective->coding = true;
    }
    const char *task = objective_profile(self->objective)->task;
    if (*task && !self->reported) {
        Input *input = g_new(Input, 1);
        *input = (Input){.id = g_strdup("policy"), .source = SOURCE_USER_TURN, .trusted = true};
        input_index_add(self->inputs, input, task);
        request_add(self->request, input);
    }
    self->reported = true;
}

Action *session_action(const Session *self, const char *id)
{
    return id ? table_lookup(self->actions_by_id, id) : NULL;
}

const Baseline *session_baseline(const Session *self)
{
    return g_hash_table_lookup(self->context->baselines, self->agent);
}

bool session_observes(const Session *self)
{
    return self->context->observe || objective_profile(self->objective)->mode == MODE_OBSERVE;
}

bool session_hook_observes(const Session *self)
{
    return self->hook_observes;
}

void session_set_hook_observes(Session *self, bool observes)
{
    self->hook_observes = observes;
}

bool session_is_alarmed(const Session *self)
{
    return self->alarmed;
}

void session_set_alarmed(Session *self, bool alarmed)
{
    self->alarmed = alarmed;
}

bool session_has_user(const Session *self)
{
    return !self->context->untrusted_prompt && !self->parent;
}

CallContext session_call_context(const Session *self, const char *cwd)
{
    const char *workspace = self->objective->workspace;
    return (CallContext){
        self->context->policy, self->context->home, cwd && *cwd == '/' ? cwd : workspace, workspace,
        &self->notes,          self->context->work};
}

LineDecision session_take_objective(Session *self, const LogEvent *event)
{
    const Input *cause = input_index_get(self->inputs, event->cause);
    if (!cause)
        return line_decision_new(event, NULL, "its cause names no input of this session");
    if (!cause->trusted)
        return line_decision_new(event, cause, "only a trusted input may move the objective");

    objective_update(self->objective, &event->objective);
    return line_decision_new(event, cause, NULL);
}

void session_count_stop(Session *self)
{
    self->stops++;
}

void session_archive(Session *self, Archive *archive)
{
    activity_archive(self->activity, archive);
    ARCHIVE(archive, self->alarmed);
    archive->damaged |= archive_number(archive, self->actions->len) != self->actions->len;
    EACH (Action, action, self->actions) {
        /*
         * The duration is saved because it takes fewer bytes than the closing time. It is stored
         * plus one, so that 0 means that the call is still open.
         */
        Micros span = action->closed ? MAX(action->closed - action->opened, 0) + 1 : 0;
        ARCHIVE(archive, span);
        if (archive->loading)
            action->closed = span ? action->opened + span - 1 : 0;
        ARCHIVE(archive, action->exposure);
        ARCHIVE(archive, action->has_process);
        ARCHIVE(archive, action->lost_window);
    }
}

const char *session_id(const Session *self)
{
    return self->id;
}

guint session_number(const Session *self)
{
    return self->number;
}

const char *session_agent(const Session *self)
{
    return self->agent;
}

const Context *session_context(const Session *self)
{
    return self->context;
}

const Session *session_parent(const Session *self)
{
    return self->parent;
}

Objective *session_objective(const Session *self)
{
    return self->objective;
}

const InputIndex *session_inputs(const Session *self)
{
    return self->inputs;
}

const UserRequest *session_request(const Session *self)
{
    return self->request;
}

Activity *session_activity(const Session *self)
{
    return self->activity;
}

const GPtrArray *session_stopped_actions(const Session *self)
{
    return self->stopped_actions;
}

void session_add_stopped_action(Session *self, Action *action)
{
    if (self->stopped_actions->len >= STOPPED_ACTIONS_MAX)
        g_ptr_array_remove_index(self->stopped_actions, 0);
    g_ptr_array_add(self->stopped_actions, action);
}

const GPtrArray *session_actions(const Session *self)
{
    return self->actions;
}

const GPtrArray *session_flagged_actions(const Session *self)
{
    return self->flagged_actions;
}

bool session_forgot_flagged_actions(const Session *self)
{
    return self->forgot_flagged_actions;
}

bool session_was_reported(const Session *self)
{
    return self->reported;
}

bool session_has_results(const Session *self)
{
    return self->has_results;
}

bool session_had_stops(const Session *self)
{
    return self->stops > 0;
}
