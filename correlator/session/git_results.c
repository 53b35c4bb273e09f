#include "correlator/session/git_results.h"

#include "correlator/base/paths.h"

#define LINES_READ 64
#define REPOSITORIES_MAX 64
#define READING_SUBCOMMANDS "status remote branch log diff show fetch rev-parse rev-list merge-base"

/* The subcommand of a git that runs in the call's own folder, or NULL. */
static const char *git_subcommand(const SimpleCommand *command)
{
    const GPtrArray *words = command->words;
    return words->len > 1 && streq(words->pdata[0], "git") ? words->pdata[1] : NULL;
}

/*
 * Whether every command of the call is a git command that only reads. Only then is all of the
 * output git's own, and safe to believe.
 */
static bool is_read_only_git(const ParsedCall *call)
{
    EACH (const SimpleCommand, command, call->commands)
        if (!is_one_of(git_subcommand(command), READING_SUBCOMMANDS))
            return false;
    return call->command && !(call->effects & (EFFECT_WRITE | EFFECT_DESTROY));
}

static const SimpleCommand *find_subcommand(const ParsedCall *call, const char *name)
{
    EACH (const SimpleCommand, command, call->commands)
        if (streq(git_subcommand(command), name))
            return command;
    return NULL;
}

/* A line of `git remote -v` is a name, an address and (fetch) or (push). */
static void read_remotes(Objective *objective, const CallNotes *notes, const char *output)
{
    g_auto(GStrv) lines = g_strsplit(output, "\n", LINES_READ);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit_set(g_strchomp(*line), "\t ", 4);
        if (g_strv_length(words) != 3 || !streq(words[2], "(push)") ||
            table_lookup(notes->remotes, words[0]))
            continue;

        g_autofree char *repository = repository_of(words[1]);
        if (repository)
            list_add_once(objective->repositories, repository, REPOSITORIES_MAX);
    }
}

static bool shows_clean_tree(const char *output)
{
    if (strstr(output, "nothing to commit, working tree clean"))
        return true;

    /* The short form with --branch has one line for the branch, and one for each change. */
    const char *branch = g_str_has_prefix(output, "## ") ? output : strstr(output, "\n## ");
    const char *next = branch ? strchrnul(branch + 1, '\n') : NULL;
    return next && !next[strspn(next, "\n")];
}

void git_result_read(Objective *objective, const CallNotes *notes, const ParsedCall *call,
                     const char *output)
{
    if (find_subcommand(call, "remote") && !find_subcommand(call, "log") &&
        !find_subcommand(call, "show") && is_read_only_git(call))
        read_remotes(objective, notes, output);
    if (find_subcommand(call, "status") && is_read_only_git(call))
        set_text(&objective->clean_tree, shows_clean_tree(output) ? call->cwd : NULL);
}

void git_state_follow(Objective *objective, const ParsedCall *call)
{
    if ((call->effects & EFFECTS_CHANGING) && !is_read_only_git(call))
        set_text(&objective->clean_tree, NULL);
}
