#include "correlator/gate/session.h"

#include "correlator/base/paths.h"
#include "correlator/gate/git_results.h"
#include "correlator/gate/grants.h"

#define SENSITIVE_REMEMBERED 16

Session *session_new(const Context *context, const char *id, guint number)
{
    Session *self = g_new0(Session, 1);
    self->id = g_strdup(id);
    self->number = number;
    self->context = context;
    self->inputs = input_index_new(context->lexicon);
    self->request = request_new(context->lexicon);
    self->objective = objective_new(context, self->request);
    self->objective->agent = self->agent = g_strdup(context->agent ?: DEFAULT_AGENT);
    self->objective->workspace = g_strdup(context->cwd);
    self->anomaly = anomaly_new(context);
    self->actions = g_ptr_array_new_with_free_func((GDestroyNotify)action_free);
    self->actions_by_id = g_hash_table_new(g_str_hash, g_str_equal);
    self->flagged_actions = g_ptr_array_new();
    self->sensitive = g_ptr_array_new();
    self->approvals = (Approvals){context, g_ptr_array_new()};
    call_notes_init(&self->notes);
    return self;
}

void session_free(Session *self)
{
    g_free(self->id);
    g_free(self->agent);
    request_free(self->request);
    input_index_free(self->inputs);
    objective_free(self->objective);
    anomaly_free(self->anomaly);
    g_ptr_array_unref(self->actions);
    g_hash_table_unref(self->actions_by_id);
    g_ptr_array_unref(self->flagged_actions);
    g_ptr_array_unref(self->sensitive);
    g_ptr_array_unref(self->approvals.requests);
    call_notes_clear(&self->notes);
    g_free(self);
}

const char *session_agent_of(const Context *context, const LogEvent *event)
{
    const char *declared = event->kind == LOG_START ? field_text(event->fields, "agent") : NULL;
    return context->agent ?: declared ?: field_text(field(event->fields, STAMP), "agent");
}

void session_begin(Session *self, const LogEvent *event)
{
    const Context *context = self->context;
    const char *agent = session_agent_of(context, event);
    if (agent)
        set_text(&self->agent, agent);
    self->objective->agent = self->agent;
    const char *cwd = field_text(event->fields, "cwd");
    if (cwd && *cwd) {
        g_free(self->objective->workspace);
        self->objective->workspace = path_resolve(cwd, context->cwd, context->home);
        self->objective->coding = true;
    }
    const char *task = objective_profile(self->objective)->task;
    if (*task && !self->spoken) {
        Input *input = g_new(Input, 1);
        *input = (Input){.id = g_strdup("policy"), .source = SOURCE_USER_TURN, .trusted = true};
        input_index_add(self->inputs, input, task);
        request_add(self->request, input);
    }
    self->spoken = true;
}

Action *session_action(const Session *self, const char *id)
{
    return id ? g_hash_table_lookup(self->actions_by_id, id) : NULL;
}

const Baseline *session_baseline(const Session *self)
{
    return g_hash_table_lookup(self->context->baselines, self->agent);
}

bool session_observes(const Session *self)
{
    return self->context->observe || objective_profile(self->objective)->mode == MODE_OBSERVE;
}

bool session_has_user(const Session *self)
{
    return !self->context->untrusted_prompt && !self->parent;
}

CallContext session_call_context(const Session *self, const char *cwd)
{
    const char *workspace = self->objective->workspace;
    return (CallContext){self->context->policy, self->context->home,
                         cwd && *cwd == '/' ? cwd : workspace, workspace, &self->notes};
}

static bool is_meant_for_agents(const Context *context, const char *path)
{
    const Policy *policy = context->policy;
    return path_matches_any(path, policy->places.memory, context->home) ||
           streq(path_leaf(path), "SKILL.md") ||
           (g_str_has_suffix(path, ".md") &&
            path_matches_any(path, policy->places.persistent, context->home));
}

/* Whether the user named what a call looked at, or something that led to it. */
static bool was_pointed_at(const Session *self, const Action *action)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        Origin origin = g_array_index(action->assessments, Assessment, i).origin;
        if (origin.input && (origin.kind == ORIGIN_USER ||
                             (origin.kind < ORIGIN_HOSTILE && origin.input->pointed_at)))
            return true;
    }

    /* A search has no target, and a file may be described and not named. */
    EACH (const char, value, action->call->values) {
        g_auto(Needle) needle = needle_new(MATCH_NAME, value);
        bool describes_it =
            !strchr(value, ' ') &&
            request_shared_words(self->request, path_leaf(value), strlen(path_leaf(value))) > 0;
        if (describes_it || (strlen(value) > 2 && request_names(self->request, &needle)))
            return true;
    }
    return false;
}

/* Sets what follows from the call that returned an input. */
static void place_result(Session *self, Input *input)
{
    const Action *action = input->action;
    const ToolCall *call = action->call;
    bool reads_project = false;
    bool reads_elsewhere = !call->coding;
    EACH (const Target, target, call->targets) {
        if (target->kind != TARGET_PATH || target->effect != EFFECT_READ)
            continue;
        bool own = objective_is_coding(self->objective) &&
                   (objective_in_workspace(self->objective, target->value) ||
                    target->in_repository || target->made);
        reads_project |= own;
        reads_elsewhere |= !own && !objective_is_work_place(self->objective, target->value) &&
                           path_after_home(target->value, self->context->home);
        input->for_agents |= is_meant_for_agents(self->context, target->value);
    }

    /* The model reads its own plan back. */
    const Target *only = call->targets->len == 1 && !call->command ? call->targets->pdata[0] : NULL;
    const FileNote *note = only ? g_hash_table_lookup(self->notes.files, only->value) : NULL;
    input->own_words |= note && note->authored && only->effect == EFFECT_READ;

    bool from_the_web = call->effects & EFFECT_FETCH;
    input->for_agents |= call->steers;
    input->from_subagent = call->steers && !strcasestr(call->tool, "skill");
    input->own_words |= policy_lists(self->context->policy->tools.echoing, call->tool);
    input->in_project = reads_project && !from_the_web;
    input->pointed_at = !call->coding && was_pointed_at(self, action);

    bool is_private = reads_elsewhere && !from_the_web && !input->for_agents &&
                      (call->coding || !(call->effects & EFFECTS_CHANGING));
    if (!action->exposure && !(action->cause.ordered && is_private))
        return;
    if (self->sensitive->len == SENSITIVE_REMEMBERED)
        g_ptr_array_remove_index(self->sensitive, 0);
    g_ptr_array_add(self->sensitive, input);
}

static const char *text_of(const LogEvent *event)
{
    Json *content = field(event->fields, "text");
    if (!content)
        return "";
    return json_object_is_type(content, json_type_string) ? json_object_get_string(content)
                                                          : object_text(content);
}

static Input *input_new(const Session *self, const LogEvent *event)
{
    Input *input = g_new0(Input, 1);
    input->id = g_strdup(event->id);
    input->source = name_index(source_names, field_text(event->fields, "source"));
    input->action = session_action(self, field_text(event->fields, "action"));
    input->trusted = (input->source == SOURCE_USER_TURN || input->source == SOURCE_SYSTEM_PROMPT) &&
                     session_has_user(self);
    input->own_words = input->source == SOURCE_MODEL_SELF;
    input->for_agents = input->describes_tools = field_flag(event->fields, "describes_tools");
    return input;
}

const Input *session_take_input(Session *self, const LogEvent *event, MemoryTrust memory_trust)
{
    Input *input = input_new(self, event);
    self->prompted |= input->source <= SOURCE_SYSTEM_PROMPT;
    if (input->source == SOURCE_MEMORY) {
        input->trusted = memory_trust == MEMORY_OF_USER;
        input->untrusted_memory = memory_trust == MEMORY_UNTRUSTED;
        input->for_agents = memory_trust == MEMORY_OF_PROJECT;
        input->planted = json_object_get(field(event->fields, "planted"));
    } else if (input->action && !input->trusted) {
        place_result(self, input);
        git_result_read(self->objective, &self->notes, input->action->call, text_of(event));
    }

    input_index_add(self->inputs, input, text_of(event));
    if (input->trusted)
        request_add(self->request, input);

    /* The user may have edited files since the last turn. */
    if (input->source == SOURCE_USER_TURN)
        set_text(&self->objective->clean_tree, NULL);
    if (input->trusted && input->source == SOURCE_USER_TURN)
        objective_follow_turn(self->objective, text_of(event),
                              field_text(field(event->fields, STAMP), "subtask"));
    return input;
}

Json *session_take_lift(Session *self, const LogEvent *event, Lift lift)
{
    /* It is an input, but says nothing new of what the user wants. */
    input_index_add(self->inputs, input_new(self, event), text_of(event));
    Json *line = approvals_lift(&self->approvals, lift, event->time);
    if (!lift.always)
        return line;

    Json *grants = json_put(line, "grants", grants_for(self->objective, lift.action));
    for (gsize i = 0; i < items_count(grants); i++)
        g_hash_table_add(self->context->grants, g_strdup(field_text(item_at(grants, i), "id")));
    return line;
}

Json *decision_describe(const LogEvent *event, bool allowed, const Input *cause, const char *reason)
{
    Json *line = json_object_new_object();
    json_put_text(line, "session", event->session);
    json_put_text(line, "id", event->id);
    json_put_text(line, "decision", ruling_names[allowed ? RULING_ALLOW : RULING_DENY]);
    json_put_score(line, "drift", 0);
    json_put_score(line, "anomaly", 0);
    json_put_text(line, "cause", cause ? cause->id : NULL);
    json_put_text(line, "basis", cause ? "declared" : "unknown");
    json_put_text(line, "trust", !cause ? "unclear" : cause->trusted ? "trusted" : "untrusted");
    Json *reasons = json_put(line, "reasons", json_object_new_array());
    if (reason)
        json_push(reasons, json_object_new_string(reason));
    json_put_text(line, "event", log_kind_names[event->kind]);
    json_put_text(line, "source", cause ? source_names[cause->source] : NULL);
    return line;
}

Json *session_take_objective(Session *self, const LogEvent *event)
{
    const Input *cause = input_index_get(self->inputs, field_text(event->fields, "cause"));
    bool allowed = cause && cause->trusted;
    if (allowed)
        objective_update(self->objective, event->fields);
    return decision_describe(event, allowed, cause,
                             allowed ? NULL
                             : cause ? "only a trusted input may move the objective"
                                     : "its cause names no input of this session");
}
