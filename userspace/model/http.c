#include "userspace/model/http.h"

#include <curl/curl.h>
#include <dlfcn.h>

#include "correlator/base/paths.h"
#include "userspace/probe/file_broker.h"

#define RESPONSE_BYTES_MAX 65536
#define LIBRARY "libcurl.so.4"

/*
 * libcurl is loaded only on demand: it needs some thirty libraries, which would double the time
 * that every command takes to start.
 */
/* clang-format off */
#define FUNCTIONS(X) \
    X(global_init) X(easy_init) X(easy_setopt) X(easy_perform) X(easy_getinfo) X(easy_cleanup) \
    X(easy_strerror) X(slist_append) X(slist_free_all)
/* clang-format on */

#define AS_POINTER(name) __typeof__(curl_##name) *name; /* NOLINT */
static struct {
    FUNCTIONS(AS_POINTER)
} curl;

static bool load_library(GError **error)
{
    if (curl.global_init)
        return true;
    void *library = dlopen(LIBRARY, RTLD_NOW);
    if (!library)
        return fail(error, "can't load libcurl: %s", dlerror());

#define LOOK_UP(name) curl.name = dlsym(library, "curl_" #name);
    FUNCTIONS(LOOK_UP)
    curl.global_init(CURL_GLOBAL_DEFAULT);
    return true;
}

void http_prepare(void)
{
    load_library(NULL);
}

void http_allow_authorities_file(void)
{
    file_broker_allow((FileGrant){g_getenv("SSL_CERT_FILE"), FILE_READ});
}

void http_prepare_for_command(void)
{
    http_prepare();
    http_allow_authorities_file();
}

/*
 * The libcurl that is bundled with Sidelight's archive knows only Debian's path, so others are
 * tried.
 */
const char *http_authorities_file(void)
{
    static const char *const places[] = {
        "/etc/ssl/certs/ca-certificates.crt",                /* Debian, Ubuntu, Arch, Alpine */
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem", /* Fedora, RHEL, Amazon Linux */
        "/etc/pki/tls/certs/ca-bundle.crt",                  /* their older name for it */
        "/etc/ssl/ca-bundle.pem",                            /* SUSE */
        "/etc/ssl/cert.pem",
    };
    const char *chosen = g_getenv("SSL_CERT_FILE");
    if (chosen && *chosen)
        return chosen;
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++)
        if (g_file_test(places[i], G_FILE_TEST_EXISTS))
            return places[i];
    return places[0];
}

static size_t collect(char *bytes, size_t one, size_t size, void *data)
{
    GString *body = data;
    return g_string_append_len(body, bytes, (gssize)size)->len > RESPONSE_BYTES_MAX ? 0 : size;
}

char *http_url_with_path(const char *url, const char *path, const char *const *endings)
{
    const char *query = url + strcspn(url, "?#");
    g_autoptr(GString) base = g_string_new_len(url, query - url);
    while (g_str_has_suffix(base->str, "/"))
        g_string_truncate(base, base->len - 1);
    for (const char *const *ending = endings; *ending; ending++)
        if (g_str_has_suffix(base->str, *ending))
            g_string_truncate(base, base->len - strlen(*ending));
    return g_strconcat(base->str, path, query, NULL);
}

/*
 * Requests to loopback bypass any proxy, which would take the address for its own and see the body.
 */
static void avoid_proxy_for_loopback(CURL *handle, const char *url)
{
    g_autofree char *host = host_of(url);
    if (host && host_is_loopback(host))
        curl.easy_setopt(handle, CURLOPT_NOPROXY, "*");
}

bool http_post(const HttpRequest *request, HttpResponse *response, GError **error)
{
    *response = (HttpResponse){.body = g_string_new(NULL)};
    if (!load_library(error))
        return false;

    struct curl_slist *headers = curl.slist_append(NULL, "Content-Type: application/json");
    headers = curl.slist_append(headers, "Expect:");
    for (const char *const *header = request->headers; header && *header; header++)
        headers = curl.slist_append(headers, *header);
    CURL *handle = curl.easy_init();
    curl.easy_setopt(handle, CURLOPT_URL, request->url);
    curl.easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    curl.easy_setopt(handle, CURLOPT_CAINFO,
                     file_broker_readable_name(request->authorities ?: http_authorities_file()));
    curl.easy_setopt(handle, CURLOPT_SSLCERT, file_broker_readable_name(request->certificate));
    curl.easy_setopt(handle, CURLOPT_SSLKEY, file_broker_readable_name(request->key));
    avoid_proxy_for_loopback(handle, request->url);
    curl.easy_setopt(handle, CURLOPT_POSTFIELDSIZE,
                     (long)(request->body_length ?: strlen(request->body)));
    curl.easy_setopt(handle, CURLOPT_HTTPHEADER, headers);
    curl.easy_setopt(handle, CURLOPT_POSTFIELDS, request->body);
    curl.easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)(request->timeout / 1000));
    curl.easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl.easy_setopt(handle, CURLOPT_USERAGENT, "sidelight/" SIDELIGHT_VERSION);
    curl.easy_setopt(handle, CURLOPT_WRITEFUNCTION, collect);
    curl.easy_setopt(handle, CURLOPT_WRITEDATA, response->body);
    CURLcode code = curl.easy_perform(handle);
    curl_off_t seconds = 0;
    curl.easy_getinfo(handle, CURLINFO_RESPONSE_CODE, &response->status);
    curl.easy_getinfo(handle, CURLINFO_RETRY_AFTER, &seconds);
    response->retry_after = seconds;
    curl.easy_cleanup(handle);
    curl.slist_free_all(headers);
    return code == CURLE_OK ||
           fail(error, "%s",
                code == CURLE_WRITE_ERROR ? "the response is too long" : curl.easy_strerror(code));
}
