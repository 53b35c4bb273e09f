#include "userspace/monitor/datagrams.h"

#include <glib-unix.h>
#include <netinet/udp.h>
#include <sys/stat.h>

#include "bpf/records.h"
#include "correlator/process/peers.h"
#include "userspace/hook/protocol.h"
#include "userspace/monitor/sockets.h"
#include "userspace/sensor/ring.h"

/* Further datagrams of a process are dropped, as a full socket would drop them. */
#define WAITING_BYTES_MAX ((gsize)16 << 20)
#define WAIT_MAX (2 * RESTART_SECONDS * SECOND)

/* The held datagrams of one process. */
typedef struct {
    TreeMember sender;
    GQueue waiting; /* struct held_datagram */
    gsize bytes;
    /* The socket of the first is borrowed at once, since the process may be about to close it. */
    guint64 socket;
    Descriptor borrowed; /* or -1 */
} Backlog;

struct Datagrams {
    Sensor *sensor;
    const Trees *trees;
    Ring *ring;
    guint reader, timer;
    guint64 network;
    GHashTable *backlogs; /* pid → Backlog */
    Micros wait_max;
};

/* It may hold a secret, and the monitor's children start with a copy of its memory. */
static void datagram_free(void *data)
{
    struct held_datagram *datagram = data;
    explicit_bzero(datagram + 1, datagram->size);
    g_free(datagram);
}

static void backlog_free(void *data)
{
    Backlog *self = data;
    g_queue_clear_full(&self->waiting, datagram_free);
    descriptor_close(&self->borrowed);
    g_free(self);
}

static void take_datagram(void *data, const void *bytes, gsize size)
{
    Datagrams *self = data;
    const struct held_datagram *datagram = bytes;
    void *pid = GUINT_TO_POINTER(datagram->record.pid);
    Backlog *backlog = g_hash_table_lookup(self->backlogs, pid);
    if (!backlog) {
        backlog = g_new(Backlog, 1);
        *backlog = (Backlog){{datagram->record.tree, (pid_t)datagram->record.pid}, .borrowed = -1};
        g_hash_table_insert(self->backlogs, pid, backlog);
    }
    if (backlog->bytes > WAITING_BYTES_MAX)
        return;
    backlog->bytes += sizeof *datagram + datagram->size;
    g_queue_push_tail(&backlog->waiting, g_memdup2(datagram, sizeof *datagram + datagram->size));
}

static SocketAddress address_of(int family, const guint8 *bytes, in_port_t port)
{
    SocketAddress address = {.v6 = {(sa_family_t)family, port}};
    if (family == AF_INET)
        memcpy(&address.v4.sin_addr, bytes, sizeof address.v4.sin_addr);
    else
        memcpy(&address.v6.sin6_addr, bytes, sizeof address.v6.sin6_addr);
    return address;
}

static void add_control(struct msghdr *message, int level, int type, const void *value, gsize size)
{
    struct cmsghdr *control = (void *)((char *)message->msg_control + message->msg_controllen);
    *control = (struct cmsghdr){CMSG_LEN(size), level, type};
    memcpy(CMSG_DATA(control), value, size);
    message->msg_controllen += CMSG_SPACE(size);
}

static void send_on(int fd, const struct held_datagram *datagram)
{
    const struct record_remote *remote = &datagram->record.hold.remote;
    SocketAddress to = address_of(remote->family, remote->address, htons(remote->port));
    SocketAddress from = address_of(remote->family, datagram->source, 0);

    /* Only a connected socket knows the interface of a link-local peer. */
    struct sockaddr_in6 peer = {0};
    socklen_t peer_size = sizeof peer;
    if (remote->family == AF_INET6 && getpeername(fd, (struct sockaddr *)&peer, &peer_size) == 0)
        to.v6.sin6_scope_id = peer.sin6_scope_id;

    _Alignas(struct cmsghdr) char controls[2 * CMSG_SPACE(sizeof(struct in6_pktinfo))] = {0};
    struct iovec bytes = {(void *)(datagram + 1), datagram->size};
    struct msghdr message = {&to, sizeof to, &bytes, 1, controls};
    if (remote->protocol == IPPROTO_UDP)
        add_control(&message, SOL_UDP, UDP_SEGMENT, &datagram->segment_size, sizeof(guint16));
    if (remote->family == AF_INET)
        add_control(&message, SOL_IP, IP_PKTINFO,
                    &(struct in_pktinfo){.ipi_spec_dst = from.v4.sin_addr},
                    sizeof(struct in_pktinfo));
    else if (!IN6_IS_ADDR_LINKLOCAL(&from.v6.sin6_addr))
        add_control(&message, SOL_IPV6, IPV6_PKTINFO, &(struct in6_pktinfo){from.v6.sin6_addr},
                    sizeof(struct in6_pktinfo));
    sendmsg(fd, &message, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/* For a socket that has been closed. In another network namespace the address means something else.
 */
static int open_stand_in(const Datagrams *self, const struct held_datagram *datagram)
{
    const struct record_remote *remote = &datagram->record.hold.remote;
    if (datagram->network != self->network || remote->protocol != IPPROTO_UDP)
        return -1;
    int fd = socket(remote->family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    SocketAddress from = address_of(remote->family, datagram->source, datagram->source_port);
    setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &(int){true}, sizeof(int));

    /* If the port has been taken, the datagram leaves from another. */
    (void)!bind(fd, &from.any, sizeof from);
    return fd;
}

static void borrow_socket(const Datagrams *self, Backlog *backlog, const struct record *record)
{
    if (backlog->socket == record->hold.remote.socket)
        return;
    descriptor_close(&backlog->borrowed);
    backlog->socket = record->hold.remote.socket;
    backlog->borrowed =
        socket_borrow(self->trees, backlog->sender, backlog->socket, record->descriptor);
}

static bool has_verdict(const Datagrams *self, const struct record *record, bool *passes)
{
    *passes = true;
    if (!record->hold.ticket.place ||
        sensor_find_verdict(self->sensor, record->hold.ticket.place, passes))
        return true;
    *passes = record->flags & RECORD_FAILS_OPEN;
    return boot_clock() - (Micros)(record->time / 1000) >= self->wait_max;
}

/* Returns whether nothing waits any more. */
static gboolean settle_backlog(void *pid, void *value, void *data)
{
    const Datagrams *self = data;
    Backlog *backlog = value;
    HoldTicket settled = {0};
    for (struct held_datagram *first; (first = g_queue_peek_head(&backlog->waiting));) {
        bool passes;
        borrow_socket(self, backlog, &first->record);
        if (!has_verdict(self, &first->record, &passes))
            break;
        if (passes && backlog->borrowed < 0)
            backlog->borrowed = open_stand_in(self, first);
        if (passes)
            send_on(backlog->borrowed, first);
        settled.serial = MAX(settled.serial, first->serial);
        backlog->bytes -= sizeof *first + first->size;
        datagram_free(g_queue_pop_head(&backlog->waiting));
    }
    if (settled.serial)
        sensor_answer_hold(self->sensor, backlog->sender.pid, HOLD_SETTLES, &settled);
    return g_queue_is_empty(&backlog->waiting);
}

static gboolean on_timer(void *data)
{
    Datagrams *self = data;
    self->timer = 0;
    datagrams_settle(self);
    return G_SOURCE_REMOVE;
}

void datagrams_settle(Datagrams *self)
{
    ring_drain(self->ring, ring_end(self->ring), take_datagram, self);
    g_hash_table_foreach_remove(self->backlogs, settle_backlog, self);
    if (!self->timer && g_hash_table_size(self->backlogs) > 0)
        self->timer = g_timeout_add_seconds(1, on_timer, self);
}

static gboolean on_ring(int fd, GIOCondition condition, void *self)
{
    datagrams_settle(self);
    return G_SOURCE_CONTINUE;
}

static void append_question(const struct held_datagram *datagram, GString *records)
{
    struct record record = datagram->record;
    record.flags |= RECORD_ASKED_AGAIN;
    bool has_query = record.hold.remote.port == DNS_PORT && datagram->size <= QUERY_BYTES_MAX;
    guint64 size = sizeof record + (has_query ? datagram->size : 0);
    g_string_append_len(records, (const char *)&size, sizeof size);
    g_string_append_len(records, (const char *)&record, sizeof record);
    g_string_append_len(records, (const char *)(datagram + 1), (gssize)(size - sizeof record));
    while (records->len % sizeof size)
        g_string_append_c(records, '\0');
}

void datagrams_list_questions(Datagrams *self, guint tree, GString *records)
{
    datagrams_settle(self);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    GHashTableIter each;
    g_hash_table_iter_init(&each, self->backlogs);
    for (Backlog *backlog; g_hash_table_iter_next(&each, NULL, (void **)&backlog);) {
        for (GList *link = backlog->waiting.head; link && backlog->sender.tree == tree;
             link = link->next) {
            const struct held_datagram *datagram = link->data;
            bool passes;
            if (g_hash_table_add(places, GSIZE_TO_POINTER(datagram->record.hold.ticket.place)) &&
                !has_verdict(self, &datagram->record, &passes))
                append_question(datagram, records);
        }
    }
}

Datagrams *datagrams_new(Sensor *sensor, const Trees *trees, GError **error)
{
    int fd = sensor_datagram_ring(sensor);
    Ring *ring = ring_map(fd, DATAGRAM_RING_BYTES, error);
    if (!ring)
        return NULL;

    struct stat network = {0};
    stat("/proc/self/ns/net", &network);
    Datagrams *self = g_new(Datagrams, 1);
    *self = (Datagrams){sensor,
                        trees,
                        ring,
                        g_unix_fd_add(fd, G_IO_IN, on_ring, self),
                        .network = network.st_ino,
                        .backlogs = g_hash_table_new_full(NULL, NULL, NULL, backlog_free),
                        .wait_max = WAIT_MAX};
    return self;
}

void datagrams_free(Datagrams *self)
{
    self->wait_max = 0;
    datagrams_settle(self);
    g_clear_handle_id(&self->timer, g_source_remove);
    g_source_remove(self->reader);
    g_hash_table_unref(self->backlogs);
    ring_unmap(self->ring);
    g_free(self);
}
