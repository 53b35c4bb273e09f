/*
 * Sends the monitor one request in its worker's place, and prints the reply or the refusal.
 *
 *     false-worker WORKER_PID KIND TREE NUMBER [TEXT]
 *
 * NUMBER is the request's user or pid, whichever it has. This must run as root.
 */
#include <stdio.h>
#include <sys/pidfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "userspace/monitor/link.h"

#define DESCRIPTORS_MAX 1024

/* The worker has only one sequenced socket. */
static int borrow_channel(pid_t worker)
{
    int process = pidfd_open(worker, 0);
    for (int number = 0; number < DESCRIPTORS_MAX; number++) {
        int fd = pidfd_getfd(process, number, 0);
        int type = 0;
        socklen_t size = sizeof type;
        if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &size) == 0 && type == SOCK_SEQPACKET)
            return fd;
        close(fd);
    }
    return -1;
}

static MonitorRequest make_request(const char *kind, guint32 tree, guint32 number, const char *text)
{
    OwnerName owner = {tree, number};
    TreeMember member = {tree, (pid_t)number};
    if (streq(kind, "snapshot"))
        return (MonitorRequest){REQUEST_SNAPSHOT, .owner = owner};
    if (streq(kind, "usage"))
        return (MonitorRequest){REQUEST_USAGE, .member = member};
    if (streq(kind, "environment"))
        return (MonitorRequest){REQUEST_ENVIRONMENT, .member = member};
    if (streq(kind, "secret-environment"))
        return (MonitorRequest){REQUEST_SECRET_ENVIRONMENT,
                                .secret_environment = {{tree}, member.pid}};
    if (streq(kind, "follow-home"))
        return (MonitorRequest){REQUEST_FOLLOW_HOME, .follow_home = {{tree}, member.pid}};
    if (streq(kind, "shut"))
        return (MonitorRequest){REQUEST_SHUT_SOCKET,
                                .shut_socket = {member, g_ascii_strtoull(text, NULL, 10)}};
    if (streq(kind, "begin-process"))
        return (MonitorRequest){REQUEST_BEGIN_TREE,
                                .begin_tree = {tree, TREE_OF_PROCESS, member.pid}};

    MonitorRequest request;
    if (streq(kind, "begin-run")) {
        request =
            (MonitorRequest){REQUEST_BEGIN_TREE, .begin_tree = {tree, TREE_OF_RUN, member.pid}};
        REQUEST_SET_TEXT(request.begin_tree.cgroup, text);
    } else if (streq(kind, "file")) {
        request = (MonitorRequest){REQUEST_HARNESS_FILES, .harness_files = {owner}};
        REQUEST_SET_TEXT(request.harness_files.path, text);
    } else {
        g_error("there is no kind %s", kind);
    }
    return request;
}

static guint32 number_in(const char *word)
{
    return (guint32)g_ascii_strtoull(word, NULL, 10);
}

int main(int argc, char **argv)
{
    if (argc < 5)
        return 2;
    MonitorLink link = {borrow_channel((pid_t)number_in(argv[1]))};
    MonitorRequest request =
        make_request(argv[2], number_in(argv[3]), number_in(argv[4]), argv[5] ?: "");

    g_autoptr(GError) error = NULL;
    g_autoptr(GString) reply = monitor_ask_bytes(link, &request, NULL, &error);
    if (reply)
        fwrite(reply->str, 1, reply->len, stdout);
    else
        printf("refused: %s", error->message);
    return 0;
}
