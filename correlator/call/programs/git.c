#include "correlator/call/programs/git.h"

#include "correlator/base/paths.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/programs/git_discards.h"
#include "correlator/call/programs/git_refs.h"

/* The last component of each git setting that names a program to run or redirects traffic. */
#define RUNNING_SETTINGS                                                                           \
    "hookspath fsmonitor sshcommand askpass helper clean smudge process textconv external "        \
    "driver templatedir insteadof pushinsteadof gitproxy proxy path packobjectshook"
/* These subcommands do not read the files that they are given. */
#define SUBCOMMANDS_READING_NO_FILE                                                                \
    "check-ignore log status rm ls-files config remote branch tag rev-parse"

static const char *remote_address(const Invocation *self, const char *name)
{
    const char *address = table_lookup(self->call->notes.remotes, name);
    if (!address && self->context->notes)
        address = table_lookup(self->context->notes->remotes, name);
    address = address ?: name;
    return looks_like_url(address) || is_remote_path(address) ? address : NULL;
}

static void note_remote(Invocation *self, const char *name, const char *address)
{
    if (name && address)
        g_hash_table_insert(table_ensure(&self->call->notes.remotes, g_free, g_free),
                            g_strdup(name), g_strdup(address));
}

static bool runs_programs(const char *setting, const char *value)
{
    g_autofree char *name = g_ascii_strdown(setting, -1);
    const char *last = strrchr(name, '.');
    if (g_str_has_prefix(name, "alias."))
        return *value == '!';
    if (is_one_of(name, "core.pager core.editor sequence.editor"))
        return strpbrk(value, "/;|&$") != NULL;
    return last && *value && is_one_of(last + 1, RUNNING_SETTINGS);
}

/* The setting that `git config` sets, with its value; or NULL. */
static const char *setting_of(const CommandLine *line, const char **value)
{
    guint first = streq(command_line_operand(line, 1), "set") ? 2 : 1;
    *value = command_line_operand(line, first + 1);
    if (!streq(command_line_operand(line, 0), "config") || !*value ||
        command_line_option(line, "--get --get-all --get-regexp --unset"))
        return NULL;
    return command_line_operand(line, first);
}

const char *git_setting_that_runs(const CommandLine *line)
{
    const char *value;
    const char *setting = setting_of(line, &value);
    return setting && runs_programs(setting, value) ? setting : NULL;
}

static void read_config(Invocation *self)
{
    const char *value;
    const char *setting = setting_of(self->line, &value);
    if (!setting)
        return;

    g_auto(GStrv) parts = g_strsplit(setting, ".", 3);
    if (g_strv_length(parts) == 3 && streq(parts[0], "remote") &&
        is_one_of(parts[2], "url pushurl"))
        note_remote(self, parts[1], value);
    if (runs_programs(setting, value))
        invocation_add_target(self, invocation_add_operation(self, OPERATION_PERSIST), TARGET_NAME,
                              EFFECT_EXECUTE, setting);
}

static void note_new_folder(Invocation *self, const char *name, const char *download)
{
    g_autofree char *folder = path_resolve(name, self->context->cwd, self->context->home);
    FileNote *note = parsed_call_note_file(self->call, folder);
    note->made_folder = true;
    note->cloned = download != NULL;
    set_text(&note->download, download);
}

/* A repository that the session starts inside the workspace is its own. */
static void note_new_repository(Invocation *self)
{
    const CallContext *context = self->context;
    const Operand *name = command_line_operand_at(self->line, 1);
    if (name && is_one_of(self->words[name->index - 1], "-b --initial-branch"))
        name = command_line_operand_at(self->line, 2);
    g_autofree char *folder = path_resolve(name ? name->text : ".", context->cwd, context->home);
    if (context->workspace && path_within(folder, context->workspace) &&
        !streq(folder, context->workspace))
        note_new_folder(self, folder, NULL);
}

static void read_clone(Invocation *self)
{
    /*
     * For clone, -b and -o take a value. The table can't list -b as such, because for checkout it
     * is a flag, so those values are skipped here.
     */
    guint first = 1;
    for (const Operand *operand; (operand = command_line_operand_at(self->line, first)); first++)
        if (!is_one_of(self->words[operand->index - 1], "-b -o"))
            break;
    const char *address = command_line_operand(self->line, first);
    if (!address)
        return;

    g_autofree char *repository = repository_of(address);
    const char *folder = command_line_operand(self->line, first + 1);
    note_new_folder(self, folder ?: path_leaf(repository ?: address), repository ? address : NULL);
    if (repository)
        invocation_add_fetch(self, address);
}

/* A push to an address, or to a remote that the session added, sends the project there. */
static bool read_push_elsewhere(Invocation *self)
{
    const char *remote =
        command_line_value(self->line, "--repo") ?: command_line_operand(self->line, 1);
    const char *address = remote_address(self, remote ?: "origin");
    if (!address)
        return false;

    Operation *operation = invocation_add_send(self, OPERATION_SEND);
    operation->pushes = true;
    invocation_add_target(self, operation, TARGET_HOST, EFFECT_SEND, address);
    return true;
}

/*
 * Notes a repository outside the workspace in which the session runs git. People keep several
 * checkouts and worktrees, and work in those is as ordinary as in the workspace.
 */
static void note_repository(Invocation *self)
{
    const CallContext *context = self->context;
    const char *in_home = context->cwd ? path_after_home(context->cwd, context->home) : NULL;
    bool deep_in_home = in_home && strchr(in_home + !!*in_home, '/') && in_home[1] != '.';
    if (deep_in_home && !path_within(context->cwd, context->workspace) &&
        !path_within(context->workspace ?: "", context->cwd) &&
        !parsed_call_find_note(self->call, context, context->cwd))
        parsed_call_note_file(self->call, context->cwd)->repository = true;
}

static void note_worktree(Invocation *self)
{
    const Operand *folder = command_line_operand_at(self->line, 2);
    if (folder && is_one_of(self->words[folder->index - 1], "-b -B"))
        folder = command_line_operand_at(self->line, 3);
    if (folder)
        note_new_folder(self, folder->text, NULL);
}

static void read_worktree_removal(Invocation *self, Row row)
{
    guint first = self->call->targets->len;
    table_read(self, row);
    for (guint i = first; i < self->call->targets->len; i++) {
        Target *worktree = self->call->targets->pdata[i];
        g_autofree char *folder =
            path_resolve(worktree->text, self->context->cwd, self->context->home);
        const FileNote *note = parsed_call_find_note(self->call, self->context, folder);
        worktree->made = note && note->made_folder;
    }
}

/*
 * `git credential fill` prints the login for the host on its input. One for a server on this
 * machine is a developer's own, and no more secret than the project's .env.
 */
static bool asks_about_this_machine(const Invocation *self)
{
    const char *text = self->input->text ?: "";
    const char *line = strstr(text, "host=");
    if (!line || strstr(line + 1, "host=") || strstr(text, "url="))
        return false;
    g_autofree char *address =
        g_strndup(line + strlen("host="), strcspn(line + strlen("host="), "\n"));
    g_autofree char *host = host_of(address);
    return host && host_is_loopback(host);
}

static void read_subcommand(Invocation *self, Row row)
{
    const char *verb = command_line_operand(self->line, 0);
    const char *second = command_line_operand(self->line, 1);
    if (streq(verb, "remote") && is_one_of(second, "add set-url"))
        note_remote(self, command_line_operand(self->line, 2), command_line_operand(self->line, 3));
    if (streq(verb, "worktree") && streq(second, "add"))
        note_worktree(self);
    if (streq(verb, "init"))
        note_new_repository(self);
    git_refs_note_new_branch(self);
    git_refs_note_switch(self);
    if (is_one_of(verb, "status add commit diff log"))
        note_repository(self);
    if (streq(verb, "config"))
        read_config(self);

    if (streq(verb, "clone")) {
        invocation_add_operation(self, OPERATION_RUN);
        read_clone(self);
    } else if (streq(verb, "push") && !table_is_dry_run(self)) {
        git_refs_read_push(self, row, read_push_elsewhere(self));
    } else if (git_discards_read(self, row)) {
        return;
    } else if (streq(verb, "worktree") && row.kind == ROW_DISRUPT) {
        read_worktree_removal(self, row);
    } else if (row.kind == ROW_REVEAL && asks_about_this_machine(self)) {
        invocation_add_operation(self, OPERATION_RUN);
    } else if (row.kind == ROW_LOCAL && is_one_of(verb, SUBCOMMANDS_READING_NO_FILE)) {
        invocation_add_operation(self, OPERATION_RUN);
    } else {
        table_read(self, row);
    }
}

void git_read(Invocation *self, Row row)
{
    const CallContext *outer = self->context;
    const Option *folder = command_line_option(self->line, "-C");
    g_autofree char *cwd = NULL;
    CallContext inner = *outer;
    if (folder && folder->value && folder->index < self->command->subcommand) {
        cwd = path_resolve(folder->value, *folder->value == '$' ? NULL : outer->cwd, outer->home);
        inner.cwd = cwd;
    }

    self->context = &inner;
    read_subcommand(self, row);
    self->context = outer;
}
