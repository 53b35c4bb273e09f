/*
 * The sensor's side of bpf/batch.h. It turns batches back into single records for all later code.
 */
#pragma once

#include "bpf/batch.h"
#include "userspace/sensor/ring.h"

/*
 * Takes all that is in the ring and in the batches, in order, with a RECORD_OPEN for each plain
 * read. False if a record was not ready in time.
 */
bool batches_drain(struct batch batches[BATCHES], Ring *ring, RecordFunc *take, void *data);
