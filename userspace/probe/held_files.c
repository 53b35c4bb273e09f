#include "userspace/probe/held_files.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    int fd;
    int failure; /* the errno of the open, if `fd` is -1 */
} HeldFile;

static GHashTable *held_files; /* path → HeldFile */

static const HeldFile *find(const char *path)
{
    return held_files ? g_hash_table_lookup(held_files, path) : NULL;
}

/* `scan` may hold thousands of transcripts, and the usual soft limit is 1,024 descriptors. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) < 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

void held_file_add(const char *path)
{
    if (!held_files) {
        held_files = g_hash_table_new(g_str_hash, g_str_equal);
        raise_descriptor_limit();
    }
    if (find(path))
        return;

    /* Without O_NONBLOCK, opening a FIFO would wait for its writer while the process is root. */
    HeldFile file = {open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)};
    file.failure = errno;
    if (file.fd >= 0)
        fcntl(file.fd, F_SETFL, 0);
    g_hash_table_insert(held_files, g_strdup(path), g_memdup2(&file, sizeof file));
}

int held_file_open(const char *path)
{
    const HeldFile *file = find(path);
    if (!file)
        return open(path, O_RDONLY | O_CLOEXEC);
    if (file->fd < 0) {
        errno = file->failure;
        return -1;
    }

    /* A FIFO that has had no writer yet would read as empty, so wait for one. */
    if (lseek(file->fd, 0, SEEK_SET) < 0)
        TEMP_FAILURE_RETRY(poll(&(struct pollfd){file->fd, POLLIN}, 1, -1));
    return fcntl(file->fd, F_DUPFD_CLOEXEC, 0);
}

bool held_file_is_regular(const char *path)
{
    const HeldFile *file = find(path);
    struct stat status;
    return (file ? fstat(file->fd, &status) : stat(path, &status)) == 0 && S_ISREG(status.st_mode);
}
