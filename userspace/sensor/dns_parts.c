#include "userspace/sensor/dns_parts.h"

#define LENGTH_BYTES 2
#define MESSAGE_BYTES_MAX 65535

/* Past this many unfinished messages all are dropped, which only leaves addresses without names. */
#define UNFINISHED_MAX 64

struct DnsParts {
    GHashTable *unfinished; /* a socket and a direction → GByteArray */
};

DnsParts *dns_parts_new(void)
{
    DnsParts *self = g_new(DnsParts, 1);
    self->unfinished = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_byte_array_unref);
    return self;
}

void dns_parts_free(DnsParts *self)
{
    g_hash_table_unref(self->unfinished);
    g_free(self);
}

/* Zeros stand for what was not sampled, so that the next message is found in its place. */
static void append(GByteArray *so_far, const DnsPart *part)
{
    gsize missing = MIN(part->whole_size - MIN(part->whole_size, part->size), MESSAGE_BYTES_MAX);
    g_byte_array_append(so_far, part->bytes, part->size);
    gsize end = so_far->len;
    g_byte_array_set_size(so_far, end + missing);
    if (missing > 0)
        memset(so_far->data + end, 0, missing);
}

static void take_from_stream(GByteArray *so_far, DnsMessageFunc *take, void *data)
{
    gsize at = 0;
    while (so_far->len - at >= LENGTH_BYTES) {
        gsize size = (gsize)so_far->data[at] << 8 | so_far->data[at + 1];
        if (so_far->len - at - LENGTH_BYTES < size)
            break;
        take(data, so_far->data + at + LENGTH_BYTES, size);
        at += LENGTH_BYTES + size;
    }
    g_byte_array_remove_range(so_far, 0, at);
}

/* The part is a whole datagram, or else it may be the end of one. */
static void take_datagram(GByteArray *so_far, const DnsPart *part, DnsMessageFunc *take, void *data)
{
    bool has_earlier_part = so_far->len > MAX(part->size, part->whole_size);
    if (take(data, part->bytes, part->size) ||
        (has_earlier_part && take(data, so_far->data, so_far->len)) ||
        so_far->len > MESSAGE_BYTES_MAX)
        g_byte_array_set_size(so_far, 0);
}

void dns_parts_add(DnsParts *self, const DnsPart *part, DnsMessageFunc *take, void *data)
{
    void *key = GSIZE_TO_POINTER(part->socket << 1 | part->is_received);
    g_autoptr(GByteArray) so_far = NULL;
    if (!g_hash_table_steal_extended(self->unfinished, key, NULL, (void **)&so_far))
        so_far = g_byte_array_new();

    append(so_far, part);
    if (part->is_stream)
        take_from_stream(so_far, take, data);
    else
        take_datagram(so_far, part, take, data);
    if (so_far->len == 0)
        return;

    if (g_hash_table_size(self->unfinished) == UNFINISHED_MAX)
        g_hash_table_remove_all(self->unfinished);
    g_hash_table_insert(self->unfinished, key, g_steal_pointer(&so_far));
}
