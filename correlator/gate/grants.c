#include "correlator/gate/grants.h"

#include "correlator/base/paths.h"
#include "correlator/gate/decide.h"
#include "correlator/gate/explain.h"

#define KEY_DIGITS 24

static const char *project_of(const Objective *objective)
{
    return objective->workspace ?: objective->agent;
}

/* Each value has its length in front, so that no two lists give the same text. */
static void append_value(GString *text, const char *value)
{
    g_string_append_printf(text, "\n%zu %s", strlen(value), value);
}

static void append_targets(GString *text, const GPtrArray *targets)
{
    /*
     * A host's target is the whole address, because on a shared host the path decides who gets the
     * data.
     */
    EACH (const Target, target, targets)
        append_value(text, target->kind == TARGET_PATH ? target->value : target->text);
    g_string_append_c(text, '\n');
}

static int compare_options(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Options may stand in any order, each with the word after it, which may be its value. */
static void append_words(GString *text, const GPtrArray *words)
{
    g_autoptr(GPtrArray) options = list_new();
    for (guint i = 0; i < words->len; i++) {
        const char *word = words->pdata[i];
        const char *next = i + 1 < words->len ? words->pdata[i + 1] : "-";
        if (*word != '-') {
            append_value(text, word);
            continue;
        }
        GString *option = g_string_new(NULL);
        append_value(option, word);
        if (*next != '-')
            append_value(option, words->pdata[++i]);
        g_ptr_array_add(options, g_string_free(option, FALSE));
    }

    g_ptr_array_sort(options, compare_options);
    EACH (const char, option, options)
        g_string_append(text, option);
    g_string_append_c(text, ';');
}

/*
 * Any option, wrapper, variable or earlier command may change where a program acts or how much it
 * takes, and no list could know which do. So all of them are part of the grant.
 */
static void append_commands(GString *text, const ParsedCall *call, const Operation *operation)
{
    guint count = MIN(grant_command_count(operation), GRANT_COMMANDS_MAX);
    if (count > 0)
        append_value(text, call->cwd ?: "");
    for (guint i = 0; i < count; i++) {
        const SimpleCommand *command = call->commands->pdata[i];
        if (command->only_stages && command != operation->command)
            continue;
        if (command->assignments)
            EACH (const char, assignment, command->assignments)
                append_value(text, assignment);
        append_words(text, command->words);
    }
}

/* An agent's name is its harness and its user, and a grant holds in all of a user's harnesses. */
static GString *begin_key(const Objective *objective)
{
    GString *text = g_string_new(strrchr(objective->agent, ':') ?: objective->agent);
    g_string_append_printf(text, "\n%s\n", project_of(objective));
    return text;
}

static char *finish_key(const GString *text)
{
    char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text->str, -1);
    key[KEY_DIGITS] = '\0';
    return key;
}

static Json *add_grant(Json *grants, const Objective *objective, const char *key,
                       const char *allows)
{
    Json *grant = json_push(grants, json_object_new_object());
    json_put_text(grant, "id", key);
    json_put_text(grant, "project", project_of(objective));
    json_put_text(grant, "allows", allows);
    return grant;
}

char *grant_key_of_send(const Objective *objective, const char *secret, const char *host)
{
    g_autoptr(GString) text = g_string_append(begin_key(objective), "send");
    append_value(text, secret);
    append_value(text, host);
    return finish_key(text);
}

Json *grants_for_send(const Objective *objective, const char *secret, const char *host)
{
    g_autofree char *key = grant_key_of_send(objective, secret, host);
    g_autofree char *name = path_for_display(secret, objective->context->home);
    g_autofree char *allows = g_strdup_printf("let a program that has %s send to %s", name, host);
    Json *grants = json_object_new_array();
    add_grant(grants, objective, key, allows);
    return grants;
}

char *grant_key(const Objective *objective, const ParsedCall *call, const Operation *operation)
{
    g_autoptr(GString) text = begin_key(objective);
    g_string_append_printf(text, "%d %s", operation->kind,
                           operation->command ? operation->command->name : call->tool);
    append_targets(text, operation->targets);
    append_targets(text, operation->payload);
    append_targets(text, operation->keys);

    for (int part = 0; part < PLACE_PART_COUNT; part++)
        if (place_part(operation->place, part))
            g_string_append_printf(text, "%s=%s\n", place_part_names[part],
                                   place_part(operation->place, part));
    if (operation->place && operation->place->settings)
        append_value(text, operation->place->settings);
    if (operation->forces || operation->overrides)
        g_string_append(text, "forced\n");
    append_commands(text, call, operation);
    return finish_key(text);
}

Json *grants_for(const Objective *objective, const Action *action)
{
    Json *grants = json_object_new_array();
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        if (decision_for_operation(each, objective_is_coding(objective)) == DECISION_ALLOW)
            continue;

        g_autofree char *key = grant_key(objective, action->call, each->operation);
        g_autofree char *allows = explain_operation(action, each);
        json_put_text(add_grant(grants, objective, key, allows), "request", action->request);
    }
    return grants;
}
