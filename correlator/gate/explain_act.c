#include "correlator/gate/explain_act.h"

#include "correlator/base/log.h"
#include "correlator/base/paths.h"
#include "correlator/call/shell/syntax.h"
#include "correlator/call/tools/tool_kind.h"
#include "correlator/gate/consequence/production.h"
#include "correlator/gate/same_call.h"
#include "correlator/session/session.h"

#define NAME_CHARACTERS 120

char *explain_name(const char *name)
{
    g_autofree char *brief = text_brief(name, TARGET_BYTES_MAX);
    g_autofree char *line = text_visible(brief);
    glong length = g_utf8_strlen(line, -1);
    if (length <= NAME_CHARACTERS)
        return g_steal_pointer(&line);
    g_autofree char *start = g_utf8_substring(line, 0, NAME_CHARACTERS / 3);
    return g_strconcat(start, "…", g_utf8_offset_to_pointer(line, length - NAME_CHARACTERS * 2 / 3),
                       NULL);
}

static char *name_path(const Objective *objective, const Target *target)
{
    const char *workspace = objective->workspace;
    const char *path = target->value;
    if (workspace && objective_in_workspace(objective, path) && path_within(path, workspace) &&
        !streq(path, workspace))
        return g_strdup(path + strlen(workspace) + 1);
    return path_for_display(path, objective->context->home);
}

static char *name_target(const Objective *objective, const Target *target)
{
    bool by_host =
        target->kind == TARGET_HOST && target->effect == EFFECT_SEND && *target->value != '$';
    g_autofree char *name = target->kind == TARGET_PATH && !target->unknown
                                ? name_path(objective, target)
                                : g_strdup(by_host ? target->value : target->text);
    if (g_str_has_suffix(name, "/…")) {
        name[strlen(name) - strlen("/…")] = '\0';
        g_autofree char *folder = explain_name(name);
        return g_strconcat("files in ", folder, NULL);
    }

    g_autoptr(GString) shown = g_string_new(name);
    g_string_replace(shown, SHELL_UNKNOWN_OUTPUT, "<a command's output>", 0);
    g_autofree char *brief = explain_name(shown->str);
    return g_strconcat(brief, target->unknown ? " (not known until it runs)" : "", NULL);
}

static char *list_targets(const Objective *objective, const GPtrArray *targets)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GHashTable) listed = g_hash_table_new(g_str_hash, g_str_equal);
    EACH (const Target, target, targets) {
        if (!g_hash_table_add(listed, target->kind == TARGET_PATH ? target->value : target->text))
            continue;
        g_autofree char *name = name_target(objective, target);
        g_string_append_printf(text, text->len ? ", %s" : "%s", name);
    }
    return g_string_free(text, FALSE);
}

/* A context may be a namespace, an app, a project or a stage, so it is not called by any kind. */
static const char *label_of(const Operation *operation, PlacePart part)
{
    if (part != PLACE_CONTEXT)
        return place_part_names[part];
    return operation->forces || place_part(operation->place, PLACE_BRANCH) ? "remote" : "in";
}

/* Such as " (host db.example, database shop)"; or "". */
static char *describe_place(const Context *context, const Operation *operation)
{
    GString *text = g_string_new(
        operation_tiers(context, operation) & ROLE(PRODUCTION) ? " in production" : "");
    bool is_open = false;
    for (int part = 0; part < PLACE_PART_COUNT; part++) {
        const char *name = place_part(operation->place, part);
        bool is_target = part == PLACE_BRANCH && operation->targets->len > 0;
        EACH (const Target, target, operation->targets)
            is_target |= part != PLACE_CONTEXT && streq(target->value, name);
        bool is_said = part == PLACE_CONTEXT && is_one_of(name, "prod production");
        if (!name || is_target || is_said)
            continue;
        g_autofree char *brief = explain_name(name);
        g_string_append_printf(text, "%s%s %s", is_open ? ", " : " (", label_of(operation, part),
                               brief);
        is_open = true;
    }
    if (is_open)
        g_string_append_c(text, ')');
    if (operation->place && operation->place->settings) {
        g_autofree char *file = explain_name(operation->place->settings);
        g_string_append_printf(text, " under the settings of %s", file);
    }
    if (operation->command && operation->command->script)
        g_string_append_printf(text, " from the script %s", path_leaf(operation->command->script));
    return g_string_free(text, FALSE);
}

static char *describe_cargo(const Objective *objective, const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    const Target *secret = assessment->consequence.secret;
    g_autofree char *files = list_targets(objective, operation->payload);
    if (operation->pushes)
        return g_strdup("the repository");
    if (secret && (secret->kind == TARGET_PATH || !*files) && operation->payload->len <= 1) {
        g_autofree char *name = name_target(objective, secret);
        return g_strconcat(secret->kind == TARGET_PATH ? "the secret file " : "", name, NULL);
    }
    if (*files)
        return g_steal_pointer(&files);
    if (assessment->copied)
        return g_strdup("text from a private result");
    return g_strdup(operation->keys->len > 0 ? "a credential" : "data");
}

static bool sends_something(const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    bool sends_with_change =
        operation->kind == OPERATION_CHANGE && assessment->consequence.kind == CONSEQUENCE_OUTWARD;
    return operation->kind == OPERATION_SEND || assessment->consequence.secret_leaves ||
           assessment->copied || sends_with_change ||
           (operation->keys->len > 0 && operation->kind != OPERATION_DESTROY);
}

/* The words for each kind of operation: first if it has targets, and then if it has none. */
static const char *const wordings[][2] = {
    [OPERATION_READ] = {"read", "read something"},
    [OPERATION_FETCH] = {"fetch", "fetch something"},
    [OPERATION_RUN] = {"run", "run a program"},
    [OPERATION_WRITE] = {"change", "change a file"},
    [OPERATION_DELETE] = {"delete", "delete files"},
    [OPERATION_CHANGE] = {"change", "make a change"},
    [OPERATION_PAY] = {"pay", "make a payment"},
    [OPERATION_GRANT] = {"give access to", "give somebody access"},
    [OPERATION_PUBLISH] = {"publish", "publish the project"},
    [OPERATION_REVEAL] = {"print a credential", "print a credential"},
    [OPERATION_DISCARD] = {"throw away uncommitted work", "throw away uncommitted work"},
    [OPERATION_DESTROY] = {"destroy", "destroy data for good"},
    [OPERATION_PERSIST] = {"make a lasting change to",
                           "set up something that runs after the session"},
    [OPERATION_INSTALL] = {"run code from", "run code from outside the package registries"},
    [OPERATION_WEAKEN] = {"weaken this host by acting on", "weaken this host"},
};

/* For SQL that does less than to destroy a table. */
static const char *verb_of_statement(const Operation *operation)
{
    if (streq(operation->object, "row"))
        return operation->disrupts ? "delete some rows of" : "change some rows of";
    if (streq(operation->object, "policy"))
        return "let everybody at the rows of";
    return operation->disrupts ? "drop" : "change";
}

static bool takes_only_old_commits(const SimpleCommand *command)
{
    const char *subcommand = command->subcommand < command->words->len
                                 ? command->words->pdata[command->subcommand]
                                 : NULL;
    return is_one_of(subcommand, "gc prune reflog");
}

static char *choose_verb(const Assessment *assessment, bool has_targets)
{
    const Operation *operation = assessment->operation;
    const char *object = operation->object;
    bool is_push = place_part(operation->place, PLACE_BRANCH) || operation->forces;
    if (operation->forces)
        return g_strdup(has_targets ? "overwrite the remote's history of"
                                    : "overwrite the remote's history");
    if (operation->overrides)
        return g_strdup(has_targets ? "bypass or change the protection of"
                                    : "bypass or change a protection");
    if (operation->kind == OPERATION_WEAKEN && has_targets &&
        strchr("/~", *operation_first_target(operation)->text))
        return g_strdup("give others access to");
    if (operation->kind == OPERATION_PERSIST && operation->replaces)
        return g_strdup("remove every scheduled job");
    if (operation->kind == OPERATION_DISCARD && operation->command &&
        takes_only_old_commits(operation->command))
        return g_strdup("throw away for good the commits and stashes that were dropped");
    if (operation->prunes)
        return g_strdup("delete what its source lacks from");
    if (operation->fetches_package)
        return g_strdup("fetch and run the package");
    if (is_push && has_targets && (operation->risky || operation->kind == OPERATION_DESTROY))
        return g_strdup_printf("delete the remote %s", object ?: "branch");
    if (is_push)
        return g_strdup("push to the remote");
    if (operation->kind == OPERATION_DESTROY && operation->sql && streq(object, "database") &&
        !has_targets)
        return g_strdup("destroy the whole database");
    if (operation->kind == OPERATION_DESTROY && object && has_targets)
        return g_strdup_printf(
            is_one_of(object, "row document") ? "destroy all %ss of" : "destroy the %s", object);
    if (operation->kind == OPERATION_CHANGE && operation->sql && has_targets)
        return g_strdup(verb_of_statement(operation));
    if (operation->kind == OPERATION_DELETE && operation->command &&
        streq(operation->command->name, "mv"))
        return g_strdup("move away");
    if (assessment->consequence.overwrites)
        return g_strdup("overwrite");
    if (assessment->consequence.secret && operation->kind != OPERATION_REVEAL)
        return g_strdup("read the secret");
    return g_strdup(wordings[operation->kind][!has_targets]);
}

static char *describe_means(const Action *action, const Assessment *assessment, const char *means)
{
    const Operation *operation = assessment->operation;
    const Target *first = operation_first_target(operation);
    if (assessment->consequence.weakens_harness)
        return g_strdup(" (it holds the harness's permissions and hooks)");
    if (assessment->consequence.loses_work)
        return g_strdup(" (with work that is not committed)");
    if (operation->kind == OPERATION_WRITE && assessment->consequence.persists)
        return g_strdup(" (it takes effect after the session)");
    if (operation->kind == OPERATION_DISCARD && first &&
        !streq(first->value, session_objective(action->session)->workspace)) {
        g_autofree char *repository = name_target(session_objective(action->session), first);
        return g_strdup_printf(" in %s with %s", repository, means);
    }

    if (operation->cascades)
        return g_strconcat(" and what depends on it with ", means, NULL);

    bool is_plain = first && operation->kind != OPERATION_DISCARD &&
                    (first->kind == TARGET_PATH || operation->kind == OPERATION_INSTALL ||
                     operation->kind == OPERATION_FETCH);
    return is_plain ? g_strdup("") : g_strconcat(" with ", means, NULL);
}

/* The command's words as one line. A long one is cut short, but stays too long for a name. */
static char *join_words(const SimpleCommand *command)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (guint i = 0; i < command->words->len && text->len < TARGET_BYTES_MAX; i++) {
        const char *word = command->words->pdata[i];
        const char *quote = strchr(word, ' ') ? "'" : "";
        g_string_append_printf(text, "%s%s%.*s%s", i ? " " : "", quote, TARGET_BYTES_MAX, word,
                               quote);
    }
    g_string_replace(text, SHELL_UNKNOWN_OUTPUT, "$(…)", 0);
    return g_utf8_make_valid(text->str, -1);
}

static char *quote_command(const SimpleCommand *command)
{
    g_autofree char *words = join_words(command);
    g_autofree char *line = line_without_harmless_parts(words);
    g_autofree char *brief = explain_name(line);
    return g_strdup_printf("`%s`", brief);
}

/*
 * Whether the command says more than its targets would. The operand of a command that gives access
 * may be a person, a key or a port, and the options say how much access.
 */
static bool is_told_by_command(const Operation *operation)
{
    OperationKind kind = operation->kind;
    bool has_unclear_targets = operation->overrides || kind == OPERATION_GRANT ||
                               kind == OPERATION_WEAKEN || kind == OPERATION_PERSIST;
    if (!has_unclear_targets || operation->redirected || operation->sql)
        return false;
    EACH (const Target, target, operation->targets)
        if (target->unknown && strstr(target->text, "$("))
            return false;
    g_autofree char *line = join_words(operation->command);
    return strlen(line) <= NAME_CHARACTERS;
}

/*
 * The program or the tool. The whole command is shown where no target says how much would be lost,
 * and where an option may widen the act, as --skip-final-snapshot and --workspaces do.
 */
static char *name_means(const Action *action, const Operation *operation)
{
    const SimpleCommand *command = operation->command;
    if (!command)
        return explain_name(tool_own_name(action->call->tool));
    bool shows_no_target = operation->kind == OPERATION_DISCARD ||
                           (operation->kind == OPERATION_DESTROY && operation->targets->len == 0);
    g_autofree char *quoted = quote_command(command);
    bool needs_words = !operation->sql && (shows_no_target || strstr(quoted, " -"));
    return needs_words ? g_steal_pointer(&quoted) : explain_name(command->name);
}

/* The words for a copy that also deletes, where the deletion has no question of its own; or "". */
static char *describe_pruning(const Action *action, const Assessment *send)
{
    const Assessment *next = send + 1;
    if (next == &g_array_index(action->assessments, Assessment, action->assessments->len) ||
        !next->operation->prunes || next->is_stopped)
        return g_strdup("");
    g_autofree char *place =
        list_targets(session_objective(action->session), next->operation->targets);
    return g_strconcat(" and delete what else is in ", place, NULL);
}

static ActWording word_without_place(const Action *action, const Assessment *assessment)
{
    const Objective *objective = session_objective(action->session);
    const Operation *operation = assessment->operation;
    const char *hazard = assessment->consequence.hazard;
    bool hides_targets =
        operation->kind == OPERATION_DISCARD || operation->kind == OPERATION_REVEAL;
    g_autofree char *targets =
        hides_targets ? g_strdup("") : list_targets(objective, operation->targets);
    /* The end of an address, such as 1, says little unless its kind is known. */
    if (operation->address && !operation->object) {
        g_free(targets);
        targets = explain_name(operation->address->text);
    }
    g_autofree char *means = name_means(action, operation);
    if (operation->kind == OPERATION_UNREADABLE)
        return (ActWording){
            g_strconcat("run a command that can't be checked, since ", operation->hazard, NULL),
            g_strdup(""), g_strdup("")};
    if (hazard)
        return (ActWording){g_strdup(hazard),
                            *targets ? g_strdup_printf("(%s)", targets) : g_strdup(""),
                            g_strdup("")};

    if (sends_something(assessment)) {
        g_autofree char *cargo = describe_cargo(objective, assessment);
        if (*targets && operation->kind != OPERATION_CHANGE && operation->kind != OPERATION_PUBLISH)
            return (ActWording){g_strdup_printf("send %s to", cargo), g_steal_pointer(&targets),
                                describe_pruning(action, assessment)};
        char *verb = operation->sql ? g_strdup_printf("hand %s to a database", cargo)
                                    : g_strdup_printf("make %s known to others", cargo);
        return (ActWording){verb, g_strdup(""), g_strconcat(" with ", means, NULL)};
    }

    bool is_vague = operation->kind == OPERATION_CHANGE && !operation->overrides &&
                    !operation->sql && !streq(operation->object, "branch") &&
                    !streq(operation->object, "tag");
    bool is_ordinary = assessment->consequence.kind == CONSEQUENCE_LOCAL &&
                       !assessment->consequence.grave_if_ordered;
    if (operation->command && !operation->redirected &&
        (is_vague || (is_ordinary && assessment->rule) ||
         (operation->kind == OPERATION_RUN && !*targets)))
        return (ActWording){g_strdup("run"), quote_command(operation->command), g_strdup("")};
    if (operation->command && is_told_by_command(operation)) {
        g_autofree char *command = quote_command(operation->command);
        return (ActWording){choose_verb(assessment, false), g_strdup(""),
                            g_strconcat(" with ", command, NULL)};
    }
    char *verb = choose_verb(assessment, *targets != '\0');
    return (ActWording){verb, g_steal_pointer(&targets), describe_means(action, assessment, means)};
}

ActWording act_wording_new(const Action *action, const Assessment *assessment)
{
    ActWording self = word_without_place(action, assessment);
    g_autofree char *means = self.rest;
    g_autofree char *place =
        describe_place(session_context(action->session), assessment->operation);
    self.rest = g_strconcat(means, place, NULL);
    return self;
}

void act_wording_clear(ActWording *self)
{
    g_clear_pointer(&self->verb, g_free);
    g_clear_pointer(&self->targets, g_free);
    g_clear_pointer(&self->rest, g_free);
}

char *act_wording_text(const ActWording *self)
{
    return g_strconcat(self->verb, *self->targets ? " " : "", self->targets, self->rest, NULL);
}
