/* The sensor's side of bpf/batch.h. What comes after it never sees a batch. */
#pragma once

#include "bpf/batch.h"
#include "userspace/sensor/ring.h"

/*
 * Takes all that is in the ring and in the batches, in order, with a RECORD_OPEN for each plain
 * read. False if a record was not ready in time.
 */
bool batches_drain(struct batch batches[BATCHES], Ring *ring, RecordFunc *take, void *data);
