#include "userspace/launch/run_directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define RANDOM_PART "XXXXXX"
#define TRIES 8

/* Returns a descriptor that holds the lock, or -1 if another has it or the folder is gone. */
static int lock_folder(const char *folder)
{
    int fd = open(folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && (flock(fd, LOCK_EX | LOCK_NB) < 0 || access(folder, F_OK) < 0)) {
        close(fd);
        return -1;
    }
    return fd;
}

void run_directory_clear_up(const char *prefix, mode_t mode, AbandonedFunc *clear_up)
{
    g_autofree char *parent = g_path_get_dirname(prefix);
    g_autoptr(GDir) entries = g_dir_open(parent, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *folder = g_build_filename(parent, name, NULL);
        bool fits = g_str_has_prefix(folder, prefix) &&
                    strlen(folder) == strlen(prefix) + strlen(RANDOM_PART);
        int lock = fits ? lock_folder(folder) : -1;
        struct stat status;
        if (lock < 0)
            continue;
        if (fstat(lock, &status) == 0 && (status.st_mode & 07777) == mode &&
            status.st_uid == geteuid())
            clear_up(folder);
        close(lock);
    }
}

char *run_directory_create(const char *prefix, mode_t mode, AbandonedFunc *clear_up, int *lock)
{
    run_directory_clear_up(prefix, mode, clear_up);
    /* Until it is locked, another run may take it for an abandoned one. */
    for (int tries = 0; tries < TRIES; tries++) {
        g_autofree char *folder = g_strconcat(prefix, RANDOM_PART, NULL);
        mode_t mask = umask(0);
        bool made = g_mkdtemp_full(folder, (int)mode);
        umask(mask);
        if (!made)
            break;
        if ((*lock = lock_folder(folder)) >= 0)
            return g_steal_pointer(&folder);
    }
    return NULL;
}
