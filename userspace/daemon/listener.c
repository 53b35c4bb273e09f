#include "userspace/daemon/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <glib-unix.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "userspace/harness/lines.h"
#include "userspace/hook/protocol.h"
#include "userspace/probe/procfs.h"
#include "userspace/sensor/sensor.h"

#define CONNECTIONS_MAX 768
#define BUFFERED_BYTES_MAX (4 * PAYLOAD_BYTES_MAX)
#define CHUNK_BYTES 65536
#define GREETING_BYTES_MAX 64
#define ACCEPTS_AT_ONCE 8
#define GROUPS_MAX 1024
#define FINISH_PATIENCE (SECOND / 2)

struct Listener {
    char *path;
    int fd;
    guint source;
    MessageFunc *take;
    void *data;
    GQueue connections; /* the one that spoke least recently first */
    gsize buffered;
};

struct Connection {
    GSource source;
    void *tag;
    GList link;
    Listener *listener; /* NULL once it is closed */
    int fd;
    struct ucred peer;
    Micros accepted;
    GString *in, *out;
    gsize taken, searched, sent;
    guint number;
    bool at_end;   /* nothing more will be read */
    bool awaiting; /* a message has not been answered yet */
};

const struct ucred *connection_peer(const Connection *self)
{
    return &self->peer;
}

bool connection_in_group(const Connection *self, gid_t group)
{
    gid_t groups[GROUPS_MAX];
    socklen_t size = sizeof groups;
    if (getsockopt(self->fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        size = 0;
    for (gsize i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return self->peer.gid == group;
}

bool connection_peer_lives(const Connection *self)
{
    Running process;
    return procfs_read(self->peer.pid, &process) && process.started <= self->accepted;
}

Micros connection_accepted(const Connection *self)
{
    return self->accepted;
}

bool connection_is_gone(const Connection *self)
{
    struct pollfd state = {self->fd, 0, 0};
    return !self->listener || (poll(&state, 1, 0) > 0 && (state.revents & POLLHUP));
}

static void connection_close(Connection *self)
{
    Listener *listener = g_steal_pointer(&self->listener);
    if (!listener)
        return;
    listener->buffered -= self->in->len;
    g_queue_unlink(&listener->connections, &self->link);
    g_source_destroy(&self->source);
    close(self->fd);
    g_source_unref(&self->source);
}

static void finalize(GSource *source)
{
    g_string_free(((Connection *)source)->in, TRUE);
    g_string_free(((Connection *)source)->out, TRUE);
}

static void write_some(Connection *self)
{
    ssize_t sent = self->out->len ? send(self->fd, self->out->str + self->sent,
                                         self->out->len - self->sent, MSG_NOSIGNAL)
                                  : 0;
    self->sent = sent < 0 && errno != EAGAIN ? self->out->len : self->sent + MAX(sent, 0);
    if (self->sent == self->out->len)
        g_string_truncate(self->out, self->sent = 0);
}

/* Waits for what the connection needs next, or closes it. */
static void settle(Connection *self)
{
    bool more = self->searched < self->in->len || (self->at_end && self->taken < self->in->len);
    bool idle = !self->awaiting && !self->out->len;
    if (idle && self->at_end && !more) {
        connection_close(self);
        return;
    }
    if (self->tag && self->awaiting) /* else a peer that hangs up would wake the loop for ever */
        g_source_remove_unix_fd(&self->source, g_steal_pointer(&self->tag));
    else if (!self->tag && !self->awaiting)
        self->tag = g_source_add_unix_fd(&self->source, self->fd, idle ? G_IO_IN : G_IO_OUT);
    else if (self->tag)
        g_source_modify_unix_fd(&self->source, self->tag, idle ? G_IO_IN : G_IO_OUT);
    g_source_set_ready_time(&self->source, idle && more ? 0 : -1);
}

void connection_answer(Connection *self, const char *bytes, gsize length)
{
    self->awaiting = false;
    if (self->listener) {
        g_string_append_len(self->out, bytes, (gssize)length);
        write_some(self);
        settle(self);
    }
    g_source_unref(&self->source);
}

/* Makes room by closing the connection that holds most, or else the one that has long been silent.
 */
static void shed(Listener *listener, bool for_bytes)
{
    Connection *victim = NULL;
    for (const GList *link = listener->connections.head; link; link = link->next) {
        Connection *connection = link->data;
        if (!victim || (for_bytes ? connection->in->len > victim->in->len : victim->awaiting))
            victim = connection;
    }
    if (victim)
        connection_close(victim);
}

static void read_some(Connection *self)
{
    char chunk[CHUNK_BYTES];
    self->listener->buffered -= self->taken;
    g_string_erase(self->in, 0, (gssize)self->taken);
    self->searched -= self->taken;
    self->taken = 0;
    /* Twice, because a short payload's end is usually there already. */
    for (int i = 0; i < 2 && !self->at_end; i++) {
        ssize_t got = read(self->fd, chunk, sizeof chunk);
        self->at_end = got == 0 || (got < 0 && errno != EAGAIN);
        g_string_append_len(self->in, chunk, MAX(got, 0));
        self->listener->buffered += MAX(got, 0);
    }
}

static void take_message(Connection *self)
{
    const char *start = self->in->str + self->taken;
    gsize have = self->in->len - self->taken;
    bool greets = self->number == 0 && g_str_has_prefix(start, HOOK_GREETING);
    const char *end =
        greets ? NULL
               : memchr(self->in->str + self->searched, '\n', self->in->len - self->searched);
    gsize skipped = greets ? MIN(MIN(strcspn(start, "\n") + 1, GREETING_BYTES_MAX), have) : 0;
    gsize length = (end ? (gsize)(end - start) : have) - skipped;
    bool too_big = length > PAYLOAD_BYTES_MAX;
    self->searched = self->in->len;
    if (have == 0 || (!end && !self->at_end && !too_big))
        return;

    g_autofree char *greeting =
        greets
            ? g_strchomp(g_strndup(start + strlen(HOOK_GREETING), skipped - strlen(HOOK_GREETING)))
            : NULL;
    self->at_end |= too_big;
    self->searched = self->taken =
        end && !too_big ? (gsize)(end + 1 - self->in->str) : self->in->len;
    self->awaiting = true;
    g_source_ref(&self->source);
    g_queue_unlink(&self->listener->connections, &self->link);
    g_queue_push_tail_link(&self->listener->connections, &self->link);
    self->listener->take(
        self->listener->data, self,
        &(Message){greeting, too_big ? NULL : start + skipped, length, ++self->number});
}

/* One message a turn, so that a client that floods waits like any other. */
static gboolean dispatch(GSource *source, GSourceFunc unused, void *data)
{
    Connection *self = (Connection *)source;
    Listener *listener = self->listener;
    write_some(self);
    if (!self->awaiting && !self->out->len) {
        if (self->searched == self->in->len)
            read_some(self);
        take_message(self);
    }
    if (self->listener)
        settle(self);
    if (listener->buffered > BUFFERED_BYTES_MAX)
        shed(listener, true);
    return G_SOURCE_CONTINUE;
}

static gboolean on_caller(int socket, GIOCondition condition, void *data)
{
    static GSourceFuncs functions = {.dispatch = dispatch, .finalize = finalize};
    Listener *listener = data;
    for (int i = 0, fd; i < ACCEPTS_AT_ONCE &&
                        (fd = accept4(socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK)) >= 0;
         i++) {
        if (listener->connections.length >= CONNECTIONS_MAX)
            shed(listener, false);
        g_autoptr(GSource) source = g_source_new(&functions, sizeof(Connection));
        Connection *connection = (Connection *)g_source_ref(source);
        socklen_t size = sizeof connection->peer;
        getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &connection->peer, &size);
        connection->listener = listener;
        connection->fd = fd;
        connection->accepted = sensor_clock();
        connection->in = g_string_new(NULL);
        connection->out = g_string_new(NULL);
        connection->link.data = connection;
        g_queue_push_tail_link(&listener->connections, &connection->link);
        g_source_attach(source, NULL);
        dispatch(source, NULL, NULL);
    }
    return G_SOURCE_CONTINUE;
}

/* Bound under another name first, so that a predecessor's socket is never missing. */
Listener *listener_new(const char *path, MessageFunc *take, void *data, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    unlink(draft);
    errno = ENAMETOOLONG;
    if (g_strlcpy(address.sun_path, draft, sizeof address.sun_path) >= sizeof address.sun_path ||
        bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(draft, 0666) < 0 ||
        listen(fd, SOMAXCONN) < 0 || rename(draft, path) < 0) {
        fail(error, "can't listen on %s: %s", path, g_strerror(errno));
        close(fd);
        return NULL;
    }
    Listener *self = g_new(Listener, 1);
    *self = (Listener){g_strdup(path), fd, g_unix_fd_add(fd, G_IO_IN, on_caller, self), take, data};
    return self;
}

void listener_touch(const Listener *self)
{
    utimensat(AT_FDCWD, self->path, NULL, 0);
}

/* A hook that has connected but not finished its payload. */
static bool has_caller_midway(const Listener *self)
{
    for (const GList *link = self->connections.head; link; link = link->next)
        if (((const Connection *)link->data)->number == 0)
            return true;
    return false;
}

void listener_finish(Listener *self)
{
    listener_touch(self);
    shutdown(self->fd, SHUT_RD);
    g_clear_handle_id(&self->source, g_source_remove);
    for (int i = 0; i < CONNECTIONS_MAX / ACCEPTS_AT_ONCE; i++)
        on_caller(self->fd, G_IO_IN, self);
    for (Micros deadline = g_get_monotonic_time() + FINISH_PATIENCE;
         has_caller_midway(self) && g_get_monotonic_time() < deadline;)
        if (!g_main_context_iteration(NULL, FALSE))
            g_usleep(1000);
}

void listener_free(Listener *self, bool keep_socket)
{
    while (self->connections.head)
        connection_close(self->connections.head->data);
    g_clear_handle_id(&self->source, g_source_remove);
    if (!keep_socket)
        unlink(self->path);
    close(self->fd);
    g_free(self->path);
    g_free(self);
}
