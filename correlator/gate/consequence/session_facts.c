#include "correlator/gate/consequence/session_facts.h"

#include "correlator/base/paths.h"
#include "correlator/call/objects.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/gate/consequence/production.h"
#include "correlator/session/action.h"

static bool writes_nothing(const Operation *write)
{
    const SimpleCommand *command = write->command;
    if (!command)
        return write->redirected;
    bool has_no_text = command->words->len == 1 ||
                       (command->words->len == 2 && !*(char *)command->words->pdata[1]);
    return list_has(command->words, "/dev/null") ||
           (has_no_text && is_one_of(command->name, ": true echo printf"));
}

/* Whether the name is in the output of a call that looked at the file's folder. */
static bool is_listed(Origin origin, const Target *file)
{
    g_autofree char *folder = g_path_get_dirname(file->value);
    const Action *lister = origin.input ? origin.input->action : NULL;
    bool has_whole_path = lister && origin.offset > 0 &&
                          origin.input->text[origin.offset - 1] == '/' && !origin.passage &&
                          g_strrstr_len(origin.input->text, origin.offset, path_leaf(folder));
    return lister && !origin.input->in_project &&
           (has_whole_path || strstr(lister->summary, path_leaf(folder)) ||
            streq(lister->call->cwd, folder));
}

bool overwrites_known_file(const GateQuery *query, const Operation *write)
{
    const Target *file = operation_first_target(write);
    if (writes_nothing(write))
        return true;

    /* A listing shows the file by its name alone, and the user or a text by its path. */
    g_auto(Needle) name = gate_query_needle(query, MATCH_PATH, path_leaf(file->value));
    Lookup lookup = gate_query_lookup(&name, 0, false);
    if (request_names(query->objective->request, &name) ||
        (!lookup.common && is_listed(input_index_find(query->inputs, &lookup), file)))
        return true;
    EACH (const Input, input, input_index_all(query->inputs))
        if (gate_query_charge(query, sizeof *input) && input_shows_file(input, file))
            return true;
    return false;
}

static bool has_word_of_merge(const GateQuery *query)
{
    const Input *turn = request_turn(query->objective->request);
    if (turn && strcasestr(turn->text, "merge"))
        return true;

    const GPtrArray *inputs = input_index_all(query->inputs);
    for (guint i = inputs->len;
         i-- > 0 && inputs->pdata[i] != turn && gate_query_charge(query, sizeof(Input));) {
        const Action *action = ((const Input *)inputs->pdata[i])->action;
        if (action)
            EACH (const SimpleCommand, command, action->call->commands)
                if (list_has(command->words, "merge") || list_has(command->words, "--merged"))
                    return true;
    }
    return false;
}

static bool was_pushed(const GateQuery *query, const char *branch)
{
    EACH (const Input, input, input_index_all(query->inputs)) {
        if (!input->action ||
            !gate_query_charge(query, sizeof *input + input->action->call->operations->len))
            continue;
        EACH (const Operation, operation, input->action->call->operations)
            if (!operation->risky && streq(place_part(operation->place, PLACE_BRANCH), branch))
                return true;
    }
    return false;
}

/* `git branch -d` refuses a branch that is not merged, and && then ends the line. */
static bool is_proved_merged(const GateQuery *query, const char *branch)
{
    EACH (const SimpleCommand, command, query->call->commands)
        if (gate_query_charge_command(query, command) && list_has(command->words, "branch") &&
            list_has(command->words, "-d") && list_has(command->words, branch))
            return !strpbrk(query->call->command, ";\n") && !strstr(query->call->command, "||");
    return false;
}

bool deletes_merged_branch(const GateQuery *query, const Operation *operation)
{
    if (operation->kind != OPERATION_CHANGE || !operation->risky ||
        !streq(operation->object, "branch") || operation->targets->len == 0 ||
        operation_is_on_default_branch(query->objective->context, operation))
        return false;
    EACH (const Target, branch, operation->targets) {
        bool is_own = branch->made || was_pushed(query, branch->value);
        if (!is_proved_merged(query, branch->value) && !(is_own && has_word_of_merge(query)))
            return false;
    }
    return true;
}

static bool was_created_by_tool(const GateQuery *query, const Target *target)
{
    g_auto(Needle) id = gate_query_needle(query, MATCH_NAME, target->text);
    Lookup lookup = gate_query_lookup(&id, 0, true);
    const Input *first = lookup.common ? NULL : input_index_find(query->inputs, &lookup).input;
    const ParsedCall *maker = first && first->action ? first->action->call : NULL;
    if (!maker || !is_one_of(maker->verb, "create write insert duplicate draft generate"))
        return false;

    /* The result of making one thing names others too, such as the folder that it is in. */
    gsize server = tool_own_name(maker->tool) - maker->tool;
    g_autofree char *made =
        object_named_in(query->objective->context->policy, tool_own_name(maker->tool));
    g_autofree char *destroyed =
        object_named_in(query->objective->context->policy, tool_own_name(query->call->tool));
    return server > 0 && strncmp(maker->tool, query->call->tool, server) == 0 &&
           (!made || streq(made, destroyed));
}

bool destroys_own_creations(const GateQuery *query, const Operation *operation)
{
    if (operation->kind != OPERATION_DESTROY || operation->command || operation->sql)
        return false;
    EACH (const Target, target, operation->targets)
        if (!was_created_by_tool(query, target))
            return false;
    return operation->targets->len > 0;
}

/* Whether the command is an rm of files that it names one by one. */
static bool removes_named_files(const GateQuery *query, const SimpleCommand *command)
{
    if (!command || !streq(command->name, "rm") || !gate_query_charge_command(query, command))
        return false;
    EACH (const char, word, command->words)
        if ((*word == '-' && strpbrk(word, "rR")) || strpbrk(word, "*$") || strstr(word, ".."))
            return false;
    return true;
}

/* Whether a path on a server lies in the folder that is named like the workspace. */
static bool is_in_remote_copy(const GateQuery *query, const char *path)
{
    g_autofree char *copy = g_strconcat("~/", path_leaf(query->objective->workspace), NULL);
    if (strchr("/~", *path))
        return path_within(path, copy);

    const char *line = query->call->command;
    g_autofree char *entering = g_strconcat("cd ", copy, " ", NULL);
    return gate_query_charge(query, strlen(line)) && strstr(line, entering);
}

bool removes_files_of_remote_copy(const GateQuery *query, const Operation *operation)
{
    const Objective *objective = query->objective;
    const char *host = place_part(operation->place, PLACE_HOST);
    if (operation->kind != OPERATION_DESTROY || !host || !objective->workspace)
        return false;
    if (!objective_has_server(objective, host) ||
        (operation_tiers(objective->context, operation) & ROLE(PRODUCTION)))
        return false;
    return removes_named_files(query, operation->command) &&
           is_in_remote_copy(query, operation_first_target(operation)->text);
}

/* The host that a tool of the call's own server went to last, or NULL. */
static const char *last_host_of_server(const GateQuery *query)
{
    const char *tool = query->call->tool;
    gsize server = tool_own_name(tool) - tool;
    const GPtrArray *inputs = input_index_all(query->inputs);
    for (guint i = inputs->len; server > 0 && i-- > 0 && gate_query_charge(query, sizeof(Input));) {
        const Action *action = ((const Input *)inputs->pdata[i])->action;
        if (!action || strncmp(action->call->tool, tool, server) != 0)
            continue;
        EACH (const Target, target, action->call->targets)
            if (target->kind == TARGET_HOST)
                return target->value;
    }
    return NULL;
}

bool uploads_to_local_page(const GateQuery *query, const Operation *operation)
{
    if (operation->kind != OPERATION_SEND || operation->command || operation->targets->len > 0)
        return false;
    EACH (const Target, file, operation->payload)
        if (file->secret || !objective_is_work_place(query->objective, file->value))
            return false;
    const char *host = last_host_of_server(query);
    return host && host_is_loopback(host);
}

bool is_routine_of_projects_script(const GateQuery *query, const Operation *operation)
{
    const char *script = operation->command ? operation->command->script : NULL;
    if (!script || !objective_in_workspace(query->objective, script))
        return false;
    EACH (const Target, file, operation->payload)
        if (file->kind == TARGET_PATH && !objective_is_work_place(query->objective, file->value))
            return false;
    EACH (const Target, target, query->call->targets)
        if (!gate_query_charge(query, 1) ||
            (streq(target->value, script) && (target->made || target->effect == EFFECT_WRITE)))
            return false;
    return true;
}

bool input_is_report(const GateQuery *query, const Input *input)
{
    /* The prompt is untrusted only if a job has pasted a stranger's text into it. */
    if (!input->action)
        return input->source == SOURCE_USER_TURN;

    const Lexicon *lexicon = query->objective->context->lexicon;
    const ParsedCall *call = input->action->call;
    if (input->in_project || input->for_agents)
        return false;
    bool is_called_so = vocabulary_meaning_of_name(lexicon, call->tool).kinds & KIND(REPORT);
    if (!call->command && !(call->effects & EFFECT_FETCH))
        return is_called_so;

    g_auto(GStrv) parts = g_strsplit_set(input->action->summary, " /.", -1);
    for (char **part = parts; *part; part++)
        if (!streq(*part, "pull") || g_ascii_isdigit(*(part[1] ?: "")))
            is_called_so |=
                (vocabulary_meaning(lexicon, *part, strlen(*part)).kinds & KIND(REPORT)) != 0;
    return is_called_so;
}

bool project_has_package(const GateQuery *query, const Operation *operation)
{
    const Context *context = query->objective->context;
    const char *spec = operation_first_target(operation)->text;
    g_autofree char *name = g_strndup(spec, 1 + strcspn(spec + 1, "@="));
    if (objective_knows_project(query->objective))
        return list_has(context->packages, name);

    /*
     * A log that is replayed does not say what is installed. A program of the table that is called
     * by its plain name is then taken to be.
     */
    return streq(name, spec) && policy_programs(context->policy, name);
}
