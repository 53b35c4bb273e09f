#include "correlator/protect/openings.h"

#include "correlator/base/paths.h"
#include "correlator/protect/named_use.h"
#include "correlator/protect/wanted_setup.h"
#include "correlator/session/session.h"

#define PATHS_MAX 256
#define FOLDERS_MAX 16
#define LOOKS_BACK_MAX 16

/* A harness reports a background call as done while its shell is still starting. */
#define START_GRACE (SECOND / 2)

#define FOLDER_OPTIONS "-C --prefix --directory --dir --cwd --project --manifest-path"
/* These leave the working tree alone, and git may write in any .git. */
#define GIT_LOOKS                                                                                  \
    "status log diff show blame grep shortlog describe reflog branch tag remote fetch config "     \
    "ls-files ls-tree ls-remote rev-parse rev-list cat-file show-ref for-each-ref merge-base"
#define INSTALL_SUBCOMMANDS "install i ci add link"

/* The path up to its first name that stands for many, or is computed. NULL if nothing is left. */
static char *known_part(const char *path)
{
    const char *vague = path + strcspn(path, "*?[$");
    const char *some = strstr(path, "…");
    vague = some && some < vague ? some : vague;
    const char *end = *vague ? memrchr(path, '/', vague - path) : vague;
    return *path == '/' && end && end > path ? g_strndup(path, end - path) : NULL;
}

static void open_path(Opening *self, const char *path)
{
    g_autofree char *known = known_part(path);
    if (known)
        list_add_once(self->paths, known, PATHS_MAX);
}

/* "Copy the report to ~/Documents" may replace the last report, but removes nothing there. */
static void open_named_path(Opening *self, const char *path)
{
    const Objective *objective = session_objective(self->action->session);
    NamedUse use = named_use_of(objective, path);
    g_autofree char *known = known_part(path);
    if (!known || use == NAMED_TO_READ)
        return;
    bool holds_documents = list_has(objective->context->policy->places.documents, path_leaf(known));
    list_add_once(use == NAMED_TO_RECEIVE && holds_documents ? self->destinations : self->paths,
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
        g_autofree char *named = known_part(resolved);
        if (named && !path_within(home, named) && path_within(path, named) &&
            (streq(named, resolved) || objective_was_named(objective, path)))
            return true;
    }
    return false;
}

static bool only_reads(const Policy *policy, const SimpleCommand *command)
{
    return program_is(policy, TRAIT_PRINTER, command->name) ||
           program_is(policy, TRAIT_FILTER, command->name) ||
           program_is(policy, TRAIT_INERT, command->name);
}

/* Opens the paths in a word, which may be an option with its value, or a piece of code. */
static void open_paths_in(Opening *self, const char *word, bool needs_naming)
{
    const Action *action = self->action;
    const Objective *objective = session_objective(action->session);
    g_auto(GStrv) parts = g_strsplit_set(word, " \t\n\"'(),;=", PATHS_MAX);
    for (guint i = 0; i == 0 || parts[i - 1]; i++) {
        const char *text = i == 0 ? word : parts[i - 1];
        if (!strchr(text, '/'))
            continue;
        g_autofree char *path =
            path_resolve(text, action->call->cwd ?: objective->workspace, objective->context->home);
        if (needs_naming && user_named(action, path))
            open_named_path(self, path);
        else if (!needs_naming && !path_within(objective->context->home, path))
            open_path(self, path);
    }
}

static void open_named_words(Opening *self)
{
    const Session *session = self->action->session;
    if (request_paths(session_request(session))->len == 0)
        return;

    /* A command that only reads may list the files for another, as in `grep -l … | xargs sed`. */
    const ParsedCall *call = self->action->call;
    bool only_looks = true;
    EACH (const SimpleCommand, command, call->commands)
        only_looks &= only_reads(session_context(session)->policy, command);
    EACH (const SimpleCommand, command, call->commands)
        if (!command->script && !only_looks)
            for (guint i = 1; i < MIN(command->words->len, PATHS_MAX); i++)
                open_paths_in(self, command->words->pdata[i], true);
    if (!call->command)
        EACH (const char, value, call->values)
            open_paths_in(self, value, true);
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
            open_paths_in(self, action->call->command, false);
        else if (is_all_wanted)
            open_path(self, target->value);
        else if (is_named && !is_home)
            open_named_path(self, target->value);
    }
}

static bool installs_packages(const Action *action, const SimpleCommand *command)
{
    const GPtrArray *words = command->words;
    const Policy *policy = session_context(action->session)->policy;
    if (command->script || words->len == 0 ||
        !program_is(policy, TRAIT_NODE_PACKAGE_MANAGER, path_leaf(words->pdata[0])))
        return false;

    /* With no subcommand, Yarn installs. */
    guint at = MAX(command->subcommand, 1);
    return at >= words->len || is_one_of(words->pdata[at], INSTALL_SUBCOMMANDS);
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
        if (action->origin.kind != ORIGIN_HOSTILE && installs_packages(action, command) &&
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

static void add_folder(GPtrArray *folders, const char *text, const char *cwd, const char *home)
{
    g_autofree char *folder = text ? path_resolve(text, cwd, home) : NULL;
    if (folder && *folder == '/' && !strpbrk(folder, "*$"))
        list_add_once(folders, folder, FOLDERS_MAX);
}

/* A hidden folder may be a repository too, as a store of passwords is, and is no project. */
static void add_named(GPtrArray *folders, const char *path, const char *home)
{
    g_autofree char *known = known_part(path);
    if (known && !g_str_has_prefix(path_after_home(known, home) ?: "", "/."))
        list_add_once(folders, known, FOLDERS_MAX);
}

static void add_edited_files(GPtrArray *folders, const Action *action, const char *home)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        const Operation *operation = each->operation;
        if (each->is_stopped || operation->kind != OPERATION_WRITE || !operation->command ||
            operation->command->script)
            continue;
        EACH (const Target, target, operation->targets)
            if (target->kind == TARGET_PATH && target->effect == EFFECT_WRITE)
                add_named(folders, target->value, home);
    }
}

static void add_local_packages(GPtrArray *folders, const SimpleCommand *command, const char *cwd,
                               const char *home)
{
    bool follows_install = false;
    EACH (const char, word, command->words) {
        if (follows_install && strchr("./~", *word)) {
            g_autofree char *path = path_resolve(word, cwd, home);
            add_named(folders, path, home);
        }
        follows_install |= word != command->words->pdata[0] && is_one_of(word, INSTALL_SUBCOMMANDS);
    }
}

static bool is_a_look(const Policy *policy, const SimpleCommand *command)
{
    const GPtrArray *words = command->words;
    const char *program = words->len ? path_leaf(words->pdata[0]) : "";
    if (streq(program, "git"))
        return command->subcommand < words->len &&
               is_one_of(words->pdata[command->subcommand], GIT_LOOKS);
    return only_reads(policy, command) || is_one_of(program, "find popd") ||
           program_is(policy, TRAIT_FD, program);
}

/* A redirection to a known file says for itself where it writes: see add_edited_files(). */
static bool changes_its_folder(const Operation *operation)
{
    const Target *file = operation_first_target(operation);
    if (operation->redirected && file && !file->unknown)
        return false;
    return operation->kind == OPERATION_WRITE || operation->kind == OPERATION_DELETE;
}

/* A set of the call's commands that may change or build something in the folder that they run in.
 */
static GHashTable *find_working_commands(const Action *action)
{
    GHashTable *working = g_hash_table_new(NULL, NULL);
    EACH (const SimpleCommand, command, action->call->commands)
        if (command->words->len > 0 &&
            !is_a_look(session_context(action->session)->policy, command))
            g_hash_table_add(working, (void *)command);
    EACH (const Operation, operation, action->call->operations)
        if (operation->command && changes_its_folder(operation))
            g_hash_table_add(working, (void *)operation->command);
    return working;
}

static bool enters_folder(const SimpleCommand *command)
{
    return is_one_of(command->name, "cd pushd popd");
}

/* The folder that a shell is in, and the one that it was in before. */
typedef struct {
    char *now, *before;
} ShellFolders;

static void shell_folders_clear(ShellFolders *self)
{
    g_free(self->now);
    g_free(self->before);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShellFolders, shell_folders_clear)

static ShellFolders shell_folders_at_start(const Action *action)
{
    const char *cwd = action->call->cwd ?: session_objective(action->session)->workspace;
    return (ShellFolders){g_strdup(cwd), g_strdup(cwd)};
}

static void shell_folders_follow(ShellFolders *self, const SimpleCommand *command, const char *home)
{
    const char *last = command->words->pdata[command->words->len - 1];
    bool goes_back = streq(last, "-") || streq(last, "popd");
    char *next = goes_back ? g_strdup(self->before)
                           : path_resolve(command->words->len > 1 ? last : "~", self->now, home);
    g_free(self->before);
    *self = (ShellFolders){next, self->now};
}

/* Not every harness says where its shell is, so an earlier call that was only a `cd` counts too. */
static void add_folder_entered_before(GPtrArray *folders, const Action *action, const char *home)
{
    const GPtrArray *actions = session_actions(action->session);
    guint at = actions->len;
    while (at > 0 && actions->pdata[--at] != action)
        continue;
    for (guint back = 1; back <= MIN(at, LOOKS_BACK_MAX); back++) {
        const Action *earlier = actions->pdata[at - back];
        const GPtrArray *commands = earlier->call->commands;
        if (commands->len != 1 || !enters_folder(commands->pdata[0]))
            continue;
        g_auto(ShellFolders) shell = shell_folders_at_start(earlier);
        shell_folders_follow(&shell, commands->pdata[0], home);
        add_folder(folders, shell.now, NULL, home);
        return;
    }
}

static void add_folders_of_command(GPtrArray *folders, const Action *action,
                                   const SimpleCommand *command, const char *cwd)
{
    const Context *context = session_context(action->session);
    const GPtrArray *words = command->words;
    add_folder(folders, cwd, NULL, context->home);
    for (guint i = 1; i < words->len; i++) {
        g_auto(GStrv) option = g_strsplit(words->pdata[i], "=", 2);
        if (is_one_of(words->pdata[i - 1], FOLDER_OPTIONS))
            add_folder(folders, words->pdata[i], cwd, context->home);
        else if (option[0] && is_one_of(option[0], FOLDER_OPTIONS))
            add_folder(folders, option[1], cwd, context->home);
    }
    if (words->len > 0 &&
        (installs_packages(action, command) ||
         program_is(context->policy, TRAIT_BUILD_DRIVER, path_leaf(words->pdata[0]))))
        add_local_packages(folders, command, cwd, context->home);
}

GPtrArray *call_list_work_folders(const Action *action)
{
    const char *home = session_context(action->session)->home;
    GPtrArray *folders = list_new();
    g_auto(ShellFolders) shell = shell_folders_at_start(action);
    if (!action->call->command && (action->call->effects & EFFECTS_CHANGING))
        add_folder(folders, shell.now, NULL, home);

    g_autoptr(GHashTable) working = find_working_commands(action);
    EACH (const SimpleCommand, command, action->call->commands) {
        if (command->script)
            continue;
        if (enters_folder(command))
            shell_folders_follow(&shell, command, home);
        else if (g_hash_table_contains(working, command))
            add_folders_of_command(folders, action, command, shell.now);
    }
    if (g_hash_table_size(working) > 0)
        add_folder_entered_before(folders, action, home);
    add_edited_files(folders, action, home);
    return folders;
}
