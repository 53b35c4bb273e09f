/* Takes host names from the first bytes of a connection and from DNS messages. Nothing else is
 * kept. */
#pragma once

#include "correlator/base/base.h"

#define NAME_BYTES 256
#define ANSWERS_MAX 16

typedef struct {
    char name[NAME_BYTES];
    const char *via; /* NULL if no name was found */
    char addresses[ANSWERS_MAX][46];
    guint address_count;
} SniffedName;

/* A TLS hello, an HTTP request, or a request to an HTTP or SOCKS proxy. */
SniffedName sniff_stream(const guint8 *bytes, gsize size);

/* A query or an answer. The name is whole: the correlator cuts one that may carry a secret. */
SniffedName sniff_dns(const guint8 *bytes, gsize size);
