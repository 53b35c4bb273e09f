/* One HTTP POST, with libcurl. It blocks, and is for one thread alone. */
#pragma once

#include "correlator/base/base.h"

typedef struct {
    const char *url;
    const char *const *headers; /* NULL-terminated; the content type is JSON */
    const char *body;
    Micros timeout;
    gsize body_length;             /* needed only if the body is binary */
    const char *authorities;       /* a file, if not this host's usual one */
    const char *certificate, *key; /* files, if the server wants a client's */
} HttpRequest;

typedef struct {
    long status;
    GString *body;      /* cut at a limit, which is an error */
    gint64 retry_after; /* seconds, or 0 */
} HttpResponse;

/*
 * The file of the certificate authorities that this host trusts: $SSL_CERT_FILE, or else its
 * distribution's. If there is none, it is Debian's path.
 */
const char *http_authorities_file(void);

/*
 * Loads libcurl now, for a process that may lose the right to read it. If that fails, http_post()
 * says why.
 */
void http_prepare(void);

/* Lists the file that $SSL_CERT_FILE names, which may be root's alone: see file_broker.h. */
void http_allow_authorities_file(void);

/* Does both of those, for a command that is about to drop privilege. */
void http_prepare_for_command(void);

/* Appends `path` to the URL's path, after removing any of `endings`. The query is kept. */
char *http_url_with_path(const char *url, const char *path, const char *const *endings);

/* Succeeds if any response came. The caller frees its body either way. */
bool http_post(const HttpRequest *request, HttpResponse *response, GError **error);
