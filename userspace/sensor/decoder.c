#include "userspace/sensor/decoder.h"

#include <sys/mount.h>

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"
#include "correlator/process/peers.h"
#include "userspace/sensor/dns_parts.h"
#include "userspace/sensor/record_body.h"
#include "userspace/sensor/sniff.h"

#define HELD_MAX 65536
#define DNS_PORT 53

struct Decoder {
    DecodedFunc *deliver;
    void *data;
    GHashTable *blocks; /* pid and kind → GString: an argv or an environment so far */
    GHashTable *held;   /* fingerprint → KernelEvent */
    GString *names[2], *cwd;
    DnsParts *dns;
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
                      {g_string_new(NULL), g_string_new(NULL)},
                      g_string_new(NULL),
                      dns_parts_new()};
    return self;
}

void decoder_free(Decoder *self)
{
    g_hash_table_unref(self->blocks);
    g_hash_table_unref(self->held);
    string_free(self->names[0]);
    string_free(self->names[1]);
    string_free(self->cwd);
    dns_parts_free(self->dns);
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

/*
 * Whether events of this kind always have a path. For those, an empty path means the root folder.
 */
static bool always_has_path(KernelKind kind)
{
    static const bool has_path[KERNEL_KIND_COUNT] = {
        [KERNEL_OPEN] = true,      [KERNEL_RENAME] = true,  [KERNEL_UNLINK] = true,
        [KERNEL_LINK] = true,      [KERNEL_SYMLINK] = true, [KERNEL_TRUNCATE] = true,
        [KERNEL_CHMOD] = true,     [KERNEL_CGROUP] = true,  [KERNEL_RMDIR] = true,
        [KERNEL_PROTECTED] = true,
    };
    return has_path[kind];
}

static void decode_names(Decoder *self, const struct record *record, KernelEvent *event)
{
    const char *text = (const char *)(record + 1);
    const char **places[] = {&event->path, &event->other};
    /* A symlink's target or a mount's source is kept as typed, since it need not be a path. */
    bool literal = event->kind == KERNEL_SYMLINK ||
                   (event->kind == KERNEL_MOUNT && !(record->mount.flags & MS_BIND)) ||
                   (event->kind == KERNEL_CONNECT && !record->names[0].walked);
    bool has_path = always_has_path(event->kind);
    for (int i = 0; i < 2; i++) {
        struct record_name name = record->names[i];
        bool is_folder = i == 1 && event->kind == KERNEL_EXEC;
        if (is_folder)
            event->cwd =
                decode_name(self->cwd, text, (struct record_name){name.walked}, event->cut);
        if (is_folder && !name.typed)
            break;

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
    if (record->chunk.offset == 0)
        g_hash_table_insert(self->blocks, block_key(record, record->kind),
                            block = g_string_new(NULL));
    if (block && block->len == record->chunk.offset)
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
    event->cut |= size != record->exec.argv_bytes;
    event->path = event->path ?: "";
    self->deliver(self->data, event);
}

static void deliver_command(Decoder *self, const struct record *record, KernelEvent *event)
{
    gsize size;
    g_auto(GStrv) environment = finish_block(self, record, RECORD_ENVIRONMENT, &size);
    event->argv = environment;
    event->held = record->flags & RECORD_HELD;
    event->stopped = record->flags & RECORD_STOPPED;
    self->deliver(self->data, event);
}

static void take_repeats(Decoder *self, const struct record *record)
{
    KernelEvent *event = g_hash_table_lookup(self->held, GSIZE_TO_POINTER(record->fingerprint));
    if (!event) {
        self->lost += record->repeats.count;
        return;
    }
    event->count = record->repeats.count;
    event->bytes = record->repeats.sent;
    self->deliver(self->data, event);
    g_hash_table_remove(self->held, GSIZE_TO_POINTER(record->fingerprint));
}

typedef struct {
    Decoder *decoder;
    const struct record *record;
} Sample;

static void deliver_name(const Sample *sample, const SniffedName *sniffed)
{
    const struct record *record = sample->record;
    Decoder *self = sample->decoder;
    AddressText peer;
    KernelEvent event = {.time = (Micros)(record->time / 1000),
                         .pid = record->pid,
                         .kind = KERNEL_NAME,
                         .count = 1,
                         .host = sniffed->name,
                         .via = sniffed->via};
    record_remote_decode(&record->sample.remote, &event, &peer);

    /* An answer counts only if it was received, and a query only if it was sent. */
    if (!sniffed->via || streq(sniffed->via, VIA_DNS) != (record->kind == RECORD_SAMPLE_IN))
        return;
    if (record->kind == RECORD_SAMPLE_OUT)
        self->deliver(self->data, &event);
    for (guint i = 0; i < sniffed->address_count; i++) {
        event.other = peer.text;
        event.address = sniffed->addresses[i];
        event.port = event.protocol = event.socket = 0;
        self->deliver(self->data, &event);
    }
}

static bool take_dns_message(void *data, const guint8 *bytes, gsize size)
{
    const Sample *sample = data;
    SniffedName sniffed = sniff_dns(bytes, size);
    deliver_name(sample, &sniffed);
    return sniffed.via != NULL;
}

static void take_sample(Decoder *self, const struct record *record, gsize size)
{
    Sample sample = {self, record};
    const struct record_remote *remote = &record->sample.remote;
    DnsPart part = {.socket = remote->socket,
                    .is_received = record->kind == RECORD_SAMPLE_IN,
                    .is_stream = remote->protocol != IPPROTO_UDP,
                    .bytes = (const guint8 *)(record + 1),
                    .size = size - sizeof *record,
                    .whole_size = record->sample.whole_bytes};
    if (remote->port == DNS_PORT)
        dns_parts_add(self->dns, &part, take_dns_message, &sample);

    /*
     * Other protocols use the DNS port too, to get through firewalls, so look for their host names
     * as well.
     */
    if (part.is_stream && !part.is_received) {
        SniffedName sniffed = sniff_stream(part.bytes, part.size);
        deliver_name(&sample, &sniffed);
    }
}

/* A single name is looked up in a folder whose real path the kernel has given. */
static bool has_typed_folder(const struct record *record, gsize size)
{
    gsize at = sizeof *record;
    for (gsize i = 0; i < G_N_ELEMENTS(record->names); i++) {
        at += record->names[i].walked;
        gsize length = record->names[i].typed;
        if (at + length <= size && memchr((const char *)record + at, '/', length))
            return true;
        at += length;
    }
    return false;
}

static void take_event(Decoder *self, const struct record *record, gsize size)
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
        .target_run_unknown = record->flags & RECORD_TARGET_RUN_UNKNOWN,
        .deleted = record->flags & RECORD_DELETED,
        .may_pass_link = (record->flags & RECORD_JUDGED_AS_TYPED) && has_typed_folder(record, size),
        .is_step = record->flags & RECORD_STEP,
        .of_key = record->flags & RECORD_OF_KEY,
        .is_input = record->flags & RECORD_INPUT,
        .emptied = record->flags & RECORD_EMPTIED,
        .steps = record->steps,
        .count = 1,
    };
    AddressText address;
    decode_names(self, record, &event);
    record_body_decode(record, &event, &address);

    SniffedName query;
    if (event.kind == KERNEL_HOLD && size > sizeof *record) {
        query = sniff_dns((const guint8 *)(record + 1), size - sizeof *record);
        event.via = VIA_QUERY;
        event.host = streq(query.via, VIA_QUERY) ? query.name : "*";
    }

    if (event.kind == KERNEL_EXEC)
        deliver_exec(self, record, &event);
    else if (event.kind == KERNEL_COMMAND)
        deliver_command(self, record, &event);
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
        take_event(self, record, size);
}
