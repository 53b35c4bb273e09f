/* An NSS module that stands for LDAP or sssd. It knows one user, who is in no file of /etc. */
#include <nss.h>
#include <pwd.h>
#include <string.h>

NSS_DECLARE_MODULE_FUNCTIONS(directory)

/* NOLINTNEXTLINE: glibc chooses the name */
enum nss_status _nss_directory_getpwnam_r(const char *name, struct passwd *entry, char *buffer,
                                          size_t size, int *error)
{
    if (strcmp(name, "remote") != 0)
        return NSS_STATUS_NOTFOUND;
    *entry = (struct passwd){"remote", "*", 5151, 5152, "", "/home/remote", "/bin/sh"};
    return NSS_STATUS_SUCCESS;
}
