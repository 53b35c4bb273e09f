/* Reaching the daemon with libc alone, for the hook and for the commands. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#include "userspace/hook/protocol.h"

#define REDIAL_MICROSECONDS 50000

static inline bool put_all(int fd, const char *bytes, size_t size, bool is_socket)
{
    while (size > 0) {
        ssize_t put = is_socket ? send(fd, bytes, size, MSG_NOSIGNAL) : write(fd, bytes, size);
        if (put < 0 && errno != EINTR)
            return false;
        bytes += put > 0 ? put : 0;
        size -= put > 0 ? put : 0;
    }
    return true;
}

/*
 * Whether a refused connection is worth trying again. A daemon leaves its socket behind when it
 * stops, and touches it while it watches anything. So a recent time suggests a restart.
 */
static inline bool daemon_may_return(const char *path)
{
    struct stat status;
    int cause = errno;
    bool lately = cause == ECONNREFUSED && stat(path, &status) == 0 &&
                  time(NULL) - status.st_mtime < RESTART_SECONDS;
    errno = cause;
    return lately;
}

/* Sets the socket's time-outs to `seconds`, but to at least one second. */
static inline bool limit_waits(int fd, time_t seconds)
{
    struct timeval patience = {.tv_sec = seconds > 1 ? seconds : 1};
    return setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
           setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0;
}

/* Returns a connected socket, or -1 with errno set. No call on it waits longer than `seconds`. */
static inline int dial(const char *path, int seconds)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    if (strlen(path) >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, path, strlen(path));

    time_t began = time(NULL);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0 || !limit_waits(fd, seconds))
        return -1;

    int seconds_to_redial = seconds < RESTART_SECONDS ? seconds : RESTART_SECONDS;
    int tries = seconds_to_redial * 1000000 / REDIAL_MICROSECONDS;
    while (connect(fd, (struct sockaddr *)&address, sizeof address) < 0) {
        if (tries-- == 0 || !daemon_may_return(path)) {
            int cause = errno;
            close(fd);
            errno = cause;
            return -1;
        }
        usleep(REDIAL_MICROSECONDS);
        limit_waits(fd, began + seconds - time(NULL));
    }
    return fd;
}
