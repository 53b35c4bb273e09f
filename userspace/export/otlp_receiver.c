#include "userspace/export/otlp_receiver.h"

#include <zlib.h>

#include "correlator/base/log.h"
#include "userspace/model/http.h"
#include "userspace/probe/file_broker.h"

#define PREFIX "OTEL_EXPORTER_OTLP_"
#define TIMEOUT (10 * SECOND)
#define GZIP_WINDOW_BITS (15 + 16)
#define GZIP_MEMORY_LEVEL 8

static const struct {
    const char *variable, *path;
    const char *resources, *scopes, *records; /* the lists of a request, from the outside in */
    const char *rejected;
} signals[] = {
    [SIGNAL_TRACES] = {"TRACES", "/v1/traces", "resourceSpans", "scopeSpans", "spans",
                       "rejectedSpans"},
    [SIGNAL_LOGS] = {"LOGS", "/v1/logs", "resourceLogs", "scopeLogs", "logRecords",
                     "rejectedLogRecords"},
};

/* An environment variable. An empty one counts as not set. */
static const char *variable(const char *name)
{
    const char *value = g_getenv(name);
    return value && *value ? value : NULL;
}

static const char *variable_of_signal(Signal signal, const char *name)
{
    g_autofree char *own = g_strconcat(PREFIX, signals[signal].variable, "_", name, NULL);
    return variable(own);
}

static const char *setting(Signal signal, const char *name)
{
    g_autofree char *shared = g_strconcat(PREFIX, name, NULL);
    return variable_of_signal(signal, name) ?: variable(shared);
}

void otlp_prepare(const Export *export)
{
    static const char *const files[] = {"CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"};
    http_prepare_for_command();
    for (Signal signal = 0; signal < SIGNAL_COUNT; signal++)
        for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
            file_broker_allow((FileGrant){setting(signal, files[i]), FILE_READ});
}

const char *otlp_endpoint_from_environment(void)
{
    const char *traces = variable_of_signal(SIGNAL_TRACES, "ENDPOINT");
    const char *logs = variable_of_signal(SIGNAL_LOGS, "ENDPOINT");
    return variable(PREFIX "ENDPOINT") ?: (traces ?: logs);
}

/* NULL if the signal has nowhere to go. An endpoint on the command line outranks the variables. */
static char *endpoint_of(const Export *export, Signal signal)
{
    g_autofree char *exporter = g_strconcat("OTEL_", signals[signal].variable, "_EXPORTER", NULL);
    if (streq(variable(exporter), "none"))
        return NULL;

    bool is_from_environment = streq(export->destination, otlp_endpoint_from_environment());
    if (is_from_environment && variable_of_signal(signal, "ENDPOINT"))
        return g_strdup(variable_of_signal(signal, "ENDPOINT"));
    if (is_from_environment && !variable(PREFIX "ENDPOINT"))
        return NULL;

    const char *endings[] = {signals[SIGNAL_TRACES].path, signals[SIGNAL_LOGS].path, NULL};
    return http_url_with_path(export->destination, signals[signal].path, endings);
}

/*
 * Parses "a=1,b=2", whose values are percent-encoded. A pair with a line break is left out, since
 * it could inject an HTTP header.
 */
static Json *read_pairs(const char *text)
{
    Json *pairs = json_object_new_object();
    g_auto(GStrv) items = g_strsplit(text ?: "", ",", -1);
    for (char **item = items; *item; item++) {
        g_auto(GStrv) halves = g_strsplit(*item, "=", 2);
        if (g_strv_length(halves) < 2 || strpbrk(*item, "\r\n"))
            continue;
        g_autofree char *value = g_uri_unescape_string(g_strstrip(halves[1]), "\r\n");
        if (value && *g_strstrip(halves[0]))
            json_put_text(pairs, halves[0], value);
    }
    return pairs;
}

void otlp_add_attribute(Json *to, const char *key, Json *value)
{
    Json *all = json_ensure_array(to, "attributes");
    Json *attribute = json_push(all, json_object_new_object());
    const char *type = json_object_is_type(value, json_type_string) ? "stringValue" : "doubleValue";
    json_put_text(attribute, "key", key);
    json_put(json_put(attribute, "value", json_object_new_object()),
             json_object_is_type(value, json_type_boolean) ? "boolValue" : type, value);
}

static Json *describe_resource(const Export *export)
{
    g_autoptr(Json) pairs = read_pairs(variable("OTEL_RESOURCE_ATTRIBUTES"));
    const char *service = variable("OTEL_SERVICE_NAME") ?: field_text(pairs, "service.name");
    json_put_text(pairs, "service.name", service ?: "sidelight");
    json_put_text(pairs, "host.name", field_text(pairs, "host.name") ?: export->host);

    Json *resource = json_object_new_object();
    json_object_object_foreach (pairs, key, value)
        otlp_add_attribute(resource, key, json_object_get(value));
    return resource;
}

static GString *body_of(const Export *export, Signal signal, Json *records)
{
    g_autoptr(Json) request = json_object_new_object();
    Json *outer = json_push(json_put(request, signals[signal].resources, json_object_new_array()),
                            json_object_new_object());
    json_put(outer, "resource", describe_resource(export));
    Json *inner = json_push(
        json_put(outer, signals[signal].scopes, json_object_new_array()),
        json_tokener_parse("{'scope':{'name':'sidelight','version':'" SIDELIGHT_VERSION "'}}"));
    json_put(inner, signals[signal].records, json_object_get(records));
    g_autofree char *text = json_visible(request);
    return g_string_new(text);
}

static void compress_body(GString *body)
{
    g_autofree char *plain = g_memdup2(body->str, body->len);
    z_stream stream = {.next_in = (Bytef *)plain, .avail_in = body->len};
    deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, GZIP_MEMORY_LEVEL,
                 Z_DEFAULT_STRATEGY);
    g_string_set_size(body, deflateBound(&stream, body->len));
    stream.next_out = (Bytef *)body->str;
    stream.avail_out = body->len;
    deflate(&stream, Z_FINISH);
    g_string_set_size(body, stream.total_out);
    deflateEnd(&stream);
}

static bool send_request(const Export *export, Signal signal, const char *url, Json *records,
                         HttpResponse *response, GError **error)
{
    g_autoptr(GString) body = body_of(export, signal, records);
    g_autoptr(GPtrArray) headers = list_new();
    g_autoptr(Json) pairs = read_pairs(setting(signal, "HEADERS"));
    json_object_object_foreach (pairs, name, value)
        g_ptr_array_add(headers, g_strconcat(name, ": ", json_object_get_string(value), NULL));
    if (streq(setting(signal, "COMPRESSION"), "gzip")) {
        compress_body(body);
        g_ptr_array_add(headers, g_strdup("Content-Encoding: gzip"));
    }
    g_ptr_array_add(headers, NULL);

    gint64 milliseconds = g_ascii_strtoll(setting(signal, "TIMEOUT") ?: "", NULL, 10);
    HttpRequest request = {
        url,
        (const char *const *)headers->pdata,
        body->str,
        milliseconds > 0 ? MIN(milliseconds, G_MAXINT32) * 1000 : TIMEOUT,
        body->len,
        setting(signal, "CERTIFICATE"),
        setting(signal, "CLIENT_CERTIFICATE"),
        setting(signal, "CLIENT_KEY"),
    };
    bool answered = http_post(&request, response, error);
    if (!answered)
        g_prefix_error(error, "can't reach the OTLP receiver: ");
    return answered;
}

/*
 * Counts the records that the receiver has rejected. They are not sent again: the specification
 * forbids that, and the receiver does not say which they were.
 */
static void note_partial_success(Export *export, Signal signal, Json *reply)
{
    Json *partial = field(reply, "partialSuccess");
    gint64 rejected = field_int(partial, signals[signal].rejected);
    const char *why = field_text(partial, "errorMessage") ?: "";
    export->refused += MAX(rejected, 0);
    if (rejected > 0)
        log_message("the OTLP receiver rejected %" G_GINT64_FORMAT " of the records for %s: %s",
                    rejected, signals[signal].path, *why ? why : "it gave no reason");
    else if (*why)
        log_message("the OTLP receiver warns: %s", why);
}

static PostResult post_in_halves(Export *export, Signal signal, Json *records, GError **error)
{
    g_autoptr(Json) first = json_object_new_array();
    g_autoptr(Json) second = json_object_new_array();
    for (gsize i = 0; i < items_count(records); i++)
        json_push(i < items_count(records) / 2 ? first : second,
                  json_object_get(item_at(records, i)));
    PostResult result = otlp_post(export, signal, first, error);
    return result == POST_TAKEN ? otlp_post(export, signal, second, error) : result;
}

PostResult otlp_post(Export *export, Signal signal, Json *records, GError **error)
{
    g_autofree char *url = endpoint_of(export, signal);
    if (!url)
        return POST_UNWANTED;
    if (streq(setting(signal, "PROTOCOL"), "grpc")) {
        export->is_fatal = !fail(error, "the variables ask for OTLP over gRPC; use the receiver's "
                                        "HTTP port, usually 4318, with http/json");
        return POST_FAILED;
    }

    HttpResponse response;
    bool answered = send_request(export, signal, url, records, &response, error);
    g_autoptr(GString) text = response.body;
    g_autoptr(Json) reply = object_parse(text->str, text->len, NULL);
    long status = response.status;
    if (!answered)
        return POST_FAILED;
    if (status == 404 || status == 405 || status == 501)
        return POST_UNWANTED;
    if (status == 413 && items_count(records) > 1)
        return post_in_halves(export, signal, records, error);
    if (status / 100 == 2) {
        note_partial_success(export, signal, reply);
        return POST_TAKEN;
    }

    const char *why = field_text(reply, "message");
    export->wait = response.retry_after;
    export->is_fatal = status != 429 && status != 502 && status != 503 && status != 504;
    fail(error, "the OTLP receiver answered %ld to %s%s%s", status, signals[signal].path,
         why ? ": " : "", why ?: "");
    return POST_FAILED;
}
