#include "userspace/sensor/decoder.h"

#include <arpa/inet.h>

#include "correlator/text/paths.h"

#define HELD_MAX 65536

struct Decoder {
    SensorFunc *deliver;
    void *data;
    GHashTable *argvs; /* pid → GString: the pieces so far */
    GHashTable *held;  /* fold → KernelEvent */
    GString *names[2];
    guint64 lost[TREES_MAX];
};

static void string_free(void *string)
{
    g_string_free(string, TRUE);
}

Decoder *decoder_new(SensorFunc *deliver, void *data)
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
    g_hash_table_unref(self->argvs);
    g_hash_table_unref(self->held);
    string_free(self->names[0]);
    string_free(self->names[1]);
    g_free(self);
}

guint64 decoder_lost(const Decoder *self, guint tree)
{
    return self->lost[tree];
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
        g_string_append_len(path, start, end - start);
        end = start - 1;
    }
    if (name.typed || path->len == 0) {
        g_string_append_len(g_string_append_c(path, '/'), typed, name.typed);
        path_tidy(path->str);
    }
    if (!g_utf8_validate(path->str, -1, NULL)) {
        g_autofree char *valid = g_utf8_make_valid(path->str, -1);
        g_string_assign(path, valid);
    }
    return path->str;
}

static void decode_names(Decoder *self, const struct record *record, KernelEvent *event)
{
    const char *text = (const char *)(record + 1);
    const char **places[] = {&event->path, &event->other};
    for (int i = 0; i < 2; i++) {
        struct record_name name = record->names[i];
        if (name.walked || name.typed ||
            (i == 0 && record->kind <= RECORD_UNLINK && record->kind >= RECORD_OPEN))
            *places[i] = decode_name(self->names[i], text, name, event->cut);
        text += name.walked + name.typed;
    }
}

static void take_argv(Decoder *self, const struct record *record, gsize size)
{
    GString *argv = g_hash_table_lookup(self->argvs, GUINT_TO_POINTER(record->pid));
    if (record->bytes == 0)
        g_hash_table_insert(self->argvs, GUINT_TO_POINTER(record->pid), argv = g_string_new(NULL));
    if (argv && argv->len == record->bytes)
        g_string_append_len(argv, (const char *)(record + 1), (gssize)(size - sizeof *record));
}

static char **finish_argv(Decoder *self, const struct record *record, KernelEvent *event)
{
    const GString *bytes = g_hash_table_lookup(self->argvs, GUINT_TO_POINTER(record->pid));
    GPtrArray *words = g_ptr_array_new();
    for (gsize at = 0; bytes && at < bytes->len; at += strlen(bytes->str + at) + 1)
        g_ptr_array_add(words, g_utf8_make_valid(bytes->str + at, -1));
    g_ptr_array_add(words, NULL);
    event->cut |= (bytes ? bytes->len : 0) != record->number;
    g_hash_table_remove(self->argvs, GUINT_TO_POINTER(record->pid));
    return (char **)g_ptr_array_free(words, FALSE);
}

static void take_repeats(Decoder *self, const struct record *record)
{
    KernelEvent *event = g_hash_table_lookup(self->held, GSIZE_TO_POINTER(record->fold));
    if (!event) {
        self->lost[record->tree % TREES_MAX] += record->count;
        return;
    }
    event->count = record->count;
    event->bytes = record->bytes;
    self->deliver(self->data, record->tree, event);
    g_hash_table_remove(self->held, GSIZE_TO_POINTER(record->fold));
}

static void decode_remote(const struct record *record, KernelEvent *event, char *address)
{
    const struct in6_addr *v6 = (const struct in6_addr *)record->remote.address;
    bool mapped = record->remote.family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(v6);
    event->address =
        inet_ntop(mapped ? AF_INET : record->remote.family,
                  record->remote.address + (mapped ? 12 : 0), address, INET6_ADDRSTRLEN);
    event->port = record->remote.port;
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

static KernelKind kind_of(const struct record *record)
{
    static const KernelKind kinds[] = {
        [RECORD_FORK] = KERNEL_FORK,       [RECORD_EXEC] = KERNEL_EXEC,
        [RECORD_EXIT] = KERNEL_EXIT,       [RECORD_OPEN] = KERNEL_OPEN,
        [RECORD_RENAME] = KERNEL_RENAME,   [RECORD_UNLINK] = KERNEL_UNLINK,
        [RECORD_READ] = KERNEL_READ,       [RECORD_WRITE] = KERNEL_WRITE,
        [RECORD_CONNECT] = KERNEL_CONNECT, [RECORD_SEND] = KERNEL_SEND,
    };
    return kinds[record->kind];
}

void decoder_take(Decoder *self, const struct record *record, gsize size)
{
    if (record->kind == RECORD_ARGV) {
        take_argv(self, record, size);
        return;
    }
    if (record->kind == RECORD_REPEATS) {
        take_repeats(self, record);
        return;
    }
    KernelEvent event = {
        .time = (Micros)(record->time / 1000),
        .pid = record->pid,
        .kind = kind_of(record),
        .outcome = record->outcome,
        .cut = record->flags & RECORD_CUT,
        .unverified = record->flags & RECORD_UNVERIFIED,
        .reads = record->flags & RECORD_READS,
        .writes = record->flags & RECORD_WRITES,
        .plain = record->flags & RECORD_PLAIN,
        .folded = record->flags & RECORD_FOLDING,
        .number = record->number,
        .count = 1,
        .bytes = record->bytes,
    };
    char address[INET6_ADDRSTRLEN];
    decode_names(self, record, &event);
    if (event.kind == KERNEL_FORK)
        event.started = (Micros)(record->started / 1000);
    else if (event.kind == KERNEL_CONNECT || event.kind == KERNEL_SEND)
        decode_remote(record, &event, address);
    else
        decode_file(record, &event);
    if (event.kind == KERNEL_EXEC) {
        event.path = event.path ?: "";
        event.argv = finish_argv(self, record, &event);
    }

    if (!event.folded)
        self->deliver(self->data, record->tree, &event);
    else if (g_hash_table_size(self->held) < HELD_MAX)
        g_hash_table_insert(self->held, GSIZE_TO_POINTER(record->fold), kernel_event_copy(&event));
    g_strfreev(event.argv);
}
