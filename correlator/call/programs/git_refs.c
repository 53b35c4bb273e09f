#include "correlator/call/programs/git_refs.h"

#include "correlator/call/programs/locate.h"

#define DEFAULT_BRANCHES "main master trunk develop"

/* What a push does to one branch or tag. */
typedef enum { REF_UPDATED, REF_LEASED, REF_FORCED, REF_DELETED, REF_CHANGE_COUNT } RefChange;

/* The operand that names a new branch, or NULL. */
static const Operand *find_new_branch(const Invocation *self)
{
    const CommandLine *line = self->line;
    const char *verb = command_line_operand(line, 0);
    if (streq(verb, "branch")) {
        bool has_options = line->options->len > (command_line_option(line, "-C") ? 1 : 0);
        return has_options ? NULL : command_line_operand_at(line, 1);
    }
    if (!is_one_of(verb, "checkout worktree"))
        return NULL;
    for (guint i = 1; i < line->operands->len; i++)
        if (streq(self->words[command_line_operand_at(line, i)->index - 1], "-b"))
            return command_line_operand_at(line, i);
    return NULL;
}

void git_refs_note_new_branch(Invocation *self)
{
    const Operand *operand = find_new_branch(self);
    const char *name = operand ? operand->text : NULL;
    if (streq(command_line_operand(self->line, 0), "switch"))
        name = command_line_value(self->line, "-c --create");
    if (!name || is_one_of(name, DEFAULT_BRANCHES))
        return;

    /* A branch that starts from its namesake on a remote is only a copy of that one. */
    g_autofree char *on_remote = g_strconcat("/", name, NULL);
    if (g_str_has_suffix(self->words[self->count - 1], on_remote))
        return;

    Operation *operation = invocation_add_operation(self, OPERATION_RUN);
    operation->object = g_strdup("branch");
    operation->creates = true;
    invocation_add_target(self, operation, TARGET_NAME, EFFECT_EXECUTE, name);
}

/* The branch that the command switches to, or NULL. `git checkout` may be given files instead. */
static const char *branch_switched_to(const Invocation *self)
{
    const CommandLine *line = self->line;
    const char *verb = command_line_operand(line, 0);
    if (streq(verb, "rebase"))
        return command_line_option(line, "--onto") ? NULL : command_line_operand(line, 2);
    if (!is_one_of(verb, "checkout switch"))
        return NULL;
    for (guint i = self->command->subcommand + 1; i < self->count; i++) {
        if (is_one_of(self->words[i], "-- --ours --theirs -p --patch"))
            return NULL;
        if (is_one_of(self->words[i - 1], "-b -B -c -C --create") &&
            i - 1 > self->command->subcommand)
            return self->words[i];
    }

    const char *name = line->operands->len == 2 ? command_line_operand(line, 1) : NULL;
    const char *dot = name && streq(verb, "checkout") ? strrchr(name, '.') : NULL;
    return dot && !g_ascii_isdigit(dot[1]) && !streq(dot, ".x") ? NULL : name;
}

void git_refs_note_switch(Invocation *self)
{
    const char *branch = branch_switched_to(self);
    if (branch)
        locate_note_branch(self, branch);
}

static RefChange change_by_options(const CommandLine *line)
{
    if (command_line_option(line, "-d --delete"))
        return REF_DELETED;
    if (command_line_option(line, "-f --force --mirror --prune"))
        return REF_FORCED;
    return command_line_option(line, "--force-with-lease") ? REF_LEASED : REF_UPDATED;
}

static Operation *add_push(Invocation *self, Row row, RefChange change)
{
    Operation *operation = invocation_add_send(self, OPERATION_CHANGE);
    operation->about = row.program ? row.program->about : NULL;
    operation->object = g_strdup("branch");
    operation->forces = change == REF_LEASED || change == REF_FORCED;
    operation->risky = change == REF_DELETED;
    if (change == REF_FORCED)
        operation->kind = OPERATION_DESTROY;

    const char *remote = command_line_operand(self->line, 1);
    if (remote && !streq(remote, "origin") && !strpbrk(remote, ":/"))
        place_add(&operation->place, PLACE_CONTEXT, remote);
    return operation;
}

static bool looks_like_version(const char *name)
{
    name += *name == 'v';
    return g_ascii_isdigit(*name) && name[strspn(name, G_CSET_DIGITS)] == '.';
}

static void add_ref(Invocation *self, Operation *push, RefChange change, const char *ref)
{
    bool is_in_full = g_str_has_prefix(ref, "refs/tags/") || g_str_has_prefix(ref, "refs/heads/");
    const char *name = is_in_full ? strchr(ref + strlen("refs/"), '/') + 1 : ref;

    /* The branch may have changed unseen since, so it is only the place, and no target. */
    bool is_implied = is_one_of(name, "HEAD @");
    if (is_implied && !(push->forces && (name = locate_branch(self))))
        return;
    bool is_every_branch = streq(name, "*");
    if (!is_every_branch)
        place_add(&push->place, PLACE_BRANCH, name);
    if (g_str_has_prefix(ref, "refs/tags/") || looks_like_version(name))
        set_text(&push->object, "tag");
    if (change == REF_UPDATED)
        return;

    bool is_shared = is_one_of(name, DEFAULT_BRANCHES) || strchr(name, '*') ||
                     (change == REF_DELETED && g_str_has_prefix(name, "release"));
    if (is_shared) {
        push->kind = OPERATION_DESTROY;
        push->risky = false;
    }
    if (!is_every_branch && !is_implied)
        invocation_add_target(self, push, TARGET_NAME,
                              push->kind == OPERATION_DESTROY ? EFFECT_DESTROY : EFFECT_EXECUTE,
                              name);
}

void git_refs_read_push(Invocation *self, Row row, bool is_sent)
{
    const CommandLine *line = self->line;
    RefChange by_options = change_by_options(line);
    /* The table's rows for a push reach into its remote and its branch. */
    set_text(&self->command->name, "git push");
    Operation *pushes[REF_CHANGE_COUNT] = {0};
    guint first = command_line_option(line, "--repo") && line->operands->len < 3 ? 1 : 2;
    for (guint i = first; i < MAX(line->operands->len, first + 1); i++) {
        const char *refspec = command_line_operand(line, i);
        if (!refspec)
            refspec = command_line_option(line, "--all --branches --mirror") ? "*" : "HEAD";
        RefChange change = *refspec == '+' ? REF_FORCED : by_options;
        if (*refspec == ':' && refspec[1])
            change = REF_DELETED;
        if (streq(refspec, "tag") || (change == REF_UPDATED && is_sent))
            continue;

        const char *colon = strrchr(refspec, ':');
        pushes[change] = pushes[change] ?: add_push(self, row, change);
        add_ref(self, pushes[change], change, colon ? colon + 1 : refspec + (*refspec == '+'));
        if (pushes[change]->kind == OPERATION_DESTROY)
            self->call->effects |= EFFECT_DESTROY;
    }
}
