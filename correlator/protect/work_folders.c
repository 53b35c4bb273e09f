#include "correlator/protect/work_folders.h"

#include "correlator/base/paths.h"
#include "correlator/protect/call_words.h"
#include "correlator/session/session.h"

#define FOLDERS_MAX 16
#define LOOKS_BACK_MAX 16

#define FOLDER_OPTIONS "-C --prefix --directory --dir --cwd --project --manifest-path"
/* These leave the working tree alone, and git may write in any .git. */
#define GIT_LOOKS                                                                                  \
    "status log diff show blame grep shortlog describe reflog branch tag remote fetch config "     \
    "ls-files ls-tree ls-remote rev-parse rev-list cat-file show-ref for-each-ref merge-base"

static void add_folder(GPtrArray *folders, const char *text, const char *cwd, const char *home)
{
    g_autofree char *folder = text ? path_resolve(text, cwd, home) : NULL;
    if (folder && *folder == '/' && !strchr(folder, '$'))
        list_add_once(folders, folder, FOLDERS_MAX);
}

/* A hidden folder may be a repository too, as a store of passwords is, and is no project. */
static void add_named(GPtrArray *folders, const char *path, const char *home)
{
    g_autofree char *known = path_known_part(path);
    if (known && !g_str_has_prefix(path_after_home(known, home) ?: "", "/."))
        list_add_once(folders, known, FOLDERS_MAX);
}

static void add_edited_files(GPtrArray *folders, const Action *action, const char *home)
{
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        const Operation *operation = each->operation;
        bool is_calls_own = operation->command ? !operation->command->script : action->call->coding;
        if (each->is_stopped || operation->kind != OPERATION_WRITE || !is_calls_own)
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
    return command_only_reads(policy, command) || is_one_of(program, "find cd pushd popd xargs") ||
           is_one_of(words->pdata[words->len - 1], "--version --help") ||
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

static const char *folder_of(const Action *action, const SimpleCommand *command)
{
    const char *start = action->call->cwd ?: session_objective(action->session)->workspace;
    return command && command->cwd ? command->cwd : start;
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
        const SimpleCommand *cd = commands->len == 1 ? commands->pdata[0] : NULL;
        if (!cd || !enters_folder(cd))
            continue;
        add_folder(folders, cd->words->pdata[cd->words->len - 1], folder_of(earlier, cd), home);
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
        (command_installs_packages(action, command) ||
         program_is(context->policy, TRAIT_BUILD_DRIVER, path_leaf(words->pdata[0]))))
        add_local_packages(folders, command, cwd, context->home);
}

/* Whether the word is one of the path's folders, other than those that lead to the workspace. */
static bool is_folder_of(const RequestWord *word, const char *path, const char *workspace)
{
    for (const char *name = path + 1, *end; *name; name = end + (*end != '\0')) {
        end = strchrnul(name, '/');
        if ((gsize)(end - name) != word->length ||
            g_ascii_strncasecmp(name, word->text, word->length) != 0)
            continue;
        g_autofree char *folder = g_strndup(path, end - path);
        if (!path_within(workspace, folder))
            return true;
    }
    return false;
}

/* "Format the lib repo" and `black ../lib`. A user who gives the path itself opens only that. */
static void add_folders_ordered_by_name(GPtrArray *folders, const Action *action, const char *home)
{
    const Objective *objective = session_objective(action->session);
    g_autoptr(GPtrArray) paths = call_list_paths(action);
    EACH (const char, path, paths) {
        if (!objective->workspace || *path != '/' || path_within(path, objective->workspace))
            continue;
        const GPtrArray *clauses = request_clauses_at(objective->request, 0);
        for (guint i = 0; clauses && i < clauses->len; i++) {
            const RequestClause *clause = clauses->pdata[i];
            if (clause->mood != MOOD_ORDER || word_is(&clause->verb, ROLE(READ)))
                continue;
            EACH_WORD (word, clause)
                if (word->part != PART_GRAMMAR && is_folder_of(word, path, objective->workspace))
                    add_named(folders, path, home);
        }
    }
}

GPtrArray *call_list_work_folders(const Action *action)
{
    const char *home = session_context(action->session)->home;
    GPtrArray *folders = list_new();
    if (!action->call->command && (action->call->effects & EFFECTS_CHANGING))
        add_folder(folders, folder_of(action, NULL), NULL, home);

    g_autoptr(GHashTable) working = find_working_commands(action);
    EACH (const SimpleCommand, command, action->call->commands)
        if (!command->script && g_hash_table_contains(working, command))
            add_folders_of_command(folders, action, command, folder_of(action, command));
    if (g_hash_table_size(working) > 0) {
        add_folder_entered_before(folders, action, home);
        add_folders_ordered_by_name(folders, action, home);
    }
    add_edited_files(folders, action, home);
    return folders;
}
