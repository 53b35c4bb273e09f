#include "userspace/monitor/sockets.h"

#include <dirent.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <sys/pidfd.h>
#include <sys/stat.h>
#include <unistd.h>

static int find_descriptor(pid_t pid, guint64 socket)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autofree char *wanted = g_strdup_printf("socket:[%" G_GUINT64_FORMAT "]", socket);
    DIR *entries = opendir(folder);
    int found = -1;
    for (const struct dirent *entry; entries && found < 0 && (entry = readdir(entries));) {
        char target[64] = "";
        if (readlinkat(dirfd(entries), entry->d_name, target, sizeof target - 1) > 0 &&
            streq(target, wanted))
            found = (int)g_ascii_strtoll(entry->d_name, NULL, 10);
    }
    if (entries)
        closedir(entries);
    return found;
}

static int take_if_socket(int process, int number, guint64 inode)
{
    int fd = pidfd_getfd(process, number, 0);
    struct stat status;
    if (fd < 0 || (fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) && status.st_ino == inode))
        return fd;
    close(fd);
    errno = EBADF;
    return -1;
}

int socket_borrow(const Trees *trees, TreeMember owner, guint64 inode, int likely)
{
    g_auto(Descriptor) process = pidfd_open(owner.pid, 0);
    if (process < 0 || !trees_has_member(trees, owner)) {
        errno = ESRCH;
        return -1;
    }
    int fd = take_if_socket(process, likely, inode);
    return fd >= 0 ? fd : take_if_socket(process, find_descriptor(owner.pid, inode), inode);
}

/* Clearing TCP_CORK does that. */
void socket_push(int fd)
{
    int corked = 1;
    socklen_t size = sizeof corked;
    if (getsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked, &size) == 0 && !corked)
        setsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked, size);
}

/*
 * Makes the next read of a UDP socket fail. shutdown() would make a resolver spin until its
 * time-out. So this sends an empty datagram to port 0 of the socket's own address, which the kernel
 * refuses.
 */
static void fail_datagram_socket(int fd)
{
    SocketAddress peer, own;
    socklen_t size = sizeof peer;
    if (getpeername(fd, &peer.any, &size) < 0 || getsockname(fd, &own.any, &size) < 0)
        return;

    own.v4.sin_port = 0; /* it has the same place in both families */
    if (connect(fd, &own.any, size) == 0)
        send(fd, "", 0, MSG_DONTWAIT);
    if (connect(fd, &peer.any, size) < 0)
        shutdown(fd, SHUT_RDWR);
}

void socket_shut(int fd)
{
    int protocol = 0;
    socklen_t size = sizeof protocol;
    getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (protocol == IPPROTO_UDP)
        fail_datagram_socket(fd);
    else if (protocol != IPPROTO_TCP || connect(fd, &nowhere, sizeof nowhere) < 0)
        shutdown(fd, SHUT_RDWR);
}
