#include "userspace/fleet/jetstream.h"

#include <errno.h>
#include <nats/nats.h>

#include "userspace/model/http.h"
#include "userspace/probe/file_broker.h"
#include "userspace/report/terminal.h"

#define PATIENCE_MILLISECONDS 3000
#define DAY_NANOSECONDS (86400 * SECOND * 1000)
#define KEPT_DAYS 30
#define REPLICAS 3
#define MEBIBYTE ((gint64)1 << 20)
#define UNLIMITED (-1)

typedef struct {
    const char *name, *subjects;
    gint64 messages_per_subject;
    gint64 bytes; /* asked for first, where the account requires a limit */
} StreamPlan;

static const StreamPlan plans[] = {
    {HOSTS_STREAM, HOSTS_SUBJECT ">", 1, 4 * MEBIBYTE},
    {RECORDS_STREAM, RECORDS_SUBJECT ">", UNLIMITED, 256 * MEBIBYTE},
    {TERMS_STREAM, TERMS_SUBJECT ">", UNLIMITED, 256 * MEBIBYTE},
};

struct Jetstream {
    natsConnection *connection;
    jsCtx *context;
    int servers_named;
    guint64 last_place; /* in its stream, of the last message that was taken */
};

static bool check(natsStatus status, const char *what, GError **error)
{
    if (status == NATS_OK)
        return true;
    /*
     * The library's last error has details after a place in its source. They are shown only for
     * these two statuses, because the details of others may quote a password.
     */
    natsStatus last = NATS_OK;
    const char *detail = strstr(nats_GetLastError(&last) ?: "", "): ");
    bool telling = detail && last == status && (status == NATS_SSL_ERROR || status == NATS_ERR);
    return fail(error, "can't %s NATS: %s", what,
                telling ? detail + 3 : natsStatus_GetText(status));
}

/* Without a handler, the library prints errors. check_permission() reads them when they matter. */
static void ignore_error(natsConnection *connection, natsSubscription *subscription,
                         natsStatus status, void *data)
{
}

/* The server reports a missing permission out of band, and lets the request itself time out. */
static bool check_permission(const Jetstream *self, natsStatus status, GError **error)
{
    const char *said = NULL;
    if (status != NATS_TIMEOUT ||
        natsConnection_GetLastError(self->connection, &said) != NATS_NOT_PERMITTED)
        return true;
    return fail(error, "NATS refuses these credentials something: %s", said);
}

#define FILES_OF(access)                                                                           \
    {                                                                                              \
        (access)->ca, (access)->certificate, (access)->key, (access)->credentials                  \
    }

static bool check_files_exist(const NatsAccess *access, GError **error)
{
    const char *files[] = FILES_OF(access);
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        if (file_broker_finds_missing(files[i]))
            return fail(error, "can't connect to NATS: error opening file '%s': %s", files[i],
                        g_strerror(ENOENT));
    return true;
}

void nats_access_prepare(const NatsAccess *access)
{
    const char *files[] = FILES_OF(access);
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        file_broker_allow((FileGrant){files[i], FILE_READ});
    http_allow_authorities_file();
}

static natsStatus configure_tls(natsOptions *options, const NatsAccess *access)
{
    const char *authorities = file_broker_readable_name(access->ca ?: http_authorities_file());
    natsStatus status = natsOptions_SetSecure(options, true)
                            ?: natsOptions_LoadCATrustedCertificates(options, authorities);
    if (status != NATS_OK || !access->certificate)
        return status;

    const char *certificate = file_broker_readable_name(access->certificate);
    return natsOptions_LoadCertificatesChain(options, certificate,
                                             file_broker_readable_name(access->key) ?: certificate);
}

static natsStatus configure(natsOptions *options, char **urls, const NatsAccess *access)
{
    natsStatus status =
        natsOptions_SetServers(options, (const char **)urls, (int)g_strv_length(urls));
    status = status ?: natsOptions_SetErrorHandler(options, ignore_error, NULL);
    status = status ?: natsOptions_SetAllowReconnect(options, false);
    if (access->ca || access->certificate || g_str_has_prefix(urls[0] ?: "", "tls://"))
        status = status ?: configure_tls(options, access);
    if (status != NATS_OK || !access->credentials)
        return status;
    return natsOptions_SetUserCredentialsFromFiles(
        options, file_broker_readable_name(access->credentials), NULL);
}

/*
 * If the account requires a size limit, ask for less and less until it fits the room that is left.
 */
static natsStatus add_stream(const Jetstream *self, const StreamPlan *plan, int replicas,
                             jsErrCode *code)
{
    const char *subjects = plan->subjects;
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = plan->name;
    config.Subjects = &subjects;
    config.SubjectsLen = 1;
    config.MaxAge = KEPT_DAYS * DAY_NANOSECONDS;
    config.Duplicates = DAY_NANOSECONDS / 24;
    config.MaxMsgsPerSubject = plan->messages_per_subject;
    config.Replicas = replicas;

    natsStatus status = js_AddStream(NULL, self->context, &config, NULL, code);
    if (*code != JSStreamMaxBytesRequiredErr)
        return status;
    for (config.MaxBytes = plan->bytes; status == NATS_ERR && config.MaxBytes >= MEBIBYTE / 4;
         config.MaxBytes /= 2)
        status = js_AddStream(NULL, self->context, &config, NULL, code);
    return status;
}

static PublishResult result_of_making(const Jetstream *self, natsStatus status, GError **error)
{
    if (!check_permission(self, status, error)) {
        g_prefix_error(error, "a stream is missing, so run `sidelight report --nats` once with "
                              "credentials that may make it; ");
        return PUBLISH_REFUSED;
    }
    if (check(status, "find or make the streams in", error))
        return PUBLISH_TAKEN;
    return status == NATS_ERR ? PUBLISH_REFUSED : PUBLISH_FAILED;
}

/*
 * Creates a stream with as many replicas as the cluster can place, up to three. That number is
 * fixed afterwards, so if a server that the user named is down, this fails and is tried again.
 */
static PublishResult make_stream(const Jetstream *self, const StreamPlan *plan, GError **error)
{
    natsStatus status = NATS_ERR;
    for (int replicas = REPLICAS; replicas > 0 && status == NATS_ERR; replicas--) {
        jsErrCode code = 0;
        status = add_stream(self, plan, replicas, &code);
        bool lacks_servers = code == JSClusterNoPeersErr || code == JSInsufficientResourcesErr;
        if (lacks_servers && replicas > 1 && replicas <= self->servers_named) {
            fail(error, "NATS can't place %d copies of %s; are all the servers that you named up?",
                 replicas, plan->name);
            return PUBLISH_FAILED;
        }
    }
    return result_of_making(self, status, error);
}

static PublishResult ensure_stream(const Jetstream *self, const StreamPlan *plan, GError **error)
{
    jsStreamInfo *info = NULL;
    natsStatus status = js_GetStreamInfo(&info, self->context, plan->name, NULL, NULL);
    jsStreamInfo_Destroy(info);
    if (status == NATS_NOT_FOUND)
        return make_stream(self, plan, error);
    return result_of_making(self, status, error);
}

static PublishResult ensure_streams(const Jetstream *self, GError **error)
{
    PublishResult result = PUBLISH_TAKEN;
    for (gsize i = 0; result == PUBLISH_TAKEN && i < G_N_ELEMENTS(plans); i++)
        result = ensure_stream(self, &plans[i], error);
    return result;
}

Jetstream *jetstream_connect(const char *urls, const NatsAccess *access, GError **error)
{
    if (!check_files_exist(access, error))
        return NULL;

    g_autoptr(Jetstream) self = g_new0(Jetstream, 1);
    g_auto(GStrv) each = g_strsplit(urls, ",", -1);
    self->servers_named = (int)g_strv_length(each);
    natsOptions *options = NULL;
    jsOptions patience;
    jsOptions_Init(&patience);
    patience.Wait = PATIENCE_MILLISECONDS;
    natsStatus status = natsOptions_Create(&options);
    status = status ?: configure(options, each, access);
    status = status ?: natsConnection_Connect(&self->connection, options);
    status = status ?: natsConnection_JetStream(&self->context, self->connection, &patience);
    natsOptions_Destroy(options);
    return check(status, "connect to", error) ? g_steal_pointer(&self) : NULL;
}

void jetstream_close(Jetstream *self)
{
    jsCtx_Destroy(self->context);
    natsConnection_Destroy(self->connection);
    g_free(self);
}

static natsStatus publish_once(Jetstream *self, const char *subject, const char *text,
                               jsPubOptions *options, jsErrCode *code)
{
    jsPubAck *receipt = NULL;
    natsStatus status =
        js_Publish(&receipt, self->context, subject, text, (int)strlen(text), options, code);
    if (receipt)
        self->last_place = receipt->Sequence;
    jsPubAck_Destroy(receipt);
    return status;
}

guint64 jetstream_last_place(const Jetstream *self)
{
    return self->last_place;
}

PublishResult jetstream_publish(Jetstream *self, const char *subject, const char *id, Json *message,
                                GError **error)
{
    g_autofree char *text = json_visible(message);
    jsPubOptions options;
    jsPubOptions_Init(&options);
    options.MsgId = id;
    jsErrCode code = 0;
    natsStatus status = publish_once(self, subject, text, &options, &code);
    if (status == NATS_NO_RESPONDERS) {
        /* Publish even if a stream could not be created, since this subject may go to another. */
        g_autoptr(GError) failure = NULL;
        PublishResult made = ensure_streams(self, &failure);
        status = publish_once(self, subject, text, &options, &code);
        if (status != NATS_OK && made != PUBLISH_TAKEN) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return made;
        }
    }

    if (!check_permission(self, status, error))
        return PUBLISH_REFUSED;
    if (check(status, "publish to", error))
        return PUBLISH_TAKEN;
    bool is_answer = status == NATS_ERR && code != 0 && code != JSClusterNotAvailErr;
    return is_answer || status == NATS_MAX_PAYLOAD ? PUBLISH_REFUSED : PUBLISH_FAILED;
}

static natsStatus has_messages(natsSubscription *subscription, bool *has_some)
{
    jsConsumerInfo *info = NULL;
    natsStatus status = natsSubscription_GetConsumerInfo(&info, subscription, NULL, NULL);
    *has_some = info && info->NumPending + info->Delivered.Consumer > 0;
    jsConsumerInfo_Destroy(info);
    return status;
}

bool jetstream_is_refused(const Jetstream *self)
{
    return !check_permission(self, NATS_TIMEOUT, NULL);
}

bool jetstream_read(Jetstream *self, const char *stream, const char *subject, ObjectFunc *visit,
                    void *data, GError **error)
{
    jsStreamInfo *info = NULL;
    natsSubscription *subscription = NULL;
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = stream;
    options.Ordered = true;
    natsStatus status = js_GetStreamInfo(&info, self->context, stream, NULL, NULL);

    /* Hosts may have no right to make the streams, so the first reader does. */
    if (status == NATS_NOT_FOUND)
        return ensure_streams(self, error) == PUBLISH_TAKEN;
    bool more = status == NATS_OK && info->State.Msgs > 0;
    if (more)
        status = js_SubscribeSync(&subscription, self->context,
                                  subject ?: info->Config->Subjects[0], NULL, &options, NULL);
    if (more && subject)
        status = status ?: has_messages(subscription, &more);

    while (more && status == NATS_OK) {
        natsMsg *message = NULL;
        jsMsgMetaData *place = NULL;
        status = natsSubscription_NextMsg(&message, subscription, PATIENCE_MILLISECONDS)
                     ?: natsMsg_GetMetaData(&place, message);
        g_autoptr(Json) parsed =
            place ? object_parse(natsMsg_GetData(message), natsMsg_GetDataLength(message), NULL)
                  : NULL;
        more = place && place->NumPending > 0 && place->Sequence.Stream < info->State.LastSeq;
        if (parsed)
            more &= visit(parsed, data);
        jsMsgMetaData_Destroy(place);
        natsMsg_Destroy(message);
    }
    natsSubscription_Destroy(subscription);
    jsStreamInfo_Destroy(info);
    return check_permission(self, status, error) &&
           check(status, "read the fleet's streams from", error);
}
