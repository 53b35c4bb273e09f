/* A connection to NATS JetStream, and the two streams that a fleet shares. */
#pragma once

#include "userspace/export/export.h"

/* Findings and the summaries of sessions. */
#define RECORDS_STREAM "SIDELIGHT"
#define RECORDS_SUBJECT "sidelight.record."
/* The latest heartbeat of each host. */
#define HOSTS_STREAM "SIDELIGHT_HOSTS"
#define HOSTS_SUBJECT "sidelight.host."

typedef struct Jetstream Jetstream;

/* `urls` are parted by commas. With `makes`, streams that are missing are made. */
Jetstream *jetstream_connect(const char *urls, const NatsAccess *access, bool makes,
                             GError **error);
void jetstream_close(Jetstream *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jetstream, jetstream_close)

/* Returns once the cluster has it. A repeat of `id`, which may be NULL, is dropped there. */
bool jetstream_publish(Jetstream *self, const char *subject, const char *id, Json *message,
                       GError **error);

/* Every message of a stream, oldest first. */
Json *jetstream_read(Jetstream *self, const char *stream, GError **error);
