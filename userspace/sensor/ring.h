/*
 * The reading end of the BPF ring buffer. libbpf's own reader goes on for as long as records come,
 * which under a flood is for ever; this one stops where it is told to.
 */
#pragma once

#include "correlator/base/base.h"

typedef struct Ring Ring;
typedef void RecordFunc(void *data, const void *record, gsize size);

Ring *ring_map(int fd, gsize size, GError **error);
void ring_unmap(Ring *self);

/* Where the producers stand now. */
typedef unsigned long RingPosition;
RingPosition ring_end(const Ring *self);

/* False if it gave up on a record that its producer had begun but not finished. */
bool ring_drain(Ring *self, RingPosition end, RecordFunc *take, void *data);
