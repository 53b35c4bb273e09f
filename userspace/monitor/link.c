#include "userspace/monitor/link.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "userspace/hook/dial.h"
#include "userspace/probe/descriptor_passing.h"

/* Longer than any helper may take. */
#define PATIENCE_SECONDS 70

/* Returns the socket on which the reply will come, or -1. */
static int send_request(MonitorLink link, const MonitorRequest *request)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return -1;

    struct timeval patience = {PATIENCE_SECONDS};
    bool sent = setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience) == 0 &&
                send_with_descriptor(link.channel, request, sizeof *request, ends[1]);
    close(ends[1]);
    if (sent)
        return ends[0];
    close(ends[0]);
    return -1;
}

static GString *receive_reply(int fd, GError **error)
{
    ReplyHeader header = {0};
    g_autoptr(GString) body = g_string_new(NULL);
    bool whole = receive_all(fd, &header, sizeof header) && header.length <= REPLY_BYTES_MAX &&
                 receive_all(fd, g_string_set_size(body, header.length)->str, header.length);
    if (!whole)
        fail(error, "the monitor did not answer in time");
    else if (header.failed)
        fail(error, "%s", body->str);
    else
        return g_steal_pointer(&body);
    return NULL;
}

GString *monitor_ask_bytes(MonitorLink link, const MonitorRequest *request, const char *question,
                           GError **error)
{
    int fd = send_request(link, request);
    if (fd < 0) {
        fail(error, "can't reach the monitor: %s", g_strerror(errno));
        return NULL;
    }

    if (question) {
        put_all(fd, question, strlen(question), true);
        shutdown(fd, SHUT_WR);
    }
    GString *body = receive_reply(fd, error);
    close(fd);
    return body;
}

bool monitor_await_success(int socket, GError **error)
{
    g_autoptr(GString) body = receive_reply(socket, error);
    return body != NULL;
}

int monitor_open(MonitorLink link, const MonitorRequest *request, GError **error)
{
    int fd = send_request(link, request);
    if (fd < 0)
        fail(error, "can't reach the monitor: %s", g_strerror(errno));
    else if (monitor_await_success(fd, error))
        return fd;
    close(fd);
    return -1;
}

bool monitor_ask(MonitorLink link, const MonitorRequest *request, void *body, gsize size,
                 GError **error)
{
    g_autoptr(GString) bytes = monitor_ask_bytes(link, request, NULL, error);
    if (!bytes)
        return false;
    if (bytes->len != size)
        return fail(error, "the monitor's reply has %zu bytes, expected %zu", bytes->len, size);
    if (size > 0)
        memcpy(body, bytes->str, size);
    return true;
}

bool monitor_tell(MonitorLink link, const MonitorRequest *request, GError **error)
{
    return monitor_ask(link, request, NULL, 0, error);
}

Archive monitor_reply_archive(const GString *reply)
{
    GByteArray *bytes = g_byte_array_new();
    if (reply)
        g_byte_array_append(bytes, (const guint8 *)reply->str, reply->len);
    return archive_for_loading(bytes);
}

bool monitor_process(MonitorLink link, pid_t pid, ProcessInfo *process, GError **error)
{
    return monitor_ask(link, &(MonitorRequest){REQUEST_PROCESS, .caller = {pid}}, process,
                       sizeof *process, error);
}

bool monitor_cgroup_id(MonitorLink link, const char *path, guint64 *id, GError **error)
{
    MonitorRequest request = {REQUEST_CGROUP_ID};
    REQUEST_SET_TEXT(request.cgroup.path, path);
    return monitor_ask(link, &request, id, sizeof *id, error);
}

int monitor_next_control(MonitorLink link)
{
    guint8 control;
    ssize_t got = recv(link.channel, &control, sizeof control, MSG_DONTWAIT);
    if (got > 0)
        return control;
    return got < 0 && (errno == EAGAIN || errno == EINTR) ? -1 : 0;
}
