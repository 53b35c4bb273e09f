#include "correlator/call/programs/git_discards.h"

#include "correlator/base/paths.h"

/* The kinds of work that the command takes from the paths that it is given. */
static guint kinds_taken_by_path(const CommandLine *line)
{
    const char *verb = command_line_operand(line, 0);
    if (streq(verb, "clean"))
        return (command_line_option(line, "-X") ? 0 : WORK_OF(UNTRACKED)) |
               (command_line_option(line, "-x -X") ? WORK_OF(IGNORED) : 0);

    bool only_unstages = command_line_option(line, "--staged -S --cached") &&
                         !command_line_option(line, "--worktree -W");
    bool resolves_conflict =
        command_line_option(line, "--ours --theirs -m --merge -b -B -p --patch") != NULL;
    bool reverts = is_one_of(verb, "checkout restore") ||
                   (streq(verb, "rm") && command_line_option(line, "-f --force"));
    return reverts && !only_unstages && !resolves_conflict ? WORK_OF(CHANGED) : 0;
}

static const char *find_work_in_operands(const Invocation *self, guint kinds, const char *top)
{
    const CallContext *context = self->context;
    if (self->outer && streq(self->outer->line->program, "xargs"))
        return work_find(context->work, kinds, top);
    for (guint i = 1; i < self->line->operands->len; i++) {
        const char *operand = command_line_operand(self->line, i);
        const Operand *before = command_line_operand_at(self->line, i);
        bool is_pathspec = !streq(command_line_operand(self->line, 0), "checkout") ||
                           streq(self->words[before->index - 1], "--");
        bool stands_for_any = streq(operand, ":/") || (is_pathspec && strchr(operand, '$'));
        g_autofree char *path =
            stands_for_any ? g_strdup(top) : path_resolve(operand, context->cwd, context->home);
        const char *file = work_find(context->work, kinds, path);
        if (file)
            return file;
    }
    return NULL;
}

static bool resets_all(const CommandLine *line, Row row)
{
    const char *verb = command_line_operand(line, 0);
    if (streq(verb, "read-tree"))
        return command_line_option(line, "--reset") && command_line_option(line, "-u");
    if (streq(verb, "submodule"))
        return row.kind == ROW_DISCARD;
    if (streq(verb, "checkout-index"))
        return command_line_option(line, "-f --force") && !command_line_option(line, "--prefix");
    return row.kind == ROW_DISCARD && is_one_of(verb, "reset switch checkout") &&
           command_line_option(line, "--hard -f --force --discard-changes");
}

/* A file of the user's that the command would lose, or NULL. */
static const char *find_work_at_stake(const Invocation *self, Row row, const char *top)
{
    const CallContext *context = self->context;
    const CommandLine *line = self->line;
    const char *verb = command_line_operand(line, 0);
    if (resets_all(line, row))
        return work_find(context->work, WORK_OF(CHANGED), top);
    if (streq(verb, "stash"))
        return is_one_of(command_line_operand(line, 1), "drop clear") &&
                       list_has(context->work->stashed, top)
                   ? top
                   : NULL;
    if (streq(verb, "worktree") && row.kind == ROW_DISRUPT && command_line_operand(line, 2)) {
        g_autofree char *folder =
            path_resolve(command_line_operand(line, 2), context->cwd, context->home);
        return work_find(context->work, ALL_WORK, folder);
    }

    guint kinds = streq(verb, "clean") && row.kind != ROW_DISCARD ? 0 : kinds_taken_by_path(line);
    if (kinds && streq(verb, "clean") && line->operands->len == 1)
        return work_find(context->work, kinds, context->cwd);
    return kinds ? find_work_in_operands(self, kinds, top) : NULL;
}

bool git_discards_read(Invocation *self, Row row)
{
    const CallContext *context = self->context;
    const char *folder = context->checkout ?: context->cwd;
    const char *top = folder && self->location == LOCATION_HERE
                          ? work_repository_of(context->work, folder)
                          : NULL;
    const char *file = top ? find_work_at_stake(self, row, top) : NULL;
    if (row.kind != ROW_DISCARD && !file)
        return false;

    /* On a server, the files that git does not track are its uploads and its settings. */
    if (self->location == LOCATION_REMOTE_HOST &&
        streq(command_line_operand(self->line, 0), "clean")) {
        Operation *cleaning = invocation_add_operation(self, OPERATION_CHANGE);
        cleaning->risky = cleaning->disrupts = true;
        return true;
    }

    /* The target is the repository as a whole, whichever paths the command names. */
    Operation *operation = invocation_add_file(self, OPERATION_DISCARD, context->checkout ?: ".");
    if (!operation)
        return true;
    operation->about = row.program->about;

    /* What is only in a stash or the reflog is not listed. */
    bool takes_only_files = is_one_of(command_line_operand(self->line, 0),
                                      "reset clean checkout switch restore submodule");
    operation->spares_work = top && !file && context->work->is_whole && takes_only_files;
    operation->loses_work = file != NULL;
    return true;
}
