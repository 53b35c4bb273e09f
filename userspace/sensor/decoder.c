#include "userspace/sensor/decoder.h"

#include <arpa/inet.h>
#include <sys/mount.h>
#include <unistd.h>

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"
#include "correlator/host/names.h"
#include "userspace/sensor/sniff.h"

#define HELD_MAX 65536

struct Decoder {
    DecodedFunc *deliver;
    void *data;
    GHashTable *blocks; /* pid and kind → GString: an argv or an environment so far */
    GHashTable *held;   /* fingerprint → KernelEvent */
    GString *names[2];
    guint64 lost;
};

static void string_free(void *string)
{
    g_string_free(string, TRUE);
}

Decoder *decoder_new(DecodedFunc *deliver, void *data)
{
    Decoder *self = g_new(Decoder, 1);
    *self = (Decoder){deliver,
                      data,
                      g_hash_table_new_full(NULL, NULL, NULL, string_free),
                      g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)kernel_event_free),
                      {g_string_new(NULL), g_string_new(NULL)}};
    return self;
}

void decoder_free(Decoder *self)
{
    g_hash_table_unref(self->blocks);
    g_hash_table_unref(self->held);
    string_free(self->names[0]);
    string_free(self->names[1]);
    g_free(self);
}

guint64 decoder_take_lost(Decoder *self)
{
    guint64 lost = self->lost;
    self->lost = 0;
    return lost;
}

Json *decoder_save(const Decoder *self)
{
    Json *saved = json_object_new_object();
    GHashTableIter each;
    void *fingerprint;
    void *event;
    g_hash_table_iter_init(&each, self->held);
    while (g_hash_table_iter_next(&each, &fingerprint, &event)) {
        g_autofree char *name = g_strdup_printf("%zu", GPOINTER_TO_SIZE(fingerprint));
        g_autoptr(GString) line = g_string_new(NULL);
        kernel_event_write(event, NULL, NULL, false, line);
        json_put(saved, name, object_parse(line->str, line->len, NULL));
    }
    return saved;
}

void decoder_restore(Decoder *self, Json *saved)
{
    if (!saved)
        return;
    json_object_object_foreach (saved, name, line) {
        KernelEvent *event = kernel_event_read(line);
        if (event)
            g_hash_table_insert(self->held, GSIZE_TO_POINTER(g_ascii_strtoull(name, NULL, 10)),
                                event);
    }
}

static const char *made_valid(GString *text)
{
    if (!g_utf8_validate(text->str, -1, NULL)) {
        g_autofree char *valid = g_utf8_make_valid(text->str, -1);
        g_string_assign(text, valid);
    }
    return text->str;
}

static const char *decode_name(GString *path, const char *text, struct record_name name, bool cut)
{
    const char *typed = text + name.walked;
    bool absolute = name.typed && *typed == '/';
    g_string_assign(path, cut && name.walked >= PATH_BYTES_MAX / 4 && !absolute ? "…" : "");
    for (const char *end = typed - 1; end > text && !absolute;) {
        const char *slash = memrchr(text, '/', end - text);
        const char *start = slash ? slash + 1 : text;
        g_string_append_c(path, '/');
        append_bytes(path, start, end - start);
        end = start - 1;
    }
    if (name.typed || path->len == 0) {
        g_string_append_len(g_string_append_c(path, '/'), typed, name.typed);
        path_tidy(path->str);
    }
    return made_valid(path);
}

static void decode_names(Decoder *self, const struct record *record, KernelEvent *event)
{
    const char *text = (const char *)(record + 1);
    const char **places[] = {&event->path, &event->other};
    /* These are words that only might be paths. */
    bool literal = event->kind == KERNEL_SYMLINK ||
                   (event->kind == KERNEL_MOUNT && !(record->number & MS_BIND)) ||
                   (event->kind == KERNEL_CONNECT && !record->names[0].walked);
    bool has_path =
        (event->kind >= KERNEL_OPEN && event->kind <= KERNEL_CHMOD) || event->kind == KERNEL_CGROUP;
    for (int i = 0; i < 2; i++) {
        struct record_name name = record->names[i];
        if (i == 0 && literal && name.typed)
            *places[i] = made_valid(g_string_append_len(g_string_truncate(self->names[i], 0),
                                                        text + name.walked, name.typed));
        else if (!(i == 0 && literal) && (name.walked || name.typed || (i == 0 && has_path)))
            *places[i] = decode_name(self->names[i], text, name, event->cut);
        text += name.walked + name.typed;
    }
}

static void *block_key(const struct record *record, enum record_kind kind)
{
    return GSIZE_TO_POINTER((gsize)record->pid << 8 | kind);
}

static void take_chunk(Decoder *self, const struct record *record, gsize size)
{
    GString *block = g_hash_table_lookup(self->blocks, block_key(record, record->kind));
    if (record->bytes == 0)
        g_hash_table_insert(self->blocks, block_key(record, record->kind),
                            block = g_string_new(NULL));
    if (block && block->len == record->bytes)
        g_string_append_len(block, (const char *)(record + 1), (gssize)(size - sizeof *record));
}

static char **finish_block(Decoder *self, const struct record *record, enum record_kind kind,
                           gsize *size)
{
    const GString *block = g_hash_table_lookup(self->blocks, block_key(record, kind));
    *size = block ? block->len : 0;
    char **words = split_block(block ? block->str : NULL, *size);
    g_hash_table_remove(self->blocks, block_key(record, kind));
    return words;
}

/* Of an environment, only the name of one credential is kept. */
static void deliver_exec(Decoder *self, const struct record *record, KernelEvent *event)
{
    gsize size;
    g_auto(GStrv) environment = finish_block(self, record, RECORD_ENVIRONMENT, &size);
    g_auto(GStrv) argv = event->argv = finish_block(self, record, RECORD_ARGV, &size);
    const char *asked = argv[0] ? argv[1] : NULL;
    const char *value = asked ? g_environ_getenv(environment, asked) : NULL;
    g_autofree char *entry = value ? g_strconcat(asked, "=", value, NULL) : NULL;
    g_autofree char *credential =
        environment_credential(entry ? (char *[]){entry, NULL} : environment);
    event->credential = credential;
    event->cut |= size != record->fingerprint;
    event->path = event->path ?: "";
    self->deliver(self->data, event);
}

static void take_repeats(Decoder *self, const struct record *record)
{
    KernelEvent *event = g_hash_table_lookup(self->held, GSIZE_TO_POINTER(record->fingerprint));
    if (!event) {
        self->lost += record->count;
        return;
    }
    event->count = record->count;
    event->bytes = event->kind == KERNEL_SEND ? record->bytes : 0;
    self->deliver(self->data, event);
    g_hash_table_remove(self->held, GSIZE_TO_POINTER(record->fingerprint));
}

static void decode_remote(const struct record *record, KernelEvent *event, char *address)
{
    const struct in6_addr *v6 = (const struct in6_addr *)record->remote.address;
    bool mapped = record->remote.family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(v6);
    event->address =
        inet_ntop(mapped ? AF_INET : record->remote.family,
                  record->remote.address + (mapped ? 12 : 0), address, INET6_ADDRSTRLEN);
    event->port = record->remote.port;
    event->socket = record->remote.socket;
    event->protocol =
        record->remote.protocol == IPPROTO_MPTCP ? IPPROTO_TCP : record->remote.protocol;
}

static void decode_file(const struct record *record, KernelEvent *event)
{
    event->file =
        (FileId){record->file.id.inode, record->file.id.device, record->file.id.generation};
    event->changed = record->file.changed / 1000;
    event->owner = record->file.owner;
    event->mode = record->file.mode;
}

static void take_sample(Decoder *self, const struct record *record, gsize size)
{
    char peer[INET6_ADDRSTRLEN];
    KernelEvent event = {
        .time = (Micros)(record->time / 1000), .pid = record->pid, .kind = KERNEL_NAME, .count = 1};
    const guint8 *bytes = (const guint8 *)(record + 1);
    decode_remote(record, &event, peer);
    SniffedName sniffed =
        event.protocol == IPPROTO_UDP
            ? sniff_dns(bytes, size - sizeof *record, record->flags & RECORD_TAINTED)
            : sniff_stream(bytes, size - sizeof *record);
    /* An answer counts only if it was received, and a query only if it was sent. */
    if (!sniffed.via || streq(sniffed.via, VIA_DNS) != (record->kind == RECORD_SAMPLE_IN))
        return;
    event.host = sniffed.name;
    event.via = sniffed.via;
    if (record->kind == RECORD_SAMPLE_OUT)
        self->deliver(self->data, &event);
    for (guint i = 0; i < sniffed.address_count; i++) {
        event.other = peer;
        event.address = sniffed.addresses[i];
        event.port = event.protocol = event.socket = 0;
        self->deliver(self->data, &event);
    }
}

static void decode_details(const struct record *record, KernelEvent *event, char *address)
{
    if (event->kind == KERNEL_FORK) {
        event->started = (Micros)(record->started / 1000);
    } else if (event->kind == KERNEL_EXIT) {
        event->cpu = (Micros)(record->usage.cpu / 1000);
        event->peak = record->usage.peak_pages * sysconf(_SC_PAGESIZE);
        event->stored = record->usage.stored;
    } else if (event->kind == KERNEL_SIGNAL) {
        event->signal = event->bytes;
        event->bytes = 0;
    } else if (event->kind < KERNEL_CONNECT) {
        decode_file(record, event);
    } else if (event->kind <= KERNEL_STDIO && record->remote.family != AF_UNIX) {
        decode_remote(record, event, address);
        event->received = event->kind == KERNEL_CLOSE ? record->fingerprint : 0;
    }
}

static void take_event(Decoder *self, const struct record *record)
{
    KernelEvent event = {
        .time = (Micros)(record->time / 1000),
        .pid = record->pid,
        .kind = record->kind,
        .outcome = record->outcome,
        .cut = record->flags & RECORD_CUT,
        .unverified = record->flags & RECORD_UNVERIFIED,
        .reads = record->flags & RECORD_READS,
        .writes = record->flags & RECORD_WRITES,
        .plain = record->flags & RECORD_PLAIN,
        .tainted = record->flags & RECORD_TAINTED,
        .folded = record->flags & RECORD_REPEATED,
        .outside = record->flags & RECORD_OUTSIDE,
        .peer_watched = record->flags & RECORD_PEER_WATCHED,
        .pid_unplaced = record->flags & RECORD_PID_UNPLACED,
        .deleted = record->flags & RECORD_DELETED,
        .number = record->number,
        .count = 1,
        .bytes = record->bytes,
    };
    char address[INET6_ADDRSTRLEN];
    decode_names(self, record, &event);
    decode_details(record, &event, address);
    if (event.kind == KERNEL_EXEC)
        deliver_exec(self, record, &event);
    else if (!event.folded)
        self->deliver(self->data, &event);
    else if (g_hash_table_size(self->held) < HELD_MAX)
        g_hash_table_insert(self->held, GSIZE_TO_POINTER(record->fingerprint),
                            kernel_event_copy(&event));
}

void decoder_take(Decoder *self, const struct record *record, gsize size)
{
    if (record->kind == RECORD_ARGV || record->kind == RECORD_ENVIRONMENT)
        take_chunk(self, record, size);
    else if (record->kind == RECORD_REPEATS)
        take_repeats(self, record);
    else if (record->kind == RECORD_SAMPLE_OUT || record->kind == RECORD_SAMPLE_IN)
        take_sample(self, record, size);
    else
        take_event(self, record);
}
