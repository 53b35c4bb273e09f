/*
 * The reading end of the BPF ring buffer. libbpf's own reader goes on for as long as records come,
 * which under a flood is for ever; this one stops where the producer stood when it began.
 */
#pragma once

#include "correlator/base/base.h"

typedef struct Ring Ring;
typedef void RecordFunc(void *data, const void *record, gsize size);

Ring *ring_map(int fd, gsize size, GError **error);

/* False if it gave up on a record that its producer had begun but not finished. */
bool ring_drain(Ring *self, RecordFunc *take, void *data);
