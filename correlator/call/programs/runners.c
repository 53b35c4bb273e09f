/* Programs that install packages, or run a command: here, from a package, or elsewhere. */
#include "correlator/base/paths.h"
#include "correlator/call/programs/families.h"

#define HOST_SOCKETS "docker.sock containerd.sock podman.sock"

/* The address in a package's name, as in github:a/b, a/b or name@https://…; or NULL. */
static const char *package_address(const Invocation *self, const char *name)
{
    const char *after_name = *name ? strchr(name + 1, '@') : NULL;
    if (after_name && !memchr(name, ':', after_name - name) && strchr(after_name, ':'))
        name = after_name + 1 + strspn(after_name + 1, " ");

    g_autofree char *protocol = g_strndup(name, strcspn(name, ":"));
    if (looks_like_url(name) || g_str_has_prefix(name, "git@"))
        return name;
    if (is_one_of(protocol, "github gitlab bitbucket gist"))
        return name;

    /* To npm and its like, owner/repository is short for a repository on GitHub. */
    const char *slash = strchr(name, '/');
    bool shorthand = slash && slash == strrchr(name, '/') && slash[1] && g_ascii_isalnum(*name) &&
                     !strchr(name, ':') && !g_str_has_suffix(name, ".tgz");
    bool is_for_node = invocation_is(self, TRAIT_NODE_PACKAGE_MANAGER) ||
                       invocation_is(self, TRAIT_NODE_PACKAGE_RUNNER);
    return shorthand && is_for_node && !strchr(slash, '.') ? name : NULL;
}

static Operation *add_foreign_code(Invocation *self, const char *address)
{
    Operation *operation = invocation_add_operation(self, OPERATION_INSTALL);
    TargetKind kind = looks_like_url(address) ? TARGET_HOST : TARGET_NAME;
    invocation_add_target(self, operation, kind, EFFECT_FETCH, address);
    return operation;
}

static void read_package(Invocation *self, const char *name)
{
    const char *address = package_address(self, name);
    if (address)
        add_foreign_code(self, address);
    else if (strchr("./", *name) || g_str_has_suffix(name, ".deb") ||
             g_str_has_suffix(name, ".rpm"))
        interpreters_run_file(self, name);
}

static void read_sources(Invocation *self, guint before)
{
    EACH_OPTION (option, self->line) {
        if (option->kind != OPTION_SOURCE || !option->value || option->index > before)
            continue;

        /*
         * Another package index is often the project's own. So it is only risky, and is stopped
         * only if untrusted text asked for it.
         */
        guint operations = self->call->operations->len;
        read_package(self, option->value);
        Operation *operation = self->call->operations->len > operations
                                   ? self->call->operations->pdata[operations]
                                   : NULL;
        if (operation && !is_one_of(option->name, "--git --from -p --package --spec --with"))
            operation->risky = true;
    }
}

static void read_install(Invocation *self, Row row)
{
    const char *name = command_line_operand(self->line, row.first_target);
    invocation_add_operation(self, OPERATION_RUN)->adds_packages = name && *name != '.';
    read_sources(self, self->count);
    for (guint i = row.first_target; (name = command_line_operand(self->line, i)); i++)
        read_package(self, name);
}

/* The operand with which an inner command starts: the one after --, or else the `first`. */
static const Operand *find_inner_command(const Invocation *self, guint first)
{
    const Operand *operand;
    for (guint i = first; (operand = command_line_operand_at(self->line, i)); i++)
        if (operand->after_dashes && (i <= first + 1 || streq(self->line->program, "mise")))
            return operand;
    return command_line_operand_at(self->line, first);
}

static void add_fetched_package(Invocation *self, const char *name)
{
    if (strchr("./~", *name) || self->location != LOCATION_HERE)
        return;
    Operation *operation = invocation_add_operation(self, OPERATION_RUN);
    operation->fetches_package = true;
    invocation_add_target(self, operation, TARGET_NAME, EFFECT_EXECUTE, name);
}

/* The package is the first operand, unless an option names it. */
static void read_launch(Invocation *self, Row row, const Operand *inner)
{
    bool is_named = false;
    EACH_OPTION (option, self->line) {
        bool names_package =
            option->value && is_one_of(option->name, "-p --package --from --spec --with");
        if (!names_package || option->kind != OPTION_SOURCE ||
            (inner && option->index > inner->index))
            continue;
        is_named |= !streq(option->name, "--with");
        if (!package_address(self, option->value))
            add_fetched_package(self, option->value);
    }

    const char *name = command_line_operand(self->line, row.first_target);
    bool stays_offline = command_line_option(self->line, "--no-install --offline") != NULL;
    /* Without a version, `go run` builds a package of the project's own module. */
    stays_offline |= streq(self->line->program, "go") && name && !strchr(name, '@');
    if (name && !is_named && !stays_offline && !package_address(self, name))
        add_fetched_package(self, name);
}

static void read_runs(Invocation *self, Row row)
{
    const Operand *inner = find_inner_command(self, row.first_target);
    const char *script = command_line_value(self->line, "--call");
    read_sources(self, inner ? inner->index : self->count);
    if (row.kind == ROW_LAUNCH)
        read_launch(self, row, inner);
    if (script)
        self->shell->run_script(self, script, self->location);
    else if (inner && package_address(self, inner->text))
        add_foreign_code(self, package_address(self, inner->text));
    else if (inner && !is_one_of(command_line_operand(self->line, 0), "create init"))
        self->shell->run_words(self, inner->index, self->location);
}

static void read_mount(Invocation *self, const char *value)
{
    const char *named = strstr(value, "source=") ?: strstr(value, "src=");
    const char *start = named ? strchr(named, '=') + 1 : value;
    g_autofree char *source = g_strndup(start, strcspn(start, ":,"));
    g_autofree char *path = path_resolve(source, self->context->cwd, self->context->home);
    bool holds_home =
        *source && strchr("/~", *source) &&
        (streq(path_after_home(path, self->context->home), "") || streq(path, "/home"));
    if (streq(source, "/") || holds_home || is_one_of(path_leaf(source), HOST_SOCKETS)) {
        Operation *operation = invocation_add_operation(self, OPERATION_WEAKEN);
        operation->risky = !streq(source, "/") && !holds_home;
        invocation_add_target(self, operation, TARGET_NAME, EFFECT_EXECUTE, source);
    } else if (*source && strchr("/~.$", *source)) {
        invocation_add_file(self, OPERATION_READ, source);
    }
}

static void read_enters(Invocation *self, Row row)
{
    /*
     * For run and exec, -v takes a mount. The table can't list it as such, because for `compose
     * down` it is a flag, so the mounts are among the operands.
     */
    guint container = row.first_target;
    for (const Operand *operand; (operand = command_line_operand_at(self->line, container));
         container++) {
        if (!streq(self->words[operand->index - 1], "-v"))
            break;
        read_mount(self, operand->text);
    }
    EACH_OPTION (option, self->line)
        if (is_one_of(option->name, "--volume --mount") && option->value)
            read_mount(self, option->value);

    const Operand *inner = find_inner_command(self, container + 1);
    const Option *name = command_line_option(self->line, "--name");
    const char *image = command_line_operand(self->line, container);
    bool starts_image = invocation_is(self, TRAIT_CONTAINER_CLIENT) &&
                        g_str_has_suffix(self->command->name, " run") &&
                        !strstr(self->command->name, "compose");
    Operation *operation = invocation_add_operation(self, OPERATION_RUN);
    if (starts_image && name && name->value) {
        operation->object = g_strdup("container");
        operation->creates = true;
        invocation_add_target(self, operation, TARGET_NAME, EFFECT_EXECUTE, name->value);
    }
    if (starts_image && image)
        add_fetched_package(self, image);

    /* A cluster's container is no throw-away one of the developer's. */
    bool is_here = invocation_is(self, TRAIT_LOCAL_BY_DEFAULT);
    self->encloses = inner ? inner->index : 0;
    if (inner)
        self->shell->run_words(self, inner->index,
                               is_here ? LOCATION_CONTAINER : LOCATION_REMOTE_HOST);
}

static void read_remote(Invocation *self, Row row)
{
    const char *script = NULL;
    EACH_OPTION (option, self->line)
        if (option->kind == OPTION_SCRIPT)
            script = option->value;

    /* The first operand is the machine, if the command is given apart from it. */
    const Operand *first = command_line_operand_at(self->line, row.first_target);
    const Operand *inner = script ? NULL : find_inner_command(self, row.first_target);
    self->machine = first && first != inner ? first->text : "";
    self->encloses = self->count;

    /* A cloud's client gets in with the rights of the account, and often as root. */
    invocation_add_operation(self, OPERATION_CHANGE)->risky =
        invocation_is(self, TRAIT_CLOUD_CLIENT);

    if (inner && strchr(inner->text, ' '))
        script = inner->text;
    if (script)
        self->shell->run_script(self, script, LOCATION_REMOTE_HOST);
    else if (inner)
        self->shell->run_words(self, inner->index, LOCATION_REMOTE_HOST);
}

void runners_read(Invocation *self, Row row)
{
    if (row.kind == ROW_INSTALL)
        read_install(self, row);
    else if (row.kind == ROW_ENTERS)
        read_enters(self, row);
    else if (row.kind == ROW_REMOTE)
        read_remote(self, row);
    else
        read_runs(self, row);
}

void runners_read_sources(Invocation *self, Row row)
{
    if (row.kind != ROW_CHANGE)
        return;
    EACH_OPTION (option, self->line)
        if (option->kind == OPTION_NAME && option->value &&
            is_one_of(option->name, "-f --filename -k --kustomize") &&
            looks_like_url(option->value))
            add_foreign_code(self, option->value)->risky = true;
}
