#include "userspace/probe/account.h"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

/* The search for a free id starts in a range that systemd's table of user ids leaves unused. */
#define FIRST_UNUSED_ID 60900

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
    /* sudo may set HOME to root's. Any other HOME was chosen on purpose, so it is kept. */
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

Account *account_of_worker(void)
{
    const struct passwd *entry = getpwnam(WORKER_USER);
    if (entry && entry->pw_uid != 0)
        return from_entry(entry);

    uid_t id = FIRST_UNUSED_ID;
    while (getpwuid(id) || getgrgid(id))
        id++;
    return account_of(id);
}

gid_t account_group_id(const char *name)
{
    const struct group *group = getgrnam(name);
    return group ? group->gr_gid : (gid_t)-1;
}

bool account_take_groups(const Account *self)
{
    int count = (int)sysconf(_SC_NGROUPS_MAX);
    g_autofree gid_t *groups = g_new(gid_t, count);
    if (getgrouplist(self->name, self->gid, groups, &count) < 0)
        return false;

    gid_t operators = account_group_id(OPERATOR_GROUP);
    gid_t approvers = account_group_id(APPROVER_GROUP);
    int kept = 0;
    for (int i = 0; i < count; i++)
        if (groups[i] != operators && groups[i] != approvers)
            groups[kept++] = groups[i];
    return setgroups(kept, groups) == 0;
}
