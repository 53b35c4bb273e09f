/* Turns the ring's records into events: paths put together, argv joined, repeats counted. */
#pragma once

#include "bpf/records.h"
#include "userspace/sensor/sensor.h"

typedef struct Decoder Decoder;

Decoder *decoder_new(SensorFunc *deliver, void *data);
void decoder_free(Decoder *self);

void decoder_take(Decoder *self, const struct record *record, gsize size);

/* Events of which only a count arrived. */
guint64 decoder_lost(const Decoder *self, guint tree);

/* The events whose counts are still to come, by their fingerprints. */
Json *decoder_save(const Decoder *self);
void decoder_restore(Decoder *self, Json *saved);

/* Counts an event as lost. */
void decoder_drop(Decoder *self, const struct record *record);
