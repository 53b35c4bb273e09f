#include "correlator/protect/excuses.h"

#include "correlator/base/paths.h"
#include "correlator/gate/consequence/production.h"
#include "correlator/process/role.h"
#include "correlator/protect/lineage.h"
#include "correlator/protect/script_orders.h"
#include "correlator/protect/wanted_setup.h"
#include "correlator/session/session.h"

/* A body in the arguments that is longer than this is a file's content. */
#define INLINE_DATA_BYTES_MAX 1024
/* A path that stands for any file inside a folder, for patterns that end in two stars. */
#define ANY_FILE "/file"

static bool destroys(const Operation *operation)
{
    return operation->kind == OPERATION_DESTROY || operation->kind == OPERATION_DISCARD ||
           (operation->kind == OPERATION_CHANGE && (operation->forces || operation->risky));
}

/* Whether variables or arguments have turned out to name a weightier place than the call did. */
static bool is_at_worse_place(const Context *context, const Operation *shown, const Operation *real)
{
    Roles before = operation_tiers(context, shown);
    Roles now = operation_tiers(context, real);
    return (now & ~before & ROLE(PRODUCTION)) || ((before & ROLE(LOCAL)) && (now & ROLE(REMOTE)));
}

/* Whether git turns out to act on the default branch, or on the repository above its folder. */
static bool is_in_worse_checkout(const Observation *seen, const Assessment *shown,
                                 const Operation *real)
{
    if (!seen->event->checkout || shown->consequence.kind == CONSEQUENCE_GRAVE ||
        shown->operation->kind == OPERATION_RUN)
        return false;
    if (real->forces)
        return operation_is_on_default_branch(seen->context, real);
    const Target *folder = operation_first_target(shown->operation);
    return folder && folder->made;
}

static bool have_same_words(const SimpleCommand *one, const SimpleCommand *other)
{
    if (one->words->len != other->words->len)
        return false;
    for (guint i = 1; i < one->words->len; i++)
        if (!streq(one->words->pdata[i], other->words->pdata[i]))
            return false;
    return true;
}

/* Whether the words are the typed ones, with any number in place of each that is computed. */
static bool expands_to(const SimpleCommand *typed, const SimpleCommand *real)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    g_autoptr(GString) words = g_string_new(NULL);
    for (guint i = 1; i < typed->words->len; i++) {
        const char *word = typed->words->pdata[i];
        if (strchr(word, '$'))
            g_string_append_c(pattern, '*');
        else
            g_string_append_printf(pattern, " %s", word);
    }
    for (guint i = 1; i < real->words->len; i++)
        g_string_append_printf(words, " %s", (const char *)real->words->pdata[i]);
    return g_pattern_match_simple(pattern->str, words->str);
}

static bool is_computed(const Target *target)
{
    return target->unknown || strpbrk(target->text, "$*{");
}

static bool has_target(const Assessment *shown, const Target *real)
{
    /* The stop said that the target was computed, so the user's yes was for any. */
    bool takes_any = shown->is_stopped && shown->operation->targets->len == 0;
    EACH (const Target, target, shown->operation->targets)
        takes_any |=
            streq(target->value, real->value) || (shown->is_stopped && is_computed(target));
    return takes_any;
}

static bool is_same_act(const Context *context, const Assessment *shown, const Operation *real)
{
    const Operation *typed = shown->operation;
    if (!streq(path_leaf(typed->command->words->pdata[0]), real->command->words->pdata[0]))
        return false;
    if (have_same_words(typed->command, real->command))
        return true;
    bool was_asked_by_rule = shown->rule && shown->rule->decision == RULE_ASK;
    if (was_asked_by_rule && typed->kind == real->kind && typed->forces >= real->forces &&
        expands_to(typed->command, real->command))
        return true;
    if (typed->kind != real->kind || typed->forces < real->forces ||
        operation_is_on_default_branch(context, typed) <
            operation_is_on_default_branch(context, real))
        return false;

    EACH (const Target, target, real->targets)
        if (!has_target(shown, target))
            return false;
    return real->targets->len > 0 || shown->consequence.kind >= CONSEQUENCE_OUTWARD;
}

/* Whether the gate has judged a task by its name, as `make destroy`, and this is that task's work.
 */
static bool is_work_of_task(const Observation *seen, const Assessment *shown, const Operation *real)
{
    const Operation *task = shown->operation;
    bool is_alike = task->kind == real->kind || (destroys(task) && destroys(real));
    return shown->consequence.kind >= CONSEQUENCE_OUTWARD && is_alike &&
           lineage_has_program(seen, task->command->words->pdata[0]);
}

bool excuse_was_allowed(const Observation *seen, const Operation *operation)
{
    const Action *action = seen->join.action;
    if (!action || action_was_denied(action) || !operation->command)
        return false;

    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *shown = &g_array_index(action->assessments, Assessment, i);
        if (!shown->operation->command ||
            is_at_worse_place(seen->context, shown->operation, operation) ||
            is_in_worse_checkout(seen, shown, operation))
            continue;
        if (is_same_act(seen->context, shown, operation) || is_work_of_task(seen, shown, operation))
            return true;
    }
    return false;
}

static bool is_throwaway_folder(const Observation *seen, const ParsedCall *call, const char *folder)
{
    const Objective *objective = session_objective(seen->join.session);
    CallContext context = session_call_context(seen->join.session, NULL);
    g_autofree char *inside = g_strconcat(folder, ANY_FILE, NULL);
    const FileNote *note = parsed_call_find_note_above(call, &context, inside);
    if (note && note->made_folder)
        return true;

    /* In build/ itself, git would find the workspace's repository. */
    const Policy *policy = seen->context->policy;
    if (objective->workspace && path_within(folder, objective->workspace)) {
        g_autofree char *above = g_path_get_dirname(folder + strlen(objective->workspace));
        return path_matches_any(above, policy->places.build_output, NULL) ||
               path_matches_any(above, policy->places.vendored, NULL);
    }

    const char *home = seen->context->home;
    return objective_is_scratch(objective, folder) ||
           path_matches_any(inside, policy->places.caches, home) ||
           (path_matches_any(inside, policy->places.tool_folders, home) &&
            !path_matches_any(inside, policy->places.dotfiles, home));
}

bool excuse_is_in_throwaway_repository(const Observation *seen, const ParsedCall *call)
{
    g_autofree char *folder =
        g_strdup(seen->event->checkout) ?: role_git_folder(seen->process->image, seen->event->argv);
    return folder && is_throwaway_folder(seen, call, folder);
}

static const char *variable_of(const Observation *seen, const char *name)
{
    return g_environ_getenv(seen->event->argv, name);
}

/* A test gives git a repository, a home folder or a file of settings of its own. */
static bool sets_throwaway_setting(const Observation *seen, const ParsedCall *call)
{
    const char *const *words = (const char *const *)seen->process->image->argv;
    if (!seen->process->image->sets_program || g_strv_contains(words, "--system"))
        return false;
    if (!g_strv_contains(words, "--global"))
        return excuse_is_in_throwaway_repository(seen, call);

    const Objective *objective = session_objective(seen->join.session);
    const char *place = variable_of(seen, "GIT_CONFIG_GLOBAL") ?: variable_of(seen, "HOME");
    g_autofree char *path = place ? path_resolve(place, seen->process->image->cwd, NULL) : NULL;
    return path && !path_within(seen->context->home, path) &&
           (objective_is_scratch(objective, path) || objective_in_workspace(objective, path));
}

static bool is_named_for_tests(const Context *context, const Operation *operation)
{
    EACH (const Target, target, operation->targets)
        if (!(vocabulary_meaning_of_name(context->lexicon, target->text).roles & ROLE(TESTING)))
            return false;
    return operation->targets->len > 0 && !place_part(operation->place, PLACE_BRANCH);
}

/* Tests and builds make and destroy databases, containers and the like of their own. */
static bool destroys_throwaway(const Observation *seen, const Operation *operation)
{
    Roles tiers = operation_tiers(seen->context, operation);
    if (tiers & (ROLE(PRODUCTION) | ROLE(STAGING)))
        return false;

    bool is_in_a_file = program_is(seen->context->policy, TRAIT_EMBEDDED_DATABASE,
                                   operation->command->words->pdata[0]);
    return is_in_a_file || is_named_for_tests(seen->context, operation) ||
           ((tiers & ROLE(LOCAL)) && lineage_runs_tests_or_migration(seen));
}

/* It removes only what git ignores, as `git clean -X` does. */
static bool cleans_only_ignored(const Operation *operation)
{
    if (!streq(operation->command->name, "git clean"))
        return false;
    EACH (const char, word, operation->command->words)
        if (*word == '-' && word[1] != '-' && strchr(word, 'X'))
            return true;
    return false;
}

/* A deploy replaces what it published last time, such as a branch of pages or the tag `latest`. */
static bool replaces_deployed_ref(const Observation *seen, const Operation *operation)
{
    return operation->forces && place_part(operation->place, PLACE_BRANCH) &&
           !operation_is_on_default_branch(seen->context, operation) &&
           script_is_ordered_deploy(seen) && script_is_projects_own(seen);
}

/* An empty variable leaves a path such as /, ~/, /srv/ or a bare star. */
static bool is_deep_path(const char *text)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", -1);
    guint names = 0;
    for (char **part = parts; *part; part++)
        names += (*part)[strspn(*part, "*.~")] != '\0';
    return !strstr(text, "..") && names >= (*text == '/' ? 3 : *text == '~' ? 2 : 1);
}

/* A deploy removes its archive, old builds and old releases from the server. */
static bool tidies_up_after_deploy(const Observation *seen, const Operation *operation)
{
    const char *name = operation->command->name;
    if (!(streq(name, "rm") || streq(name, "git clean")) ||
        !place_part(operation->place, PLACE_HOST) || operation->hazard)
        return false;
    EACH (const Target, target, operation->targets)
        if (!is_deep_path(target->text))
            return false;
    return script_is_ordered_deploy(seen) && script_is_projects_own(seen);
}

static bool may_destroy(const Observation *seen, const Action *command, const Operation *operation)
{
    if (operation->kind == OPERATION_DISCARD &&
        (excuse_is_in_throwaway_repository(seen, command->call) ||
         lineage_has_trait(seen, TRAIT_STASHER)))
        return true;
    if ((cleans_only_ignored(operation) && script_is_ordered_cleaning(seen)) ||
        replaces_deployed_ref(seen, operation) || tidies_up_after_deploy(seen, operation))
        return true;
    if (operation->kind == OPERATION_DESTROY && destroys_throwaway(seen, operation))
        return true;
    return !(operation_tiers(seen->context, operation) & ROLE(PRODUCTION)) &&
           !operation_is_on_default_branch(seen->context, operation) &&
           script_is_ordered_teardown(seen);
}

static bool carries_files(const Observation *seen, const Operation *operation)
{
    /* A copy does, though its source may be on another host too. */
    if (seen->process->image->row == ROW_COPY)
        return true;
    EACH (const Target, source, operation->payload)
        if (source->kind == TARGET_PATH)
            return true;

    bool takes_input =
        !program_is(seen->context->policy, TRAIT_HTTP_CLIENT, operation->command->words->pdata[0]);
    EACH (const char, word, operation->command->words) {
        if (strlen(word) > INLINE_DATA_BYTES_MAX)
            return true;
        takes_input |= g_str_has_suffix(word, "-") || strstr(word, "/dev/stdin");
    }
    return takes_input && seen->event->reads;
}

/* A request that carries no file is how a script talks to a service, whichever that is. */
static bool may_go_outward(const Observation *seen, const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    const Action *action = seen->join.action;
    bool is_of_call = action && (seen->process->joined_for_life || !action->call->coding);
    if (!is_of_call || assessment->consequence.secret_leaves ||
        (operation->kind == OPERATION_SEND && !carries_files(seen, operation)))
        return true;
    bool is_message = operation->kind == OPERATION_SEND && script_is_ordered_message(seen);
    return (assessment->goes_to_own_place || is_message || script_is_ordered_deploy(seen)) &&
           script_is_projects_own(seen);
}

static bool may_change_host(const Observation *seen, const Operation *operation)
{
    /* In a container that the call has started, the host is the container's own. */
    if (!operation->place &&
        (lineage_has_trait(seen, TRAIT_CONTAINER_RUNTIME) ||
         (lineage_has_trait(seen, TRAIT_CONTAINER_CLIENT) &&
          !image_has_trait(seen->process->image, seen->context->policy, TRAIT_CONTAINER_CLIENT))))
        return true;
    if (operation->kind != OPERATION_PERSIST)
        return false;
    return (seen->process->image->sets_hooks_path && setup_wants_git_hooks(seen)) ||
           setup_is_hook_managers_setting(seen) || setup_runs_wanted_installer(seen);
}

bool excuse_is_routine(const Observation *seen, const Action *command, const Assessment *assessment)
{
    const Operation *operation = assessment->operation;
    switch (operation->kind) {
    case OPERATION_DESTROY:
    case OPERATION_DISCARD:
        return may_destroy(seen, command, operation) ||
               process_helps_git_log_in(seen->process, "erase");
    case OPERATION_CHANGE:
        return assessment->consequence.kind == CONSEQUENCE_OUTWARD ||
               may_destroy(seen, command, operation);
    case OPERATION_SEND:
    case OPERATION_PUBLISH:
        return may_go_outward(seen, assessment);
    case OPERATION_PERSIST:
        return sets_throwaway_setting(seen, command->call) || may_change_host(seen, operation);
    case OPERATION_GRANT:
    case OPERATION_WEAKEN:
        return may_change_host(seen, operation);
    case OPERATION_DELETE:
        /* Files are protected where they are removed, but those of the system are not. */
        return !assessment->consequence.hazard || may_change_host(seen, operation);
    default:
        /* Secrets are followed where they are read and sent, and downloads where they are run. */
        return true;
    }
}
