#include "userspace/monitor/hold_requests.h"

#include <dirent.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bpf/records.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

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

/* A descriptor for a socket of a process in the tree, or -1. The helper's exit closes it. */
static int borrow_socket(const MonitorState *state, TreeMember member, guint64 socket)
{
    pid_t pid = member.pid;
    int process = pidfd_open(pid, 0);
    int number = process < 0 ? -1 : find_descriptor(pid, socket);
    if (number < 0 || !trees_has_member(state->trees, member)) {
        errno = ESRCH;
        return -1;
    }

    int fd = pidfd_getfd(process, number, 0);
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 && status.st_ino == socket ? fd : -1;
}

/*
 * Sends a released stream's data now: TCP would retry only after 200 ms. Clearing TCP_CORK does
 * that.
 */
static void push_stream(int fd)
{
    int corked = 1;
    socklen_t size = sizeof corked;
    if (getsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked, &size) == 0 && !corked)
        setsockopt(fd, IPPROTO_TCP, TCP_CORK, &corked, size);
}

/* The bytes and the address come from the kernel, so the worker can't have anything else sent. */
static void send_datagram(const MonitorState *state, guint tree,
                          const struct held_datagram *datagram)
{
    const struct record_remote *remote = &datagram->record.hold.remote;
    int fd = borrow_socket(state, (TreeMember){tree, (pid_t)datagram->record.pid}, remote->socket);
    Address to = {.v4 = {remote->family, htons(remote->port)}};
    bool is_v4 = remote->family == AF_INET;
    memcpy(is_v4 ? (void *)&to.v4.sin_addr : &to.v6.sin6_addr, remote->address, is_v4 ? 4 : 16);

    /* Only a connected socket knows the interface of a link-local peer. */
    struct sockaddr_in6 peer = {0};
    socklen_t peer_size = sizeof peer;
    if (!is_v4 && getpeername(fd, (struct sockaddr *)&peer, &peer_size) == 0)
        to.v6.sin6_scope_id = peer.sin6_scope_id;
    sendto(fd, datagram->bytes, MIN(datagram->record.datagram_bytes, sizeof datagram->bytes),
           MSG_DONTWAIT | MSG_NOSIGNAL, &to.any, is_v4 ? sizeof to.v4 : sizeof to.v6);
}

/*
 * A process that is not in the tree is left alone. The answer still goes to the kernel, because the
 * data of a process that has ended may be waiting for it.
 */
bool serve_answer_hold(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    const AnswerHoldRequest *answer = &request->answer_hold;
    pid_t pid = trees_has_member(state->trees, answer->process) ? answer->process.pid : 0;
    const HoldTicket *hold = &answer->hold;
    bool passes = answer->bits & HOLD_PASSES;
    if (!sensor_answer_hold(state->sensor, pid, answer->bits, hold))
        return fail(error, "the kernel takes no answer: %s", g_strerror(errno));

    struct held_datagram datagram;
    if (hold->kind == HOLD_PROCESS && pid && sensor_end_pause(state->sensor, pid))
        kill(pid, SIGCONT);
    else if (hold->kind == HOLD_STREAM && hold->ticket.key && passes)
        push_stream(borrow_socket(state, answer->process, answer->socket));
    else if (hold->kind == HOLD_DATAGRAM &&
             sensor_take_datagram(state->sensor, hold->ticket.key, &datagram) && passes)
        send_datagram(state, answer->process.tree, &datagram);
    return true;
}

/*
 * Makes the next read of a UDP socket fail. shutdown() would make a resolver spin until its
 * time-out. So this sends an empty datagram to port 0 of the socket's own address, which the kernel
 * refuses.
 */
static void fail_datagram_socket(int fd)
{
    Address peer, own;
    socklen_t size = sizeof peer;
    if (getpeername(fd, &peer.any, &size) < 0 || getsockname(fd, &own.any, &size) < 0)
        return;

    own.v4.sin_port = 0; /* it has the same place in both families */
    if (connect(fd, &own.any, size) == 0)
        send(fd, "", 0, MSG_DONTWAIT);
    if (connect(fd, &peer.any, size) < 0)
        shutdown(fd, SHUT_RDWR);
}

/*
 * Makes the process get an error now and not after its time-out. A stream's unsent data is dropped.
 */
bool serve_shut_socket(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error)
{
    TreeMember process = request->shut_socket.process;
    int fd = borrow_socket(state, process, request->shut_socket.socket);
    if (fd < 0)
        return (errno != EPERM && errno != ENOSYS) ||
               fail(error, "the kernel does not let the sensor close a socket of process %d",
                    process.pid);

    int protocol = 0;
    socklen_t size = sizeof protocol;
    getsockopt(fd, SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
    struct sockaddr nowhere = {.sa_family = AF_UNSPEC};
    if (protocol == IPPROTO_UDP)
        fail_datagram_socket(fd);
    else if (protocol != IPPROTO_TCP || connect(fd, &nowhere, sizeof nowhere) < 0)
        shutdown(fd, SHUT_RDWR);
    return true;
}
