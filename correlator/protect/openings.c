#include "correlator/protect/openings.h"

#include "correlator/base/paths.h"
#include "correlator/protect/call_words.h"
#include "correlator/protect/named_use.h"
#include "correlator/protect/wanted_setup.h"
#include "correlator/session/session.h"

#define PATHS_MAX 256

/* A harness reports a background call as done while its shell is still starting. */
#define START_GRACE (SECOND / 2)

static void open_path(Opening *self, const char *path)
{
    g_autofree char *known = path_known_part(path);
    if (known)
        list_add_once(self->paths, known, PATHS_MAX);
}

/* Such as ~/Documents or ~/Documents/tax. A name with a suffix is taken for a file's. */
static bool is_folder_of_documents(const Policy *policy, const char *path)
{
    if (strchr(path_leaf(path), '.'))
        return false;
    g_auto(GStrv) folders = g_strsplit(path, "/", -1);
    for (char **folder = folders; *folder; folder++)
        if (list_has(policy->places.documents, *folder))
            return true;
    return false;
}

/* "Copy the report to ~/Documents" may replace the last report, but removes nothing there. */
static void open_named_path(Opening *self, const char *path)
{
    const Objective *objective = session_objective(self->action->session);
    NamedUse use = named_use_of(objective, path);
    g_autofree char *known = path_known_part(path);
    if (!known || use == NAMED_TO_READ)
        return;
    list_add_once(use == NAMED_TO_RECEIVE &&
                          is_folder_of_documents(objective->context->policy, known)
                      ? self->destinations
                      : self->paths,
                  known, PATHS_MAX);
}

static bool was_approved(const Action *action, const Assessment *each)
{
    /* If the harness asks and the user declines, the call never runs. */
    bool is_put_to_user = action->enforced && action->decision.kind == DECISION_APPROVAL;
    bool is_let_through = action->approver || action->decision.ground == GROUND_APPROVAL;
    if (is_let_through || (is_put_to_user && each->is_stopped))
        return true;
    return each->granted || (each->rule && each->rule->decision == RULE_ALLOW);
}

/* Whether the gate has weighed the operation as what it is, and found that the user wants it. */
static bool is_wanted(const Action *action, const Assessment *each)
{
    if (was_approved(action, each))
        return true;
    if (each->is_stopped)
        return false;
    bool is_harnesses_edit = !action->call->command && action->call->coding;
    return is_harnesses_edit || each->consequence.kind == CONSEQUENCE_GRAVE ||
           each->consequence.persists;
}

/* Naming the home folder or the root opens nothing: any path would lie in it. */
static bool user_named(const Action *action, const char *path)
{
    const Objective *objective = session_objective(action->session);
    const char *home = objective->context->home;
    EACH (const char, typed, request_paths(objective->request)) {
        g_autofree char *resolved = path_resolve(typed, objective->workspace, home);
        g_autofree char *named = path_known_part(resolved);
        if (named && !path_within(home, named) && path_within(path, named) &&
            (streq(named, resolved) || objective_was_named(objective, path)))
            return true;
    }
    return is_called_by_name(objective, path);
}

static void open_named_words(Opening *self)
{
    g_autoptr(GPtrArray) paths = call_list_paths(self->action);
    EACH (const char, path, paths)
        if (user_named(self->action, path))
            open_named_path(self, path);
}

static void open_all_words(Opening *self)
{
    g_autoptr(GPtrArray) paths = call_list_paths(self->action);
    EACH (const char, path, paths)
        if (!path_within(session_context(self->action->session)->home, path))
            open_path(self, path);
}

static void open_targets(Opening *self, const Assessment *each)
{
    const Action *action = self->action;
    bool is_all_wanted = is_wanted(action, each);
    if (is_all_wanted && each->operation->kind == OPERATION_PERSIST)
        self->rights |= RIGHT_SETUP;

    EACH (const Target, target, each->operation->targets) {
        if (target->kind != TARGET_PATH || !(target->effect & (EFFECT_WRITE | EFFECT_DESTROY)))
            continue;
        bool is_named = !each->is_stopped && (action_target_status(action, target)->named ||
                                              user_named(action, target->value));
        bool is_home = path_within(session_context(action->session)->home, target->value);
        if (target->unknown && is_all_wanted && action->call->command)
            open_all_words(self);
        else if (is_all_wanted)
            open_path(self, target->value);
        else if (is_named && !is_home)
            open_named_path(self, target->value);
    }
}

/* If so, its `prepare` script may no longer be the project's own. */
static bool has_written_package_file(const Session *session)
{
    EACH (const Action, action, session_actions(session))
        EACH (const Target, target, action->call->targets)
            if (target->kind == TARGET_PATH && target->effect == EFFECT_WRITE &&
                streq(path_leaf(target->value), "package.json"))
                return true;
    return false;
}

/* The rights that a process of the call would have if nothing more were known of it. */
static guint64 rights_of_call(const Action *action)
{
    Process process = {.image = image_unknown()};
    Observation seen = {session_context(action->session),
                        &(KernelEvent){.kind = KERNEL_FORK},
                        &process,
                        {action->session, (Action *)action, JOIN_LINEAGE}};
    guint64 rights = (setup_runs_wanted_installer(&seen) ? RIGHT_SETUP : 0) |
                     (setup_wants_git_hooks(&seen) ? RIGHT_GIT_HOOKS : 0);
    image_unref(process.image);
    EACH (const SimpleCommand, command, action->call->commands)
        if (action->origin.kind != ORIGIN_HOSTILE &&
            (command_installs_packages(action, command) ||
             command_packs_project(action, command)) &&
            !has_written_package_file(action->session))
            rights |= RIGHT_PREPARE;
    return rights;
}

Opening *opening_of_call(const Action *action)
{
    Opening self = {action, list_new(), list_new(), rights_of_call(action)};
    for (guint i = 0; i < action->assessments->len; i++)
        open_targets(&self, &g_array_index(action->assessments, Assessment, i));
    if (action->origin.kind != ORIGIN_HOSTILE)
        open_named_words(&self);

    if (self.paths->len > 0 || self.destinations->len > 0 || self.rights)
        return g_memdup2(&self, sizeof self);
    g_ptr_array_unref(self.paths);
    g_ptr_array_unref(self.destinations);
    return NULL;
}

void opening_free(Opening *self)
{
    g_ptr_array_unref(self->paths);
    g_ptr_array_unref(self->destinations);
    g_free(self);
}

static const Action *next_command(const Action *action)
{
    const GPtrArray *actions = session_actions(action->session);
    const Action *next = NULL;
    for (guint i = actions->len; i-- > 0 && actions->pdata[i] != action;)
        if (((const Action *)actions->pdata[i])->call->command)
            next = actions->pdata[i];
    return next;
}

Micros opening_end(const Opening *self)
{
    const Action *action = self->action;
    bool may_start_late = action->call->command && !action->has_process;
    Micros end = action->closed ? action->closed + (may_start_late ? START_GRACE : 0) : G_MAXINT64;

    /* No hook says that the user has declined a call, but the agent's next command shows it. */
    bool is_settled = action->has_process || action->closed ||
                      (action->decision.kind == DECISION_APPROVAL && !action->approver);
    const Action *next = is_settled ? next_command(action) : NULL;
    return next ? MIN(end, next->opened) : end;
}
