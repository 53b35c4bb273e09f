#include "userspace/model/http.h"

#include <curl/curl.h>

#define RESPONSE_BYTES_MAX 65536

void http_init(void)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
}

static size_t collect(char *bytes, size_t one, size_t size, void *data)
{
    GString *body = data;
    return g_string_append_len(body, bytes, (gssize)size)->len > RESPONSE_BYTES_MAX ? 0 : size;
}

bool http_post(const HttpRequest *request, HttpResponse *response, GError **error)
{
    *response = (HttpResponse){.body = g_string_new(NULL)};
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/json");
    headers = curl_slist_append(headers, "Expect:");
    for (const char *const *header = request->headers; header && *header; header++)
        headers = curl_slist_append(headers, *header);
    CURL *curl = curl_easy_init();
    curl_easy_setopt(curl, CURLOPT_URL, request->url);
    curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(curl, CURLOPT_POSTFIELDS, request->body);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, (long)(request->timeout / 1000));
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "sidelight/" SIDELIGHT_VERSION);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, collect);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, response->body);
    CURLcode code = curl_easy_perform(curl);
    curl_off_t seconds = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &response->status);
    curl_easy_getinfo(curl, CURLINFO_RETRY_AFTER, &seconds);
    response->retry_after = seconds;
    curl_easy_cleanup(curl);
    curl_slist_free_all(headers);
    return code == CURLE_OK ||
           fail(error, "%s",
                code == CURLE_WRITE_ERROR ? "the response is too long" : curl_easy_strerror(code));
}
