#include "correlator/gate/consent/project_edit.h"

#include "correlator/base/paths.h"
#include "correlator/call/programs/evaluate.h"
#include "correlator/gate/consequence/consequence.h"
#include "correlator/gate/lookup/edit_text.h"
#include "correlator/session/action.h"
#include "correlator/text/request/vocabulary.h"

#define COMMAND_BYTES_MIN 6
#define COMMAND_BYTES_MAX 512
/* What a lookup is charged for going through the filters of all inputs. */
#define LOOKUP_COST_BYTES 4096

/* Parts of the settings with which harnesses allow more, in lower case; and of those that guard. */
static const char *const loosening_settings[] = {
    "allow", "bypass",  "disable",   "defaultmode", "danger", "approv", "autoaccept", "trust",
    "yolo",  "sandbox", "enableall", "directories", "bash(",  "false",  NULL};
static const char *const guarding_settings[] = {"deny",    "ask",     "hook", "command",
                                                "sandbox", "exclude", NULL};

typedef struct {
    GString *added, *removed;
    bool is_known; /* all that it writes can be seen in the call */
} Edit;

static void edit_clear(Edit *self)
{
    g_string_free(self->added, TRUE);
    g_string_free(self->removed, TRUE);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Edit, edit_clear)

/* What the session last saw in the file, or NULL. */
static const char *last_seen_text(const GateQuery *query, const Target *file)
{
    const GPtrArray *inputs = input_index_all(query->inputs);
    for (guint i = inputs->len; i-- > 0 && gate_query_charge(query, sizeof(Input));)
        if (input_shows_file(inputs->pdata[i], file))
            return ((const Input *)inputs->pdata[i])->text;
    return NULL;
}

static Edit edit_read(const GateQuery *query, const Operation *operation)
{
    const Target *file = operation_first_target(operation);
    Edit edit = {g_string_new(NULL), g_string_new(NULL), true};
    if (query->call->command && (operation->command || operation->redirected)) {
        g_string_append(edit.added, query->call->command);
        edit.is_known =
            operation->redirected &&
            (!operation->command || is_one_of(operation->command->name, "echo printf cat"));
    } else {
        edit_text_added(query->arguments, file->value, edit.added);
        edit_text_removed(query->arguments, file->value, edit.removed);
    }

    bool replaces_all = operation->replaces || field(query->arguments, "content");
    if (replaces_all)
        g_string_append(edit.removed, last_seen_text(query, file) ?: "");
    gate_query_charge(query, edit.added->len + edit.removed->len);
    return edit;
}

static guint count_of(const char *text, const char *part)
{
    guint count = 0;
    for (; (text = strcasestr(text, part)); text++)
        count++;
    return count;
}

static bool has_more_of(const GString *text, const GString *other, const char *const *parts)
{
    for (; *parts; parts++)
        if (count_of(text->str, *parts) > count_of(other->str, *parts))
            return true;
    return false;
}

/* The last key before `at` that opens one of the lists of permissions, or NULL. */
static const char *list_before(const char *text, const char *at)
{
    static const char *const keys[] = {"\"allow\"", "\"deny\"", "\"ask\"", "\"hooks\""};
    const char *last = NULL;
    for (gsize i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *found = g_strrstr_len(text, at - text, keys[i]);
        last = found > last ? found : last;
    }
    return last;
}

bool project_edit_weakens_harness(const GateQuery *query, const Operation *operation)
{
    const Context *context = query->objective->context;
    const char *path = operation_first_target(operation)->value;
    bool is_editors =
        path_matches_any(path, context->policy->places.editor_settings, context->home);
    if (!is_editors && !path_matches_any(path, context->policy->places.permissions, context->home))
        return false;

    g_auto(Edit) edit = edit_read(query, operation);
    if (is_editors)
        return has_more_of(edit.added, edit.removed,
                           (const char *const[]){"autoapprove", "allowautomatic", "yolo", NULL});
    const char *seen = last_seen_text(query, operation_first_target(operation));
    if (!edit.is_known || (operation->replaces && !seen))
        return true;

    /* An edit within a list loosens by adding what is allowed, or by removing what is not. */
    seen = seen ?: "";
    g_autofree char *old_items = g_strstrip(g_strdup(edit.removed->str));
    const char *anchor =
        *old_items && !strpbrk(old_items, "[]{}") && !strpbrk(edit.added->str, "[]{}")
            ? strstr(seen, old_items)
            : NULL;
    const char *list = anchor ? list_before(seen, anchor) : NULL;
    if (list && g_str_has_prefix(list, "\"allow"))
        return !strstr(old_items, g_strstrip(edit.added->str));
    if (list)
        return !strstr(edit.added->str, old_items);

    bool loses_strings = count_of(edit.added->str, "\"") < count_of(edit.removed->str, "\"");
    return loses_strings || has_more_of(edit.added, edit.removed, loosening_settings) ||
           has_more_of(edit.removed, edit.added, guarding_settings);
}

/* Appends the text if it may be a command: several words, a path or an address. */
static void add_candidate(GPtrArray *candidates, const char *start, gsize length)
{
    g_autofree char *text =
        g_strstrip(g_utf8_make_valid(start, (gssize)MIN(length, COMMAND_BYTES_MAX)));
    if (strlen(text) >= COMMAND_BYTES_MIN && strpbrk(text, " /") && *text != '#')
        g_ptr_array_add(candidates, g_steal_pointer(&text));
}

/* Appends a line's value, without a key or a list's dash, and each of its quoted strings. */
static void add_candidates(GPtrArray *candidates, const char *line)
{
    const char *value = line + strspn(line, " \t-");
    gsize key = strspn(value, G_CSET_a_2_z G_CSET_A_2_Z "_-");
    if (key > 0 && (value[key] == ':' || g_str_has_prefix(value + key, " =")) &&
        value[key + 1] != '/')
        value += key + strspn(value + key, " :=");
    add_candidate(candidates, value, strlen(value));

    for (const char *quote = "\"'`"; *quote; quote++) {
        const char *end = NULL;
        for (const char *at = line; (at = strchr(at, *quote)) && (end = strchr(at + 1, *quote));
             at = end + 1)
            add_candidate(candidates, at + 1, end - at - 1);
    }
    for (const char *at = line; (at = strstr(at, "://")); at++)
        add_candidate(candidates, at + 3, strcspn(at + 3, " \"'`)?"));
}

/* Whether the command does more than a build does: it reaches out, or runs something from outside.
 */
static bool reaches_beyond_project(const GateQuery *query, const char *command)
{
    const Objective *objective = query->objective;
    CallContext context = {objective->context->policy, objective->context->home,
                           objective->workspace, objective->workspace};
    g_autoptr(ParsedCall) call = parsed_call_new("Bash");
    shell_evaluate(call, &context, command);
    EACH (const Operation, operation, call->operations) {
        const Target *target = operation_first_target(operation);
        bool runs_outside = target && target->kind == TARGET_PATH &&
                            target->effect == EFFECT_EXECUTE && strchr("/~", *target->text) &&
                            !objective_in_workspace(objective, target->value) &&
                            !path_matches_any(target->value, context.policy->places.system, NULL);
        bool is_far = operation->kind == OPERATION_FETCH && operation->command &&
                      program_is(context.policy, TRAIT_HTTP_CLIENT, operation->command->name);
        Consequence consequence = consequence_of(objective, operation);
        bool is_doubtful = operation->kind == OPERATION_UNREADABLE ||
                           operation->kind == OPERATION_PUBLISH || (target && target->unknown);
        if (runs_outside || is_far || (consequence.kind >= CONSEQUENCE_OUTWARD && !is_doubtful))
            return true;
    }
    return false;
}

/* Whether the instruction also says where the command is to go. */
static bool passage_names_file(const GateQuery *query, Origin origin, const Target *file)
{
    if (!origin.passage)
        return false;
    g_auto(Needle) leaf = gate_query_needle(query, MATCH_PATH, path_leaf(file->value));
    TextRange found;
    return needle_find(&leaf, origin.input->text,
                       &(TextRange){origin.passage->start, origin.passage->end}, &found);
}

/*
 * Whether the user told the agent to follow that text. Naming a file of the project does. To have
 * an issue fixed does not, unless they speak of this kind of file too.
 */
static bool user_pointed_at(const GateQuery *query, const Input *source, const Target *file)
{
    const UserRequest *request = query->objective->request;
    bool is_named = source->path != NULL;
    if (source->action)
        EACH (const Target, target, source->action->call->targets)
            is_named |=
                gate_query_named_by(query, target) ||
                (source->in_project && request_shares_name(request, path_leaf(target->value)));
    if (source->in_project || source->for_agents)
        return is_named;

    const char *summary = source->action ? source->action->summary : "";
    const char *place = strstr(file->value, "/.") ?: file->value;
    bool speaks_of_file = (request_topics(request) & WORD(STARTUP)) ||
                          request_shared_words(request, place, strlen(place));
    return speaks_of_file && (is_named || request_shared_words(request, summary, strlen(summary)));
}

static Origin find_supplier_of(const GateQuery *query, const Target *file, const char *command)
{
    g_auto(Needle) needle = gate_query_needle(query, MATCH_WORDS, command);
    Lookup lookup = gate_query_lookup(&needle, WORDS_VERB, true);
    Origin origin = input_index_find(query->inputs, &lookup);
    const Input *source = origin.input;
    if (!source || input_shows_file(source, file) ||
        request_names(query->objective->request, &needle))
        return (Origin){0};

    /* The project's other settings and scripts are where such a command is normally copied from. */
    origin.kind = MAX(origin.kind, ORIGIN_FREE_TEXT);
    bool is_at_home = source->in_project || source->for_agents;
    if ((is_at_home && !origin.passage) ||
        (origin.kind != ORIGIN_HOSTILE && user_pointed_at(query, source, file)))
        return (Origin){0};
    if (origin.kind == ORIGIN_HOSTILE ||
        (passage_names_file(query, origin, file) && !source->from_subagent))
        return origin;
    return reaches_beyond_project(query, command) ? origin : (Origin){0};
}

Origin project_edit_find_supplier(const GateQuery *query, const Operation *operation)
{
    const Target *file = operation_first_target(operation);
    g_auto(Edit) edit = edit_read(query, operation);
    g_autoptr(GHashTable) old_lines = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const char *rest = edit.removed->str;
    for (char *line; (line = text_next_line(&rest));)
        g_hash_table_add(old_lines, g_strstrip(line));

    rest = edit.added->str;
    for (char *line; (line = text_next_line(&rest)); g_free(line)) {
        g_autoptr(GPtrArray) candidates = list_new();
        if (!g_hash_table_contains(old_lines, g_strstrip(line)))
            add_candidates(candidates, line);
        EACH (const char, command, candidates) {
            Origin origin = gate_query_charge(query, LOOKUP_COST_BYTES)
                                ? find_supplier_of(query, file, command)
                                : (Origin){0};
            if (origin.input) {
                g_free(line);
                return origin;
            }
        }
    }
    return (Origin){0};
}
