#include "userspace/launch/login.h"

#include <errno.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "userspace/probe/procfs.h"

#define ANCESTORS_MAX 8
#define LOGIN_SECONDS 10
#define PATH_MARK "sidelight-login-path="

bool login_become(const Account *self)
{
    return self->uid == 0 ||
           (account_take_groups(self) && setresgid(self->gid, self->gid, self->gid) == 0 &&
            setresuid(self->uid, self->uid, self->uid) == 0);
}

static bool can_log_in(const Account *self)
{
    return *self->shell && !g_str_has_suffix(self->shell, "nologin") &&
           !g_str_has_suffix(self->shell, "false");
}

static char **environment_of(pid_t pid)
{
    gsize size = 0;
    g_autofree char *block = procfs_entry(pid, "environ", &size);
    return split_block(block, size);
}

/* sudo clears the environment for its command, but still has the one that the user started it with.
 */
static char **environment_before_sudo(const Account *self)
{
    g_autofree char *uid = g_strdup_printf("%u", self->uid);
    if (!streq(g_getenv("SUDO_UID"), uid))
        return NULL;

    Running process = {.parent = getppid()};
    for (int i = 0; i < ANCESTORS_MAX && procfs_read(process.parent, &process); i++) {
        g_autofree char *program = procfs_link(process.pid, "exe");
        if (program && is_one_of(path_leaf(program), "sudo sudo-rs sudo.ws"))
            return environment_of(process.pid);
    }
    return NULL;
}

/*
 * Puts back the user's PATH and the variables that sudo has cleared. Any other that is set already,
 * as on sudo's command line, keeps its value.
 */
static char **restore_users_variables(const Account *self, char **environment)
{
    g_auto(GStrv) own = environment_before_sudo(self);
    for (char **variable = own; variable && *variable; variable++) {
        g_autofree char *name = g_strndup(*variable, strcspn(*variable, "="));
        bool was_reset = streq(name, "PATH") || !g_environ_getenv(environment, name);
        if (*name && was_reset && strchr(*variable, '='))
            environment = g_environ_setenv(environment, name, strchr(*variable, '=') + 1, TRUE);
    }
    return environment;
}

char **login_environment(const Account *self)
{
    char **environment = g_get_environ();
    if (self->uid == 0)
        return environment;

    environment = restore_users_variables(self, environment);
    environment = g_environ_setenv(environment, "HOME", self->home, TRUE);
    environment = g_environ_setenv(environment, "USER", self->name, TRUE);
    environment = g_environ_setenv(environment, "LOGNAME", self->name, TRUE);
    environment = g_environ_unsetenv(environment, "MAIL");
    return can_log_in(self) ? g_environ_setenv(environment, "SHELL", self->shell, TRUE)
                            : environment;
}

static char *search(const char *path, const char *name)
{
    g_auto(GStrv) folders = g_strsplit(path ?: "/usr/local/bin:/usr/bin:/bin", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        g_autofree char *file = g_build_filename(**folder ? *folder : ".", name, NULL);
        if (g_file_test(file, G_FILE_TEST_IS_REGULAR) && access(file, X_OK) == 0)
            return g_steal_pointer(&file);
    }
    return NULL;
}

static void enter_login(void *account)
{
    setsid();
    alarm(LOGIN_SECONDS);
    if (!login_become(account))
        _exit(1);
}

static char *login_path(const Account *self, char **environment, const char *options)
{
    const char *argv[] = {can_log_in(self) ? self->shell : "/bin/sh", options,
                          "/bin/sh -c 'echo " PATH_MARK "\"$PATH\"'", NULL};
    g_autofree char *output = NULL;
    g_spawn_sync(NULL, (char **)argv, environment, G_SPAWN_STDERR_TO_DEV_NULL, enter_login,
                 (void *)self, &output, NULL, NULL, NULL);
    const char *mark = output ? g_strrstr(output, PATH_MARK) : NULL;
    return mark ? g_strndup(mark + strlen(PATH_MARK), strcspn(mark + strlen(PATH_MARK), "\n"))
                : NULL;
}

char *login_find_program(const Account *self, const char *name, char ***environment, GError **error)
{
    if (strchr(name, '/')) {
        if (access(name, X_OK) == 0 && !g_file_test(name, G_FILE_TEST_IS_DIR))
            return g_strdup(name);
        fail(error, "can't run %s: %s; check the path, and that it is an executable file", name,
             g_file_test(name, G_FILE_TEST_IS_DIR) ? "it is a folder" : g_strerror(errno));
        return NULL;
    }
    char *program = search(g_environ_getenv(*environment, "PATH"), name);
    /* Version managers often extend PATH only in interactive shells. */
    static const char *const options[] = {"-lc", "-lic"};
    for (gsize i = 0; i < G_N_ELEMENTS(options) && !program; i++) {
        g_autofree char *path = login_path(self, *environment, options[i]);
        if (path && (program = search(path, name)))
            *environment = g_environ_setenv(*environment, "PATH", path, TRUE);
    }
    if (!program)
        fail(error,
             "the command %s is not found on PATH or on %s's login PATH; install it, or give its "
             "full path",
             name, self->name);
    return program;
}
