#include "correlator/process/peers.h"

#include <netinet/in.h>

#include "correlator/base/paths.h"

#define ENTRIES_MAX 16384

/* The ways in which a connection itself tells its name. */
static const char *const vias[] = {VIA_QUERY, VIA_SNI, VIA_HTTP, VIA_PROXY, NULL};

typedef struct {
    bool credible;
    char *name;
} DnsAnswer;

typedef struct {
    Join join;
    char *host;
    const char *via;
    KernelEvent *held; /* its connect event, while that waits for a name */
    bool stream;       /* only these are seen to close */
    bool accepted, refused;
    bool sends_tls_hello_next; /* its next send is the TLS hello that had the name */
} Connection;

struct Peers {
    const Context *context;
    JoinedFunc *release;
    void *data;
    GHashTable *answers;     /* address → Answered */
    GHashTable *connections; /* socket → Connection */
    GHashTable *pairs;       /* "NAME ADDRESS" of the resolvers' answers */
    GQueue waiting;          /* sockets whose connect event is held, oldest first */
    bool overflowed;
};

static void dns_answer_free(void *data)
{
    g_free(((DnsAnswer *)data)->name);
    g_free(data);
}

static void connection_free(void *data)
{
    Connection *connection = data;
    g_free(connection->host);
    g_clear_pointer(&connection->held, kernel_event_free);
    g_free(connection);
}

Peers *peers_new(const Context *context, JoinedFunc *release, void *data)
{
    Peers *self = g_new(Peers, 1);
    *self = (Peers){context,
                    release,
                    data,
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, dns_answer_free),
                    g_hash_table_new_full(NULL, NULL, NULL, connection_free),
                    g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return self;
}

void peers_free(Peers *self)
{
    g_hash_table_unref(self->answers);
    g_hash_table_unref(self->connections);
    g_hash_table_unref(self->pairs);
    g_queue_clear(&self->waiting);
    g_free(self);
}

static Connection *connection_of(const Peers *self, guint64 socket)
{
    return g_hash_table_lookup(self->connections, GSIZE_TO_POINTER(socket));
}

static void release(const Peers *self, Connection *connection)
{
    g_autoptr(KernelEvent) held = connection ? g_steal_pointer(&connection->held) : NULL;
    if (!held)
        return;
    KernelEvent named = *held;
    named.host = connection->host ?: held->host;
    named.via = connection->via ?: held->via;
    self->release(self->data, &named, &connection->join);
}

void peers_release(Peers *self, Micros time)
{
    while (self->waiting.length) {
        Connection *connection =
            connection_of(self, GPOINTER_TO_SIZE(g_queue_peek_head(&self->waiting)));
        if (connection && connection->held && connection->held->time >= time)
            return;
        release(self, connection);
        g_queue_pop_head(&self->waiting);
    }
}

static gboolean is_datagram(void *socket, void *connection, void *data)
{
    return !((Connection *)connection)->stream;
}

static void make_room(Peers *self)
{
    g_hash_table_foreach_remove(self->connections, is_datagram, NULL);
    if (g_hash_table_size(self->connections) < ENTRIES_MAX / 2)
        return;
    peers_release(self, G_MAXINT64);
    g_hash_table_remove_all(self->connections);
    self->overflowed = true;
}

bool peers_overflowed(const Peers *self)
{
    return self->overflowed;
}

static Connection *follow(Peers *self, guint64 socket)
{
    release(self, connection_of(self, socket));
    if (g_hash_table_size(self->connections) >= ENTRIES_MAX)
        make_room(self);
    Connection *connection = g_new0(Connection, 1);
    g_hash_table_insert(self->connections, GSIZE_TO_POINTER(socket), connection);
    return connection;
}

static char *pair_of(const char *name, const char *address)
{
    return g_strconcat(name, " ", address, NULL);
}

static void learn_answer(Peers *self, const KernelEvent *event)
{
    if (g_hash_table_size(self->pairs) >= ENTRIES_MAX)
        g_hash_table_remove_all(self->pairs);
    if (list_has(self->context->resolvers, event->other))
        g_hash_table_add(self->pairs, pair_of(event->host, event->address));
    if (g_hash_table_size(self->answers) >= ENTRIES_MAX) {
        g_hash_table_remove_all(self->answers);
        self->overflowed = true;
    }
    DnsAnswer *answer = g_new(DnsAnswer, 1);
    *answer = (DnsAnswer){list_has(self->context->resolvers, event->other), g_strdup(event->host)};
    g_hash_table_insert(self->answers, g_strdup(event->address), answer);
}

static void learn(Peers *self, const KernelEvent *event)
{
    int via = name_index(vias, event->via);
    if (via < 0) {
        learn_answer(self, event);
        return;
    }
    Connection *connection = connection_of(self, event->socket) ?: follow(self, event->socket);
    /*
     * In a tunnel, the name that the proxy was given outranks any later SNI or Host header, because
     * that is where the data goes.
     */
    if (!streq(connection->via, VIA_PROXY) || streq(event->via, VIA_PROXY)) {
        set_text(&connection->host, event->host);
        connection->via = vias[via];
    }
    connection->sends_tls_hello_next = streq(event->via, VIA_SNI);
    release(self, connection);
}

static bool is_known_proxy(const Peers *self, const KernelEvent *event, const char *name)
{
    g_autofree char *by_address = g_strdup_printf("%s:%u", event->address, event->port);
    g_autofree char *by_name = g_strdup_printf("%s:%u", name ?: "", event->port);
    return list_has(self->context->proxies, by_address) ||
           list_has(self->context->proxies, by_name);
}

static bool was_told_the_address(const Process *process, const char *address)
{
    for (char **word = process->image->argv; *word; word++)
        if (strstr(*word, address))
            return true;
    return false;
}

/* Many names may share an address, of which `answers` has only the latest. */
static bool has_answered(const Peers *self, const char *name, const char *address)
{
    g_autofree char *pair = pair_of(name, address);
    return g_hash_table_contains(self->pairs, pair);
}

/*
 * Sets the event's `host` and `via`. Returns whether the name can be believed: a name that only the
 * process itself claims must agree with what a real resolver answered.
 */
static bool name_peer(Peers *self, const Process *process, KernelEvent *event,
                      Connection *connection)
{
    const DnsAnswer *answer = g_hash_table_lookup(self->answers, event->address);
    const char *listed = g_hash_table_lookup(self->context->hosts, event->address);
    const char *resolved = answer ? answer->name : listed;
    bool proxy = is_known_proxy(self, event, resolved);
    release(self, connection);
    if (connection && connection->host) {
        event->host = connection->host;
        event->via = connection->via;
        if (streq(event->via, VIA_PROXY))
            return proxy;
        if (streq(event->via, VIA_QUERY))
            return list_has(self->context->resolvers, event->address) ||
                   host_is_loopback(event->address);
        if (streq(event->host, resolved) || has_answered(self, event->host, event->address))
            return !answer || answer->credible;
        return !resolved && process->asked_resolver &&
               !was_told_the_address(process, event->address);
    }

    if (proxy) {
        event->host = "unknown";
        event->via = VIA_PROXY;
        return false;
    }
    event->host = resolved;
    event->via = listed ? VIA_HOSTS : NULL;
    if (!answer)
        return true;
    event->via = VIA_DNS;
    return answer->credible;
}

PeerFacts peers_apply(Peers *self, const Process *process, KernelEvent *event)
{
    /* A query that is held comes with its name. */
    if (event->kind == KERNEL_NAME || (event->kind == KERNEL_HOLD && streq(event->via, VIA_QUERY)))
        learn(self, event);
    if (event->kind == KERNEL_NAME)
        return (PeerFacts){0};

    Connection *connection =
        event->kind == KERNEL_CONNECT ? NULL : connection_of(self, event->socket);
    PeerFacts facts = {name_peer(self, process, event, connection)};
    if (!connection)
        return facts;

    facts.is_incoming = connection->accepted;
    facts.is_refused = connection->refused;
    facts.is_tls_hello = connection->sends_tls_hello_next && event->kind == KERNEL_SEND;
    connection->sends_tls_hello_next &= !facts.is_tls_hello;
    return facts;
}

void peers_note_refusal(Peers *self, guint64 socket)
{
    (connection_of(self, socket) ?: follow(self, socket))->refused = true;
}

bool peers_follow_socket(const Peers *self, guint64 socket)
{
    return connection_of(self, socket) != NULL;
}

bool peers_open(Peers *self, const KernelEvent *event, const Join *join)
{
    /*
     * In a contained session the refusal may come before the connect event, so it must be carried
     * over.
     */
    const Connection *earlier = connection_of(self, event->socket);
    bool refused = earlier && earlier->refused && !earlier->join.session;
    Connection *connection = follow(self, event->socket);
    connection->refused = refused;
    connection->accepted = event->kind == KERNEL_ACCEPT;
    connection->join = *join;
    connection->stream = event->protocol == IPPROTO_TCP;
    if (event->kind != KERNEL_CONNECT || event->protocol != IPPROTO_TCP)
        return false;
    connection->held = kernel_event_copy(event);
    g_queue_push_tail(&self->waiting, GSIZE_TO_POINTER(event->socket));
    return true;
}

bool peers_close(Peers *self, KernelEvent *event)
{
    Connection *connection = connection_of(self, event->socket);
    release(self, connection);
    if (!connection || !connection->join.session)
        return false;
    event->host = connection->host;
    event->via = connection->via;
    self->release(self->data, event, &connection->join);
    g_hash_table_remove(self->connections, GSIZE_TO_POINTER(event->socket));
    return true;
}

static void archive_answer(Archive *archive, void **address, void **value)
{
    archive_text(archive, (char **)address);
    if (archive->loading)
        *value = g_new0(DnsAnswer, 1);

    DnsAnswer *answer = *value;
    ARCHIVE(archive, answer->credible);
    archive_text(archive, &answer->name);
}

static void archive_connection(Archive *archive, void **socket, void **value)
{
    archive_number_key(archive, socket);
    if (archive->loading)
        *value = g_new0(Connection, 1);

    Connection *connection = *value;
    join_archive(archive, &connection->join);
    archive_text(archive, &connection->host);
    int via = archive_index(archive, name_index(vias, connection->via), G_N_ELEMENTS(vias) - 1);
    connection->via = via < 0 ? NULL : vias[via];
    ARCHIVE(archive, connection->stream);
    ARCHIVE(archive, connection->accepted);
    ARCHIVE(archive, connection->refused);
    ARCHIVE(archive, connection->sends_tls_hello_next);
}

void peers_archive(Peers *self, Archive *archive)
{
    archive_table(archive, self->answers, archive_answer);
    archive_table(archive, self->connections, archive_connection);
    archive_table(archive, self->pairs, archive_text_key);
    ARCHIVE(archive, self->overflowed);
}
