#include "userspace/export/jetstream.h"

#include <nats/nats.h>

#include "userspace/model/http.h"
#include "userspace/report/terminal.h"

#define PATIENCE_MILLISECONDS 3000
#define DAY_NANOSECONDS (86400 * SECOND * 1000)
#define KEPT_DAYS 30

struct Jetstream {
    natsConnection *connection;
    jsCtx *context;
};

static bool check(natsStatus status, const char *what, GError **error)
{
    if (status == NATS_OK)
        return true;
    /* The library's own words, which follow a place in its source. Others may quote a password. */
    natsStatus last = NATS_OK;
    const char *detail = strstr(nats_GetLastError(&last) ?: "", "): ");
    bool telling = detail && last == status && (status == NATS_SSL_ERROR || status == NATS_ERR);
    return fail(error, "can't %s NATS: %s", what,
                telling ? detail + 3 : natsStatus_GetText(status));
}

static natsStatus configure(natsOptions *options, char **urls, const NatsAccess *access)
{
    bool secure = access->ca || access->certificate || g_str_has_prefix(urls[0] ?: "", "tls://");
    return natsOptions_SetServers(options, (const char **)urls, (int)g_strv_length(urls))
        ?: natsOptions_SetAllowReconnect(options, false)
        ?: natsOptions_SetSecure(options, secure)
        ?: (secure ? natsOptions_LoadCATrustedCertificates(options, access->ca ?: http_authorities_file()) : NATS_OK)
        ?: (access->certificate ? natsOptions_LoadCertificatesChain(options, access->certificate, access->key ?: access->certificate) : NATS_OK)
        ?: (access->credentials ? natsOptions_SetUserCredentialsFromFiles(options, access->credentials, NULL) : NATS_OK);
}

/* Three copies, unless the server says that it is no cluster. */
static natsStatus ensure_stream(const Jetstream *self, const char *name, const char *subjects,
                                gint64 most_a_subject)
{
    jsStreamInfo *info = NULL;
    jsErrCode code = 0;
    natsStatus status = js_GetStreamInfo(&info, self->context, name, NULL, NULL);
    jsStreamInfo_Destroy(info);
    if (status != NATS_NOT_FOUND)
        return status;
    jsStreamConfig config;
    jsStreamConfig_Init(&config);
    config.Name = name;
    config.Subjects = &subjects;
    config.SubjectsLen = 1;
    config.MaxAge = KEPT_DAYS * DAY_NANOSECONDS;
    config.Duplicates = DAY_NANOSECONDS / 24;
    config.MaxMsgsPerSubject = most_a_subject;
    config.Replicas = 3;
    status = js_AddStream(NULL, self->context, &config, NULL, &code);
    config.Replicas = 1;
    return code == JSStreamReplicasNotSupportedErr
               ? js_AddStream(NULL, self->context, &config, NULL, NULL)
               : status;
}

Jetstream *jetstream_connect(const char *urls, const NatsAccess *access, bool makes, GError **error)
{
    g_autoptr(Jetstream) self = g_new0(Jetstream, 1);
    g_auto(GStrv) each = g_strsplit(urls, ",", -1);
    natsOptions *options = NULL;
    jsOptions patience;
    jsOptions_Init(&patience);
    patience.Wait = PATIENCE_MILLISECONDS;
    natsStatus status = natsOptions_Create(&options) ?: configure(options, each, access) ?: natsConnection_Connect(&self->connection, options)
                        ?: natsConnection_JetStream(&self->context, self->connection, &patience);
    natsOptions_Destroy(options);
    if (!check(status, "connect to", error) ||
        (makes && !check(ensure_stream(self, RECORDS_STREAM, RECORDS_SUBJECT ">", -1)
                             ?: ensure_stream(self, HOSTS_STREAM, HOSTS_SUBJECT ">", 1),
                         "find or make the streams in", error)))
        return NULL;
    return g_steal_pointer(&self);
}

void jetstream_close(Jetstream *self)
{
    jsCtx_Destroy(self->context);
    natsConnection_Destroy(self->connection);
    g_free(self);
}

bool jetstream_publish(Jetstream *self, const char *subject, const char *id, Json *message,
                       GError **error)
{
    g_autofree char *text = json_visible(message);
    jsPubOptions options;
    jsPubOptions_Init(&options);
    options.MsgId = id;
    return check(js_Publish(NULL, self->context, subject, text, (int)strlen(text), &options, NULL),
                 "publish to", error);
}

Json *jetstream_read(Jetstream *self, const char *stream, GError **error)
{
    g_autoptr(Json) messages = json_object_new_array();
    jsStreamInfo *info = NULL;
    natsSubscription *subscription = NULL;
    jsSubOptions options;
    jsSubOptions_Init(&options);
    options.Stream = stream;
    options.Ordered = true;
    natsStatus status = js_GetStreamInfo(&info, self->context, stream, NULL, NULL);
    bool more = status == NATS_OK && info->State.Msgs > 0;
    if (more)
        status = js_SubscribeSync(&subscription, self->context, info->Config->Subjects[0], NULL,
                                  &options, NULL);
    while (more && status == NATS_OK) {
        natsMsg *message = NULL;
        jsMsgMetaData *place = NULL;
        status = natsSubscription_NextMsg(&message, subscription, PATIENCE_MILLISECONDS)
                     ?: natsMsg_GetMetaData(&place, message);
        Json *parsed =
            place ? object_parse(natsMsg_GetData(message), natsMsg_GetDataLength(message), NULL)
                  : NULL;
        if (parsed)
            json_push(messages, parsed);
        more = place && place->NumPending > 0 && place->Sequence.Stream < info->State.LastSeq;
        jsMsgMetaData_Destroy(place);
        natsMsg_Destroy(message);
    }
    natsSubscription_Destroy(subscription);
    jsStreamInfo_Destroy(info);
    return check(status, "read the fleet's streams from", error) ? g_steal_pointer(&messages)
                                                                 : NULL;
}
