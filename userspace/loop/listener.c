#include "userspace/loop/listener.h"

#include <errno.h>
#include <glib-unix.h>
#include <poll.h>

#include "userspace/harness/lines.h"
#include "userspace/probe/procfs.h"

#define CONNECTIONS_MAX 768
#define BYTES_A_USER_MAX (4 * PAYLOAD_BYTES_MAX)
#define BYTES_MAX (4 * BYTES_A_USER_MAX)
#define CHUNK_BYTES 65536
#define ACCEPTS_AT_ONCE 8

/* One user's use of the socket. */
typedef struct {
    guint connections;
    gsize bytes;
} Share;

struct Listener {
    int fd;
    Scheduler *scheduler;
    GSource *source; /* NULL once it has finished */
    MessageFunc *take;
    void *data;
    GQueue connections; /* ordered by their last message, oldest first */
    GHashTable *shares; /* uid → Share */
    gsize bytes;
    guint unanswered;
};

struct Connection {
    GSource source;
    void *tag; /* while its descriptor is polled */
    GList link;
    Listener *listener;
    Share *share;
    int fd;
    struct ucred peer;
    Micros accepted;
    Framer framer;
    GString *out, *answer; /* what is being sent, and what a job has handed over for that */
    gsize sent;
    gsize in_work; /* the size of the message that has not been answered yet */
    gsize counted; /* how much of its user's Share.bytes is due to it */
    bool awaiting, closed;
};

const struct ucred *connection_peer(const Connection *self)
{
    return &self->peer;
}

bool connection_in_group(const Connection *self, gid_t group)
{
    /* The first call only tells the size. */
    socklen_t size = 0;
    getsockopt(self->fd, SOL_SOCKET, SO_PEERGROUPS, NULL, &size);
    g_autofree gid_t *groups = g_malloc(size);
    if (getsockopt(self->fd, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        size = 0;

    for (gsize i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return self->peer.gid == group;
}

Micros connection_accepted(const Connection *self)
{
    return self->accepted;
}

bool connection_is_gone(const Connection *self)
{
    struct pollfd state = {self->fd, 0, 0};
    return poll(&state, 1, 0) > 0 && (state.revents & POLLHUP);
}

/*
 * Updates the byte counts. A message counts against its user until it is answered, even if its
 * connection is closed.
 */
static void count_bytes(Connection *self)
{
    gsize buffered = self->closed ? 0 : self->framer.buffer->len + (self->out ? self->out->len : 0);
    gsize bytes = buffered + self->in_work;
    self->share->bytes += bytes - self->counted;
    self->listener->bytes += bytes - self->counted;
    self->counted = bytes;
}

/* The descriptor stays open until the last reference is gone, because a job may still use it. */
static void connection_close(Connection *self)
{
    self->closed = true;
    self->share->connections--;
    count_bytes(self);
    g_queue_unlink(&self->listener->connections, &self->link);
    g_source_destroy(&self->source);
    if (self->awaiting)
        shutdown(self->fd, SHUT_RDWR);
    g_source_unref(&self->source);
}

static void finalize(GSource *source)
{
    Connection *self = (Connection *)source;
    close(self->fd);
    framer_clear(&self->framer);
    if (self->out)
        g_string_free(self->out, TRUE);
}

static void write_some(Connection *self)
{
    if (!self->out)
        return;

    ssize_t sent =
        send(self->fd, self->out->str + self->sent, self->out->len - self->sent, MSG_NOSIGNAL);
    if (sent < 0 && errno == EAGAIN)
        return;
    self->sent = sent < 0 ? self->out->len : self->sent + sent;
    if (self->sent < self->out->len)
        return;

    g_string_free(g_steal_pointer(&self->out), TRUE);
    self->sent = 0;
}

static void poll_for(Connection *self, GIOCondition events)
{
    if (self->tag && !events)
        g_source_remove_unix_fd(&self->source, g_steal_pointer(&self->tag));
    else if (self->tag)
        g_source_modify_unix_fd(&self->source, self->tag, events);
    else if (events)
        self->tag = g_source_add_unix_fd(&self->source, self->fd, events);
}

/* Waits for what the connection needs next, or closes it. */
static void await_next(Connection *self)
{
    count_bytes(self);
    bool has_more = framer_has_more(&self->framer);
    bool idle = !self->awaiting && !self->out;
    bool is_last = self->framer.messages > 0 && !self->listener->source;
    if (idle && (is_last || (self->framer.at_end && !has_more))) {
        connection_close(self);
        return;
    }

    /*
     * It is not polled while it awaits an answer, or a peer that hangs up would keep waking the
     * loop.
     */
    if (self->awaiting)
        poll_for(self, 0);
    else
        poll_for(self, idle ? G_IO_IN : G_IO_OUT);
    g_source_set_ready_time(&self->source, idle && has_more ? 0 : -1);
}

static void send_answer(void *data)
{
    Connection *self = data;
    self->out = g_steal_pointer(&self->answer);
    self->awaiting = false;
    self->in_work = 0;
    self->listener->unanswered--;
    if (self->closed) {
        count_bytes(self);
    } else {
        write_some(self);
        await_next(self);
    }
    g_source_unref(&self->source);
}

void connection_answer(Connection *self, GString *reply)
{
    self->answer = reply;
    scheduler_post(self->listener->scheduler, send_answer, self);
}

/*
 * Closes one connection of the user who has the most. It chooses the one that has been silent
 * longest, and if possible one that awaits no answer.
 */
static void shed_a_connection(Listener *listener)
{
    Connection *victim = NULL;
    for (const GList *link = listener->connections.head; link; link = link->next) {
        Connection *each = link->data;
        if (!victim || each->share->connections > victim->share->connections ||
            (each->share == victim->share && victim->awaiting && !each->awaiting))
            victim = each;
    }
    if (victim)
        connection_close(victim);
}

/*
 * Closes the largest connection of the user who has the most bytes in transit. One that awaits an
 * answer is spared, because closing it would free nothing.
 */
static void shed_bytes(Listener *listener)
{
    Connection *victim = NULL;
    for (const GList *link = listener->connections.head; link; link = link->next) {
        Connection *each = link->data;
        if (each->awaiting || each->counted == 0)
            continue;
        if (!victim || each->share->bytes > victim->share->bytes ||
            (each->share == victim->share && each->counted > victim->counted))
            victim = each;
    }
    if (victim)
        connection_close(victim);
}

/* Reads twice, because the end of a short payload has usually arrived already. */
static void read_some(Connection *self)
{
    char chunk[CHUNK_BYTES];
    for (int i = 0; i < 2 && !self->framer.at_end; i++) {
        ssize_t got = read(self->fd, chunk, sizeof chunk);
        if (got < 0 && errno == EAGAIN)
            return;
        self->framer.at_end = got <= 0;
        framer_add(&self->framer, chunk, MAX(got, 0));
    }
}

static void take_message(Connection *self)
{
    Listener *listener = self->listener;
    Message message;
    if (!framer_next(&self->framer, &message))
        return;

    self->awaiting = true;
    self->in_work = message.length;
    listener->unanswered++;
    g_source_ref(&self->source);
    g_queue_unlink(&listener->connections, &self->link);
    g_queue_push_tail_link(&listener->connections, &self->link);
    listener->take(listener->data, self, message);
}

/* Takes one message in each turn of the loop, so that a client which floods can't starve others. */
static gboolean dispatch(GSource *source, GSourceFunc unused, void *data)
{
    Connection *self = (Connection *)source;
    Listener *listener = self->listener;
    const Share *share = self->share;
    write_some(self);
    if (!self->awaiting && !self->out) {
        if (!framer_has_more(&self->framer))
            read_some(self);
        take_message(self);
    }

    await_next(self);
    if (share->bytes > BYTES_A_USER_MAX || listener->bytes > BYTES_MAX)
        shed_bytes(listener);
    return G_SOURCE_CONTINUE;
}

static Share *share_of(Listener *listener, uid_t uid)
{
    if (!g_hash_table_contains(listener->shares, GUINT_TO_POINTER(uid)))
        g_hash_table_insert(listener->shares, GUINT_TO_POINTER(uid), g_new0(Share, 1));
    return g_hash_table_lookup(listener->shares, GUINT_TO_POINTER(uid));
}

static void add_connection(Listener *listener, int fd)
{
    static GSourceFuncs functions = {.dispatch = dispatch, .finalize = finalize};
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 || size != sizeof peer) {
        close(fd);
        return;
    }
    if (listener->connections.length >= CONNECTIONS_MAX)
        shed_a_connection(listener);

    g_autoptr(GSource) source = g_source_new(&functions, sizeof(Connection));
    Connection *self = (Connection *)g_source_ref(source);
    self->listener = listener;
    self->share = share_of(listener, peer.uid);
    self->share->connections++;
    self->fd = fd;
    self->peer = peer;
    self->accepted = boot_clock();
    self->framer = framer_new(PAYLOAD_BYTES_MAX);
    self->link.data = self;
    g_queue_push_tail_link(&listener->connections, &self->link);
    g_source_attach(source, scheduler_context(listener->scheduler));
    dispatch(source, NULL, NULL);
}

static void accept_callers(Listener *self, guint most)
{
    for (guint i = 0; i < most; i++) {
        int fd = accept4(self->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0)
            return;
        add_connection(self, fd);
    }
}

static gboolean on_caller(int socket, GIOCondition condition, void *data)
{
    accept_callers(data, ACCEPTS_AT_ONCE);
    return G_SOURCE_CONTINUE;
}

Listener *listener_new(int socket, Scheduler *scheduler, MessageFunc *take, void *data)
{
    Listener *self = g_new(Listener, 1);
    *self = (Listener){socket, scheduler, g_unix_fd_source_new(socket, G_IO_IN),
                       take,   data,      .shares = g_hash_table_new(NULL, NULL)};
    g_source_set_callback(self->source, G_SOURCE_FUNC(on_caller), self, NULL);
    g_source_attach(self->source, scheduler_context(scheduler));
    return self;
}

void listener_finish(Listener *self, bool takes_waiting)
{
    if (takes_waiting)
        accept_callers(self, CONNECTIONS_MAX);
    g_source_destroy(self->source);
    g_clear_pointer(&self->source, g_source_unref);
}

bool listener_is_busy(const Listener *self)
{
    for (const GList *link = self->connections.head; link; link = link->next) {
        const Connection *each = link->data;
        if (each->framer.messages == 0 || each->out)
            return true;
    }
    return self->unanswered > 0;
}
