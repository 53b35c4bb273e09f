/* A connection to NATS JetStream, and the streams that a fleet shares. */
#pragma once

#include "userspace/export/export.h"

/* Findings, the summaries of sessions, and triage. */
#define RECORDS_STREAM "SIDELIGHT"
#define RECORDS_SUBJECT "sidelight.record."
/* The latest heartbeat of each host. */
#define HOSTS_STREAM "SIDELIGHT_HOSTS"
#define HOSTS_SUBJECT "sidelight.host."
/* What `search` looks through. It is a stream apart, so that its bulk pushes out no finding. */
#define TERMS_STREAM "SIDELIGHT_TERMS"
#define TERMS_SUBJECT "sidelight.terms."

/* Lists the certificates and credentials for reading: see file_broker.h. */
void nats_access_prepare(const NatsAccess *access);

typedef struct Jetstream Jetstream;

/* `urls` are separated by commas. */
Jetstream *jetstream_connect(const char *urls, const NatsAccess *access, GError **error);
void jetstream_close(Jetstream *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Jetstream, jetstream_close)

typedef enum {
    PUBLISH_TAKEN,
    PUBLISH_REFUSED, /* the cluster works, but does not take this message */
    PUBLISH_FAILED,
} PublishResult;

/*
 * Returns once the cluster has it. A repeat of `id`, which may be NULL, is dropped there. If no
 * stream takes the subject, the streams are made; only that needs more than the right to publish.
 */
PublishResult jetstream_publish(Jetstream *self, const char *subject, const char *id, Json *message,
                                GError **error);

/* Calls `visit` for each message of a stream, oldest first. `subject` picks some, or is NULL. */
bool jetstream_read(Jetstream *self, const char *stream, const char *subject, ObjectFunc *visit,
                    void *data, GError **error);

/* Whether the server has said that the credentials lack a right. */
bool jetstream_is_refused(const Jetstream *self);

/* The number that its stream gave to the last message that was published. */
guint64 jetstream_last_place(const Jetstream *self);
