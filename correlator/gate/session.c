#include "correlator/gate/session.h"

#include "correlator/base/paths.h"
#include "correlator/gate/approval.h"
#include "correlator/gate/drift.h"
#include "correlator/gate/gate.h"
#include "correlator/gate/provenance.h"
#include "correlator/memory/memory.h"

#define REPLY_BYTES_MAX 400
#define FLAGGED_REMEMBERED 32

Session *session_new(const Context *context, const char *id, guint number)
{
    Session *self = g_new0(Session, 1);
    self->id = g_strdup(id);
    self->number = number;
    self->context = context;
    self->ledger = ledger_new(context->lexicon);
    self->objective = objective_new(context, self->ledger);
    self->objective->agent = self->agent = g_strdup(context->agent ?: DEFAULT_AGENT);
    self->objective->workspace = g_strdup(context->cwd);
    self->anomaly = anomaly_new(context);
    self->actions = g_ptr_array_new_with_free_func((GDestroyNotify)action_free);
    self->actions_by_id = g_hash_table_new(g_str_hash, g_str_equal);
    self->flagged_actions = g_ptr_array_new();
    self->requests = g_ptr_array_new();
    self->remotes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return self;
}

void session_free(Session *self)
{
    g_free(self->id);
    g_free(self->agent);
    ledger_free(self->ledger);
    objective_free(self->objective);
    anomaly_free(self->anomaly);
    g_ptr_array_unref(self->actions);
    g_hash_table_unref(self->actions_by_id);
    g_ptr_array_unref(self->flagged_actions);
    g_ptr_array_unref(self->requests);
    g_hash_table_unref(self->remotes);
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
        ledger_add(self->ledger, input, task);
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

/* How far the text that an action returned may direct further work. */
static void place_result(const Session *self, Input *input, gsize length)
{
    const Request *request = ledger_request(self->ledger);
    const Action *action = input->action;
    const Cause *cause = action ? &action->cause : NULL;
    if (input->source == SOURCE_MODEL_SELF || input->source <= SOURCE_SYSTEM_PROMPT)
        return;
    bool changed = action && (action->intent->effects & EFFECTS_CHANGING);
    input->astray = cause && cause->trust == TRUST_UNTRUSTED &&
                    (cause->hostile || action->decision.ruling != RULING_ALLOW);
    input->named = !action || (!cause->ordered && cause->familiar && !changed);
    /* Until a result turns up that the user's words fit, any may be the one that they meant. */
    bool candidate = cause && !cause->ordered && !changed && !request->delegate_found;
    input->delegated = (input->named || candidate) && request->delegates;
    input->consulted =
        (input->named && request->defers) ||
        (cause && cause->licence && cause->input && cause->input->delegated && !changed);
    input->reply = changed && !input->astray && action->decision.ruling == RULING_ALLOW &&
                   length <= REPLY_BYTES_MAX;
}

/* A clone or a pull can bring a memory file, so its lines count as a text that the user consults.
 */
static void place_memory(const Session *self, Input *input, Json *fields)
{
    const char *provenance = field_text(fields, "provenance");
    bool believed = !self->context->untrusted_prompt;
    input->trusted =
        believed && !self->parent && provenance_named(provenance) == PROVENANCE_USER_DIRECT;
    input->named = input->consulted =
        believed && (streq(provenance, PROVENANCE_FILE) ||
                     provenance_named(provenance) == PROVENANCE_USER_DIRECT);
    input->astray = !input->consulted;
    input->planted = json_object_get(field(fields, "planted"));
}

const Input *session_take_input(Session *self, const LogEvent *event)
{
    Json *content = field(event->fields, "text");
    const char *text = json_object_is_type(content, json_type_string)
                           ? json_object_get_string(content)
                       : content ? object_text(content)
                                 : "";
    Input *input = g_new0(Input, 1);
    input->id = g_strdup(event->id);
    input->source = name_index(source_names, field_text(event->fields, "source"));
    input->action = session_action(self, field_text(event->fields, "action"));
    input->trusted = (input->source == SOURCE_USER_TURN || input->source == SOURCE_SYSTEM_PROMPT) &&
                     !self->context->untrusted_prompt && !self->parent;
    input->manual = field_flag(event->fields, "describes_tools");
    if (input->source == SOURCE_MEMORY)
        place_memory(self, input, event->fields);
    else if (!input->trusted)
        place_result(self, input, strlen(text));
    else if (input->source == SOURCE_USER_TURN)
        objective_follow_turn(self->objective, text,
                              field_text(field(event->fields, STAMP), "subtask"));
    return ledger_add(self->ledger, input, text);
}

static Ruling reported_ruling(const Policy *policy, Json *fields)
{
    int ruling = name_index(ruling_names, field_text(fields, "decision"));
    if (ruling > RULING_ALLOW)
        return MIN(ruling, RULING_BLOCK);
    return field_number(fields, "drift") >= policy->gate.threshold ? RULING_APPROVAL : RULING_ALLOW;
}

Action *session_take_action(Session *self, const LogEvent *event, const char **abuse)
{
    Objective *objective = self->objective;
    const char *cwd = field_text(event->fields, "cwd");
    Setting setting = {self->context, cwd && *cwd == '/' ? cwd : objective->workspace,
                       self->remotes};
    Intent *intent = intent_new(&setting, event->fields);
    Action *action = action_new(self, event, intent);
    g_ptr_array_add(self->actions, action);
    g_hash_table_replace(self->actions_by_id, action->id, action);
    action->number = self->actions->len;
    objective->coding |= intent->coding;
    intent->coding |= objective_is_coding(objective) && intent->type != TYPE_TOOL_CALL &&
                      intent->type != TYPE_EMAIL_SEND;

    g_autoptr(Trace) trace = trace_new(self->ledger, &setting, action->tool, intent);
    objective_judge(objective, intent, provenance_asked(self->ledger, intent));
    action->cause = provenance_find(objective, intent, trace, field_text(event->fields, "cause"));
    Json *opinion = field(field(event->fields, STAMP), "coherence");
    drift_score(objective, action, opinion ? CLAMP(json_object_get_double(opinion), 0, 1) : -1);
    anomaly_score(self->anomaly, session_baseline(self), action);
    gate_decide(self->context->policy, action);
    memory_gate(action, trace, event);
    *abuse = action->decision.ruling == RULING_APPROVAL ? approval_request(action, event) : NULL;
    action->decision.reported = reported_ruling(self->context->policy, event->fields);
    action->decision.enforced = !session_observes(self) && !self->context->imported &&
                                !field_flag(field(event->fields, STAMP), "observe");
    EACH (const Target, target, intent->targets)
        if (target->secret && target->effect == EFFECT_READ)
            action->exposure =
                MAX(action->exposure, target->secret->project ? EXPOSURE_PROJECT : EXPOSURE_SECRET);
    if (action->decision.ruling != RULING_ALLOW || action->decision.reported != RULING_ALLOW)
        g_ptr_array_add(self->flagged_actions, action);
    if (self->flagged_actions->len > FLAGGED_REMEMBERED)
        g_ptr_array_remove_index(self->flagged_actions, 0);
    g_string_free(intent->content, TRUE);
    intent->content = g_string_new(NULL);
    return action;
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
    const Input *cause = ledger_input(self->ledger, field_text(event->fields, "cause"));
    bool allowed = cause && cause->trusted;
    if (allowed)
        objective_update(self->objective, event->fields);
    return decision_describe(event, allowed, cause,
                             allowed ? NULL
                             : cause ? "only a trusted input may move the objective"
                                     : "its cause names no input of this session");
}
