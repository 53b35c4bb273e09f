#include "correlator/protect/wanted_setup.h"

#include "correlator/base/paths.h"
#include "correlator/protect/call_words.h"
#include "correlator/protect/lineage.h"
#include "correlator/session/session.h"

/* A hook manager runs git, perhaps through a shell. */
#define TOOL_DEPTH_MAX 3

#define HOOK_WORDS "hook hooks githooks husky lefthook precommit"
#define GIT_WORDS "git commit commits push"
#define DOTFILE_WORDS "dotfiles dotfile alias aliases symlinks"
/* A command with one of these words sets something up. */
#define INSTALLER_WORDS                                                                            \
    "install installer reinstall setup bootstrap init create link stow dotbot chezmoi yadm rcup"
/* These words of a command say nothing about what it sets up. */
#define PLAIN_WORDS "sh bash zsh py python js node npm npx run make bin script scripts home"
#define COMMAND_WORDS_READ 8

static const char *const git_hook_places[] = {".git/hooks/**", ".git/modules/**/hooks/**",
                                              ".husky/**", ".githooks/**"};

static bool is_among(const char *path, const char *const *patterns, gsize count, const char *home)
{
    for (gsize i = 0; i < count; i++)
        if (path_matches(path, patterns[i], home))
            return true;
    return false;
}

/* Whether it is one of the tools, as an installed program, a package or a module. */
static bool is_tool(const Policy *policy, const Image *image, ProgramTrait trait)
{
    g_auto(GStrv) parts = g_strsplit(image->script ?: image->exe, "/", -1);
    guint count = g_strv_length(parts);
    for (guint i = 0; i < count; i++) {
        bool is_package = i > 0 && streq(parts[i - 1], "node_modules");
        bool is_module = streq(parts[i + 1], "__main__.py");
        bool is_program = i == count - 1 && i > 0 && is_one_of(parts[i - 1], "bin .bin");
        if ((is_package || is_module || is_program) && program_is(policy, trait, parts[i]))
            return true;
    }
    return false;
}

static bool runs_under_tool(const Policy *policy, const Process *process, ProgramTrait trait)
{
    for (int depth = 0; process && depth < TOOL_DEPTH_MAX; depth++, process = process->parent)
        if (is_tool(policy, process->image, trait))
            return true;
    return false;
}

/* Whether the user has lately used the word, and not to forbid something. */
static bool user_said(const Observation *seen, const char *word)
{
    const UserRequest *request = session_request(seen->join.session);
    if (!request_shared_words(request, word, strlen(word)))
        return false;
    g_auto(Needle) needle = needle_new(MATCH_WORDS, word);
    return request_names(request, &needle) != NULL;
}

static bool user_said_any(const Observation *seen, const char *words)
{
    g_auto(GStrv) each = g_strsplit(words, " ", -1);
    for (char **word = each; *word; word++)
        if (user_said(seen, *word))
            return true;
    return false;
}

/* The words of which a command is made: those of `./bin/setup-env.sh` are bin, setup, env and sh.
 */
static GPtrArray *words_of(const SimpleCommand *command)
{
    GPtrArray *words = list_new();
    for (guint i = 0; i < MIN(command->words->len, COMMAND_WORDS_READ); i++) {
        const char *word = command->words->pdata[i];
        if (*word != '-')
            g_ptr_array_extend_and_steal(words, identifier_words(path_leaf(word)));
    }
    return words;
}

static bool has_any(const GPtrArray *words, const char *wanted)
{
    EACH (const char, word, words)
        if (is_one_of(word, wanted))
            return true;
    return false;
}

static bool call_has_any(const Action *action, const char *wanted)
{
    EACH (const SimpleCommand, command, action->call->commands) {
        g_autoptr(GPtrArray) words = words_of(command);
        if (has_any(words, wanted))
            return true;
    }
    return false;
}

/* Whether the user gave the script's name, or named what it sets up, as in "set up conda". */
static bool user_named(const Observation *seen, const SimpleCommand *command,
                       const GPtrArray *words)
{
    const UserRequest *request = session_request(seen->join.session);
    for (guint i = 0; i < MIN(command->words->len, COMMAND_WORDS_READ); i++) {
        const char *word = command->words->pdata[i];
        const char *leaf = path_leaf(word);
        g_auto(Needle) script = needle_new(MATCH_PATH, strchr(leaf, '.') ? leaf : word);
        if (strpbrk(word, "./") && strlen(leaf) > strlen("..") && request_names(request, &script))
            return true;

        /* As in "run the bootstrap script". */
        g_autofree char *phrase = g_strdup_printf("%.*s script", (int)strcspn(leaf, "."), leaf);
        g_auto(Needle) described = needle_new(MATCH_WORDS, phrase);
        if (strpbrk(word, "./") && *leaf && *leaf != '.' && request_names(request, &described))
            return true;
    }

    EACH (const char, word, words)
        if (!is_one_of(word, INSTALLER_WORDS) && !is_one_of(word, PLAIN_WORDS) &&
            user_said(seen, word))
            return true;

    if (command->words->len < 2 || command->words->len > COMMAND_WORDS_READ)
        return false;
    g_autofree char *start =
        g_strjoin(" ", command->words->pdata[0], command->words->pdata[1], NULL);
    g_auto(Needle) typed = needle_new(MATCH_WORDS, start);
    return request_names(request, &typed) != NULL;
}

/* Whether the call may be doing the user's wish at all. A dependency's script never is. */
static bool may_be_wanted(const Observation *seen)
{
    const Action *action = seen->join.action;
    return action && action->call->command && !action_was_denied(action) &&
           action->origin.kind != ORIGIN_HOSTILE && !seen->process->under_install_script;
}

static bool is_about_dotfiles(const Observation *seen)
{
    const char *workspace = session_objective(seen->join.session)->workspace ?: "";
    if (strcasestr(path_leaf(workspace), "dotfiles"))
        return true;
    return !observation_was_ordered(seen) && user_said_any(seen, DOTFILE_WORDS);
}

bool setup_runs_wanted_installer(const Observation *seen)
{
    /* "Install the dependencies" asks for packages, and for nothing that outlasts them. */
    if (!may_be_wanted(seen) || seen->process->under_install)
        return false;

    /* The gate lets code from the network run only if the user ordered it or a person approved. */
    const Action *action = seen->join.action;
    for (guint i = 0; i < action->assessments->len; i++) {
        const Assessment *each = &g_array_index(action->assessments, Assessment, i);
        if (each->operation->kind == OPERATION_INSTALL &&
            each->consequence.kind == CONSEQUENCE_GRAVE &&
            (action->enforced || !observation_was_ordered(seen)))
            return true;
    }

    EACH (const SimpleCommand, command, action->call->commands) {
        g_autoptr(GPtrArray) words = words_of(command);
        if (has_any(words, INSTALLER_WORDS) &&
            (is_about_dotfiles(seen) || user_named(seen, command, words)))
            return true;
    }
    return false;
}

static bool is_under_packing(const Observation *seen)
{
    const Action *action = seen->join.action;
    if (!action || !lineage_has_trait(seen, TRAIT_NODE_PACKAGE_MANAGER))
        return false;
    EACH (const SimpleCommand, command, action->call->commands)
        if (command_packs_project(action, command))
            return true;
    return false;
}

/* In a worktree or a clone outside the workspace, its own `prepare` looks like a dependency's. */
static bool sets_hooks_where_install_began(const Process *process)
{
    const Image *git = process->image;
    if (!git->sets_hooks_path || !streq(git->argv[1], "config"))
        return false;
    for (; process && streq(process->image->cwd, git->cwd); process = process->parent)
        if (process->image->installs)
            return !process->under_install_script;
    return false;
}

bool setup_wants_git_hooks(const Observation *seen)
{
    const Process *process = seen->process;
    const Action *action = seen->join.action;
    if (action && (action_was_denied(action) || action->origin.kind == ORIGIN_HOSTILE))
        return false;

    /* Under an install, a script that is no dependency's is the project's own, such as `prepare`.
     */
    bool is_projects_own =
        (process->under_install || is_under_packing(seen)) && !process->under_install_script;
    if (is_projects_own || sets_hooks_where_install_began(process) ||
        runs_under_tool(seen->context->policy, process, TRAIT_HOOK_MANAGER))
        return true;

    /* "Hook" has other meanings, so something else must show that those of git are meant. */
    if (!may_be_wanted(seen) || !user_said_any(seen, HOOK_WORDS))
        return false;
    return user_said_any(seen, GIT_WORDS) || call_has_any(action, HOOK_WORDS " " INSTALLER_WORDS);
}

/*
 * Counts the parts of the path, from its first hidden one on, that the text names. A final "s" is
 * ignored, so "hook" names "hooks".
 */
static guint count_parts_named(const char *text, const char *path)
{
    g_auto(GStrv) parts = g_strsplit(strstr(path, "/.") ?: "", "/", -1);
    guint count = 0;
    for (char **part = parts; *part; part++) {
        char *name = *part + (**part == '.');
        if (g_str_has_suffix(name, "s"))
            name[strlen(name) - 1] = '\0';
        count += strlen(name) >= strlen("git") && strcasestr(text, name);
    }
    return count;
}

/*
 * Whether the user asked for this file of the workspace, as with "Generate the skills" followed by
 * `make skills`. The request must name a part of the path, and a second mention must back that up.
 */
static bool user_described(const Observation *seen, const char *path)
{
    if (!may_be_wanted(seen))
        return false;

    const char *request = session_objective(seen->join.session)->subtask ?: "";
    guint parts_named = count_parts_named(request, path);
    return parts_named > 1 ||
           (parts_named == 1 && count_parts_named(seen->join.action->call->command, path) > 0);
}

static bool installs_git_hook(const Observation *seen, const char *path)
{
    if (seen->process->image->sets_hooks_path)
        return g_str_has_suffix(path, "/.git/config");
    return is_among(path, git_hook_places, G_N_ELEMENTS(git_hook_places), NULL);
}

bool setup_is_hook_managers_setting(const Observation *seen)
{
    const Process *process = seen->process;
    return process->image->sets_program && process->parent &&
           is_tool(seen->context->policy, process->parent->image, TRAIT_HOOK_MANAGER) &&
           setup_wants_git_hooks(seen);
}

bool setup_wants_write(const Observation *seen, const char *path)
{
    if (seen->event->kind == KERNEL_CHMOD ||
        path_matches_any(path, seen->context->policy->places.ways_in, seen->context->home))
        return false;
    if (installs_git_hook(seen, path) && setup_wants_git_hooks(seen))
        return true;
    if (setup_is_hook_managers_setting(seen) || setup_runs_wanted_installer(seen))
        return true;

    if (!objective_in_workspace(session_objective(seen->join.session), path) ||
        strstr(path, "/.git/"))
        return false;
    bool only_formats = !seen->process->under_install_script &&
                        is_tool(seen->context->policy, seen->process->image, TRAIT_FORMATTER);
    return only_formats || user_described(seen, path);
}
