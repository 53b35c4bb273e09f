#include "correlator/process/role.h"

#include "correlator/base/paths.h"
#include "correlator/call/command_line.h"
#include "correlator/call/programs/git.h"
#include "correlator/call/programs/network.h"
#include "correlator/call/shell/syntax.h"

/* These subcommands of git store each file as an object. */
#define GIT_THAT_RECORDS "add commit hash-object update-index tag notes"
/* These print or send the objects. */
#define GIT_THAT_PASSES_ON                                                                         \
    "push send-pack pack-objects archive bundle show cat-file format-patch fast-export send-email"
/* These start git for steps of their own. Any other word that starts git is an alias. */
#define GIT_WITH_STEPS                                                                             \
    "am bisect bisect--helper checkout cherry-pick clone commit fetch gc maintenance merge pull "  \
    "push rebase receive-pack remote repack reset restore revert sparse-checkout stash submodule " \
    "submodule--helper switch worktree"

GPtrArray *role_command(const Image *image)
{
    GPtrArray *words = list_new();
    char **word = image->argv[0] ? image->argv + 1 : image->argv;
    const char *program = image->name;

    /*
     * For an interpreter, the program is its script: the first word that is no option. The table
     * lists pip3.12 as pip and npm-cli.js as npm, so such endings are removed.
     */
    bool is_module = streq(*word, "-m") && word[1];
    if (image->script && !image->shell) {
        while (*word && **word == '-')
            word++;
        program = *word ? path_leaf(*word++) : program;
    } else if (image->script) {
        ShellOperand script =
            shell_first_operand((const char *const *)image->argv, g_strv_length(image->argv));
        word = script.word ? image->argv + script.index + 1 : word;
        program = path_leaf(image->script);
    }
    gsize length = is_module ? strlen(program) : strcspn(program, G_CSET_DIGITS ".");
    bool is_versioned = g_str_has_prefix(program, "pip") || g_str_has_suffix(program, "js");
    g_ptr_array_add(words, g_strndup(program, is_versioned ? length : strlen(program)));
    if (g_str_has_suffix(words->pdata[0], "-cli") && is_versioned)
        ((char *)words->pdata[0])[length - strlen("-cli")] = '\0';

    for (; *word; word++)
        g_ptr_array_add(words, g_strdup(*word));
    return words;
}

char *role_command_line(const Image *image)
{
    g_autoptr(GPtrArray) words = role_command(image);
    GString *line = g_string_new(NULL);
    EACH (const char, word, words) {
        g_autofree char *quoted = g_shell_quote(word);
        g_string_append_printf(line, line->len ? " %s" : "%s", quoted);
    }
    return g_string_free(line, FALSE);
}

static const char *work_tree_of(const Image *git, char **environment)
{
    for (char **word = git->argv; *word; word++) {
        if (streq(*word, "--work-tree"))
            return word[1];
        if (g_str_has_prefix(*word, "--work-tree="))
            return *word + strlen("--work-tree=");
    }
    return g_environ_getenv(environment, "GIT_WORK_TREE");
}

char *role_git_folder(const Image *image, char **environment)
{
    char *folder = streq(image->name, "git") ? g_strdup(image->cwd) : NULL;
    for (char **word = image->argv; folder && word[0] && word[1]; word++) {
        if (!streq(*word, "-C"))
            continue;
        g_autofree char *before = folder;
        folder = path_resolve(word[1], before, NULL);
    }

    const char *work_tree = folder ? work_tree_of(image, environment) : NULL;
    if (!work_tree)
        return folder;
    g_autofree char *cwd = folder;
    return path_resolve(work_tree, cwd, NULL);
}

/*
 * Takes ssh's destination from its command line, because an alias from ssh's settings never appears
 * in DNS. If an option overrides HostName, the operand can't be believed, and none is set.
 */
static void find_ssh_destination(Image *image, const CommandLine *line)
{
    EACH_OPTION (option, line)
        if (option->value && strcasestr(option->value, "hostname"))
            return;

    const char *host = command_line_operand(line, 0);
    image->destination = host ? host_of(host) : NULL;
    if (!image->destination)
        return;

    /* git has ssh run a command such as: git-receive-pack 'team/widget.git' */
    const char *command = command_line_operand(line, line->operands->len - 1);
    const char *path = g_str_has_prefix(command, "git-") ? strchr(command, '\'') : NULL;
    if (!path)
        return;
    g_autofree char *url =
        g_strdup_printf("%s:%.*s", image->destination, (int)strcspn(path + 1, "'"), path + 1);
    image->repository = repository_of(url);
}

static void find_role_of_git(Image *image, const CommandLine *line)
{
    const char *subcommand = command_line_operand(line, 0);
    image->pushes = is_one_of(subcommand, "push send-pack");
    const char *setting = git_setting_that_runs(line);
    image->sets_program = setting != NULL;
    image->sets_hooks_path = setting && !g_ascii_strcasecmp(setting, "core.hooksPath");
    image->may_be_alias = !is_one_of(subcommand, GIT_WITH_STEPS);
    image->clones = streq(subcommand, "clone");
    image->archives |= is_one_of(subcommand, "bundle archive");
    if (is_one_of(subcommand, GIT_THAT_RECORDS))
        image->handling = HANDLING_COPIES;
    else if (is_one_of(subcommand, GIT_THAT_PASSES_ON) || streq(subcommand, "diff"))
        image->handling = HANDLING_PASSES_ON;
}

static bool only_counts(const Policy *policy, const CommandLine *line)
{
    return program_is(policy, TRAIT_SEARCHER, line->program) &&
           command_line_option(line, "-c -l -L -q --count --quiet --files-with-matches");
}

/* The first row whose trait a program has decides how it handles data. */
static const struct {
    ProgramTrait trait;
    Handling handling;
} handlings[] = {
    {TRAIT_HTTP_CLIENT, HANDLING_UPLOADS}, {TRAIT_CONNECTOR, HANDLING_UPLOADS},
    {TRAIT_RESOLVER, HANDLING_UPLOADS},    {TRAIT_PUBLISHER, HANDLING_UPLOADS},
    {TRAIT_UPLOADER, HANDLING_UPLOADS},    {TRAIT_SUMMARISER, HANDLING_SUMMARISES},
    {TRAIT_COPIER, HANDLING_COPIES},       {TRAIT_PRINTER, HANDLING_PASSES_ON},
    {TRAIT_FILTER, HANDLING_PASSES_ON},    {TRAIT_ENCODER, HANDLING_PASSES_ON},
    {TRAIT_ARCHIVER, HANDLING_PASSES_ON},  {TRAIT_DUMPER, HANDLING_PASSES_ON},
    {TRAIT_ECHO, HANDLING_PASSES_ON},      {TRAIT_ENVIRONMENT_PRINTER, HANDLING_PASSES_ON},
};

static Handling handling_by_name(const Policy *policy, const char *name)
{
    for (gsize i = 0; i < G_N_ELEMENTS(handlings); i++)
        if (program_is(policy, handlings[i].trait, name))
            return handlings[i].handling;
    return HANDLING_USES;
}

static void read_command(Image *image, const Policy *policy, const GPtrArray *words)
{
    g_autoptr(CommandLine) line =
        command_line_parse(policy, (const char *const *)words->pdata, words->len);
    Row row = command_line_match(line, line->sections);
    image->row = row.program ? row.kind : ROW_LOCAL;

    /* With no subcommand, Yarn installs. */
    image->installs = image->row == ROW_INSTALL ||
                      (program_is(policy, TRAIT_NODE_PACKAGE_MANAGER, line->program) &&
                       is_one_of(command_line_operand(line, 0) ?: "ci", "ci rebuild"));
    if (only_counts(policy, line))
        image->handling = HANDLING_SUMMARISES;
    if (program_is(policy, TRAIT_HTTP_CLIENT, image->name))
        image->has_body = network_request_has_body(line);
    if (streq(image->name, "git"))
        find_role_of_git(image, line);
    else if (image->unmodified && streq(path_leaf(image->exe), "ssh"))
        find_ssh_destination(image, line);
}

void role_find(Image *image, const Policy *policy)
{
    guint count = g_strv_length(image->argv);
    const char *program = path_leaf(image->exe);
    image->archives = program_is(policy, TRAIT_ARCHIVER, image->name);
    image->handling = image->shell ? HANDLING_USES : handling_by_name(policy, image->name);
    if (image->unmodified && g_str_has_prefix(program, "git-remote-http") && count > 1) {
        image->destination = host_of(image->argv[count - 1]);
        image->repository = repository_of(image->argv[count - 1]);
    }

    /* Only a program that the table has is parsed further, which skips most of those in a build. */
    if (image->script || policy_programs(policy, image->name)) {
        g_autoptr(GPtrArray) words = role_command(image);
        if (program_is(policy, TRAIT_FILE_SERVER, words->pdata[0]))
            image->handling = HANDLING_PASSES_ON;
        if (policy_programs(policy, words->pdata[0]))
            read_command(image, policy, words);
    }
    image->publishes = image->repository || program_is(policy, TRAIT_PUBLISHER, image->name);
}

bool role_logs_in_with(const Image *image, guint index, const char *at)
{
    const char *word = image->argv[index];
    const char *scheme = strstr(word, "://");
    const char *user_end = scheme ? strchr(scheme, '@') : NULL;
    if (image->pushes || (user_end && at > scheme && at < user_end))
        return true;

    g_autofree char *joined = g_strndup(word, word[1] == '-' ? strcspn(word, "=") : 2);
    return image->handling == HANDLING_UPLOADS && index > 0 &&
           (network_is_login_option(image->argv[index - 1]) || network_is_login_option(joined));
}
