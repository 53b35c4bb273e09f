/* Ships the journal to other systems. Each format is one file, and none deals with the cursor. */
#pragma once

#include "userspace/report/feed.h"
#include "userspace/store/records/finding.h"

typedef struct {
    char *ca, *credentials, *certificate, *key;
} NatsAccess;

typedef struct {
    Store *store;
    const char *destination;
    const char *host;
    gint64 identity;   /* the store's, as of the batch */
    bool with_text;    /* of prompts and tool calls */
    bool is_transient; /* the host is not meant to stay, as a CI runner is not */
    NatsAccess nats;
    Json *state;          /* the format's own; saved with the cursor once a batch has been sent */
    void *link;           /* the format's connection, which is not saved */
    bool is_fatal;        /* set with an error that trying again would not fix */
    bool receiver_is_new; /* set by a format that finds that what was sent is not there */
    gint64 wait;          /* seconds to wait before the next try, if the receiver said */
    gint64 refused; /* records that the receiver did not take, of which the user has been told */
} Export;

typedef struct {
    const char *name;
    const char *kinds; /* of the journal */
    /* Called before privilege is dropped, to list the files that the format uses. */
    void (*prepare)(const Export *export);
    /* `items` are the feed's, and may be none. After a failure the same ones come again. */
    bool (*send)(Export *export, const GPtrArray *items, GError **error);
    void (*finish)(Export *export); /* may be NULL */
    /* Called when the store can't be read, which may be because the daemon is down; or NULL. */
    void (*tell_of_outage)(Export *export);
} Format;

extern const Format format_ocsf, format_otlp, format_prometheus, format_nats;

/* `cursor` is a file, or NULL to send everything. */
bool export_run(Export *self, const Format *format, const char *cursor, bool follow,
                GError **error);

/*
 * An array of StoredFinding: the latest version of each finding among the items, in the form in
 * which it may leave the host.
 */
GPtrArray *export_findings(const Export *self, const GPtrArray *items, GError **error);

/* A copy of a finding with no text of a prompt or a call. */
Json *export_without_text(const StoredFinding *finding);
