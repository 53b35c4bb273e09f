#include "userspace/probe/account.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <pwd.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

#define GROUPS_MAX 1024
#define LOGIN_SECONDS 10
#define PATH_MARK "sidelight-login-path="

static Account *from_entry(const struct passwd *entry)
{
    Account *self = g_new(Account, 1);
    *self = (Account){entry->pw_uid, entry->pw_gid, g_strdup(entry->pw_name),
                      g_strdup(entry->pw_dir), g_strdup(entry->pw_shell)};
    return self;
}

Account *account_of(uid_t uid)
{
    g_autofree char *number = g_strdup_printf("%u", uid);
    return from_entry(getpwuid(uid)
                          ?: &(struct passwd){number, NULL, uid, uid, NULL, "/", "/bin/sh"});
}

Account *account_find(const char *user, GError **error)
{
    const struct passwd *entry = user ? getpwnam(user) : NULL;
    const char *number = user ?: g_getenv("SUDO_UID");
    guint64 uid = getuid();
    if (!entry && number &&
        !g_ascii_string_to_unsigned(number, 10, 0, G_MAXUINT32 - 1, &uid, NULL)) {
        fail(error, "there is no user \"%s\"; give --user a name or a number", number);
        return NULL;
    }
    Account *self = entry ? from_entry(entry) : account_of(uid);
    /* A HOME other than root's was chosen on purpose. */
    const char *home = g_getenv("HOME");
    const struct passwd *root = getpwuid(0);
    if (home && *home == '/' && (self->uid == 0 || !root || !streq(home, root->pw_dir)))
        set_text(&self->home, home);
    return self;
}

void account_free(Account *self)
{
    g_free(self->name);
    g_free(self->home);
    g_free(self->shell);
    g_free(self);
}

static bool take_groups(const Account *self)
{
    gid_t groups[GROUPS_MAX];
    int count = GROUPS_MAX;
    getgrouplist(self->name, self->gid, groups, &count);
    const struct group *operators = getgrnam(OPERATOR_GROUP);
    int kept = 0;
    for (int i = 0; i < MIN(count, GROUPS_MAX); i++)
        if (!operators || groups[i] != operators->gr_gid)
            groups[kept++] = groups[i];
    return setgroups(kept, groups) == 0;
}

bool account_become(const Account *self)
{
    return self->uid == 0 ||
           (take_groups(self) && setresgid(self->gid, self->gid, self->gid) == 0 &&
            setresuid(self->uid, self->uid, self->uid) == 0);
}

static bool can_log_in(const Account *self)
{
    return *self->shell && !g_str_has_suffix(self->shell, "nologin") &&
           !g_str_has_suffix(self->shell, "false");
}

char **account_environment(const Account *self)
{
    char **environment = g_get_environ();
    if (self->uid == 0)
        return environment;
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
    if (!account_become(account))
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

char *account_find_program(const Account *self, const char *name, char ***environment,
                           GError **error)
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

static int open_as(const Account *self, const char *path)
{
    gid_t own_groups[GROUPS_MAX];
    int count = getgroups(GROUPS_MAX, own_groups);
    bool switches = geteuid() == 0 && self->uid != 0;
    if (switches && (count < 0 || !take_groups(self)))
        return -1;
    if (switches) {
        setfsgid(self->gid);
        setfsuid(self->uid);
    }
    /* Looked at first and opened second, because opening a device or a pipe has effects. */
    int handle =
        (uid_t)setfsuid(-1) == self->uid || !switches ? open(path, O_PATH | O_CLOEXEC) : -1;
    struct stat status;
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", handle);
    bool regular =
        handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0;
    int fd = regular ? open(again, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;
    if (handle >= 0)
        close(handle);
    if (switches) {
        setfsuid(0);
        setfsgid(getegid());
        setgroups(count, own_groups);
    }
    return fd;
}

char *account_read_file(const Account *self, const char *path, gsize most)
{
    int fd = open_as(self, path);
    if (fd < 0)
        return NULL;
    g_autofree char *bytes = g_malloc(most);
    ssize_t size = read(fd, bytes, most);
    close(fd);
    return size < 0 ? NULL : g_utf8_make_valid(bytes, size);
}
