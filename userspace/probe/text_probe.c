#include "userspace/probe/text_probe.h"

#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"

/* The home may itself be a link, and `real` has none. */
static bool is_secret_of_home(const TextProbe *self, const char *real, const char *home)
{
    g_autofree char *real_home = user_files_real_path(self->files, home);
    if (policy_secret_at(self->policy, real, home))
        return true;
    return real_home && !streq(real_home, home) && policy_secret_at(self->policy, real, real_home);
}

static uid_t owner_of_file(const TextProbe *self, const char *real)
{
    int handle = user_files_find(self->files, real, true);
    if (handle < 0)
        return self->account->uid;
    struct stat status;
    uid_t owner = fstat(handle, &status) == 0 ? status.st_uid : self->account->uid;
    close(handle);
    return owner;
}

/*
 * A pattern such as ~/.my.cnf depends on the home, and a process can set HOME to anything. So the
 * homes in the user database count too: that of the reader, and that of the file's owner.
 */
bool text_probe_may_reveal(const TextProbe *self, const char *real)
{
    if (!real || path_within(real, "/proc") || path_within(real, "/sys"))
        return false;

    uid_t uid = owner_of_file(self, real);
    g_autoptr(Account) other = uid == self->account->uid ? NULL : account_of(uid);
    const char *homes[] = {self->home, self->first_home, self->account->home,
                           other ? other->home : NULL};
    for (gsize i = 0; i < G_N_ELEMENTS(homes); i++) {
        bool is_new = homes[i] && (i == 0 || !streq(homes[i], self->home));
        if (is_new && is_secret_of_home(self, real, homes[i]))
            return false;
    }
    return true;
}
