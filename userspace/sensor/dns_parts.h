/*
 * Puts DNS messages together. Over TCP each follows its length, and a program may send or read it
 * in any pieces. A datagram too may be sent by several calls.
 */
#pragma once

#include "correlator/base/base.h"

typedef struct DnsParts DnsParts;

DnsParts *dns_parts_new(void);
void dns_parts_free(DnsParts *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(DnsParts, dns_parts_free)

/* What one call sent or received. */
typedef struct {
    guint64 socket;
    bool is_received;
    bool is_stream;
    const guint8 *bytes;
    gsize size;
    gsize whole_size; /* of which `bytes` is the start */
} DnsPart;

/* Returns false if the message can't be read, which may be because more of it is to come. */
typedef bool DnsMessageFunc(void *data, const guint8 *bytes, gsize size);

/* Passes on each message that this part completes. */
void dns_parts_add(DnsParts *self, const DnsPart *part, DnsMessageFunc *take, void *data);
