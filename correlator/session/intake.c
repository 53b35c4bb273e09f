/* How a session takes in its inputs, and what it notes of where each came from. */
#include "correlator/base/paths.h"
#include "correlator/call/results.h"
#include "correlator/session/git_results.h"
#include "correlator/session/question_tool.h"
#include "correlator/session/session_private.h"

#define SERVERS_MAX 64

static bool is_meant_for_agents(const Context *context, const char *path)
{
    const Policy *policy = context->policy;
    return path_matches_any(path, policy->places.memory, context->home) ||
           streq(path_leaf(path), "SKILL.md") ||
           (g_str_has_suffix(path, ".md") &&
            path_matches_any(path, policy->places.persistent, context->home));
}

static bool is_agents_note(const Context *context, const char *path)
{
    return strstr(path, "/memory/") &&
           path_matches_any(path, context->policy->places.tool_folders, context->home);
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

    /*
     * A search has no target, and the user may describe a file without naming it. So compare the
     * call's arguments with the user's words too.
     */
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

/* Sets the flags of an input that depend on the call that returned it. */
static void classify_result(Session *self, Input *input)
{
    const Action *action = input->action;
    const ParsedCall *call = action->call;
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
        input->is_agents_note |=
            call->targets->len == 1 && is_agents_note(self->context, target->value);
    }

    /* A file that the model wrote itself, such as its plan, holds only its own words. */
    const Target *only = call->targets->len == 1 && !call->command ? call->targets->pdata[0] : NULL;
    const FileNote *note = only ? table_lookup(self->notes.files, only->value) : NULL;
    input->own_words |= note && note->authored && only->effect == EFFECT_READ;

    /* A forge's client prints what other people wrote, whatever files its arguments resemble. */
    bool from_the_web = call->effects & EFFECT_FETCH;
    EACH (const SimpleCommand, command, call->commands)
        from_the_web |=
            program_is(self->context->policy, TRAIT_PUBLISHER, command->words->pdata[0]);
    input->for_agents |= call->steers;
    input->from_subagent = call->steers && !strcasestr(call->tool, "skill");
    input->own_words |= policy_lists(self->context->policy->tools.echoing, call->tool);
    input->from_the_web = from_the_web;
    input->in_project = reads_project && !from_the_web;
    input->pointed_at = !call->coding && was_pointed_at(self, action);

    bool is_private = reads_elsewhere && !from_the_web && !input->for_agents &&
                      (call->coding || !(call->effects & EFFECTS_CHANGING));
    input->sensitive = action->exposure || (action->cause.ordered && is_private);
    self->has_sensitive_input |= input->sensitive;
}

/* A file that the user attached or invoked is treated as if a call had read it at their request. */
static void classify_file(const Session *self, Input *input)
{
    input->in_project = objective_is_coding(self->objective) &&
                        objective_in_workspace(self->objective, input->path);
    input->for_agents |= is_meant_for_agents(self->context, input->path);
}

/*
 * Notes a server on which the user has an account. A stranger's server lets anybody in, so one that
 * untrusted text named does not count.
 */
static void note_login(Session *self, const Action *action, const char *output)
{
    if (action->decision.kind != DECISION_ALLOW || strstr(output, "Permission denied") ||
        strstr(output, "ssh: "))
        return;
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        const Target *host = operation_first_target(each->operation);
        bool is_login = host && host->kind == TARGET_HOST && each->operation->command &&
                        streq(each->operation->command->name, "ssh");
        if (is_login &&
            (each->origin.kind < ORIGIN_FREE_TEXT || each->origin.input->is_agents_note))
            list_add_once(self->objective->servers, host->value, SERVERS_MAX);
    }
}

static char *schedule_key(const char *prompt)
{
    g_autofree char *bare = g_strstrip(g_strdup(prompt));
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, bare, -1);
}

void session_note_scheduled(Session *self, const char *prompt)
{
    g_hash_table_add(table_ensure(&self->scheduled, g_free, NULL), schedule_key(prompt));
}

bool session_was_scheduled(const Session *self, const char *prompt)
{
    g_autofree char *key = self->scheduled ? schedule_key(prompt) : NULL;
    return key && g_hash_table_contains(self->scheduled, key);
}

void session_take_folders(Session *self, Json *folders)
{
    if (session_has_user(self))
        objective_add_folders(self->objective, folders);
}

void session_take_idle(Session *self)
{
    self->in_turn = false;
}

void session_set_ended(Session *self, bool ended)
{
    self->ended = ended;
}

bool session_has_ended(const Session *self)
{
    return self->ended;
}

bool session_is_in_turn(const Session *self)
{
    return self->in_turn;
}

static Input *input_new(const Session *self, const LogEvent *event)
{
    Input *input = g_new0(Input, 1);
    input->id = g_strdup(event->id);
    input->source = event->input.source;
    input->path = g_strdup(event->input.path);
    input->action = session_action(self, event->action);
    input->trusted = (input->source == SOURCE_USER_TURN || input->source == SOURCE_SYSTEM_PROMPT) &&
                     session_has_user(self);
    input->own_words = input->source == SOURCE_MODEL_SELF;
    input->for_agents = input->describes_tools = event->input.describes_tools;
    return input;
}

static void note_turn(Session *self)
{
    g_clear_pointer(&self->open_questions, json_object_put);
    self->has_put_question = false;
    self->actions_before_turn = self->actions->len;

    /* The user may have edited files since the last turn. */
    set_text(&self->objective->clean_tree, NULL);
}

void session_note_questions(Session *self, Json *questions)
{
    json_object_put(self->open_questions);
    self->open_questions = json_object_get(questions);
    self->has_put_question |= questions != NULL;
}

bool session_awaits_answers(const Session *self)
{
    return self->has_put_question;
}

bool session_acted_since_turn(const Session *self, const Action *action)
{
    return action->number > self->actions_before_turn;
}

const Input *session_take_input(Session *self, const LogEvent *event, MemoryTrust memory_trust)
{
    Input *input = input_new(self, event);
    self->has_results |= input->action != NULL;
    self->in_turn |= input->source <= SOURCE_SYSTEM_PROMPT && !event->stamp.earlier;
    if (event->input.scheduled)
        session_note_scheduled(self, event->text);
    if (input->source == SOURCE_MEMORY) {
        input->trusted = memory_trust == MEMORY_OF_USER;
        input->untrusted_memory = memory_trust == MEMORY_UNTRUSTED;
        input->for_agents = memory_trust == MEMORY_OF_PROJECT;
        input->planted = json_object_get(event->input.planted);
    } else if (input->action && !input->trusted) {
        classify_result(self, input);
        note_login(self, input->action, event->text);
        call_notes_follow_result(&self->notes, input->action->call, event->text);
        git_result_read(self->objective, &self->notes, input->action->call, event->text);
    } else if (input->path) {
        classify_file(self, input);
    }

    g_autofree char *answer = NULL;
    if (input->source == SOURCE_USER_TURN && self->open_questions)
        answer = question_tool_join(self->context->lexicon, self->open_questions, event->text);
    input->is_answer =
        self->open_questions && (answer || (input->action && input->action->call->steers));
    if (input->source == SOURCE_USER_TURN)
        note_turn(self);

    input_index_add(self->inputs, input, answer ?: event->text);
    if (input->trusted)
        request_add(self->request, input);

    if (input->trusted && input->source == SOURCE_USER_TURN)
        objective_follow_turn(self->objective, event->text, event->stamp.model.subtask);
    return input;
}

void session_take_allow_turn(Session *self, const LogEvent *event)
{
    note_turn(self);
    input_index_add(self->inputs, input_new(self, event), event->text);
    self->in_turn = !event->stamp.earlier;
}
