/* Turns one tree's records into events: paths put together, argv joined, repeats counted. */
#pragma once

#include "bpf/records.h"
#include "correlator/events/kernel_event.h"

/* Times in `event` are by boot_clock(). Its argv may be changed. */
typedef void DecodedFunc(void *data, KernelEvent *event);

typedef struct Decoder Decoder;

Decoder *decoder_new(DecodedFunc *deliver, void *data);
void decoder_free(Decoder *self);

void decoder_take(Decoder *self, const struct record *record, gsize size);

/* How many repeats were counted since the last call whose own record was lost. */
guint64 decoder_take_lost(Decoder *self);

/* The events whose counts are still to come, by their fingerprints. They are not redacted. */
Json *decoder_save(const Decoder *self);
void decoder_restore(Decoder *self, Json *saved);
