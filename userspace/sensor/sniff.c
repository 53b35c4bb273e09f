#include "userspace/sensor/sniff.h"

#include <arpa/inet.h>

#include "correlator/base/paths.h"
#include "correlator/process/peers.h"

#define DNS_HEADER_BYTES 12

/* A position in a message. A read past the end gives zeros, and so does every read after it. */
typedef struct {
    const guint8 *at;
    gsize left;
    bool spent;
} Cursor;

static const guint8 *take(Cursor *cursor, gsize size)
{
    cursor->spent |= size > cursor->left;
    if (cursor->spent)
        return NULL;
    cursor->at += size;
    cursor->left -= size;
    return cursor->at - size;
}

static guint take_number(Cursor *cursor, gsize size)
{
    const guint8 *bytes = take(cursor, size);
    if (!bytes)
        return 0;
    return size == 1 ? bytes[0] : (guint)bytes[0] << 8 | bytes[1];
}

static SniffedName named(const guint8 *text, gsize size, const char *via)
{
    SniffedName sniffed = {0};
    if (!text || size == 0 || size >= NAME_BYTES)
        return sniffed;
    for (gsize i = 0; i < size; i++) {
        if (!g_ascii_isalnum(text[i]) && (!text[i] || !strchr(".-_:*", text[i])))
            return (SniffedName){0};
        sniffed.name[i] = g_ascii_tolower((char)text[i]);
    }
    sniffed.via = via;
    return sniffed;
}

static SniffedName sniff_tls(Cursor cursor)
{
    take(&cursor, 5 + 4 + 2 + 32); /* record, handshake, version, random */
    take(&cursor, take_number(&cursor, 1));
    take(&cursor, take_number(&cursor, 2));
    take(&cursor, take_number(&cursor, 1));
    take(&cursor, 2);
    while (!cursor.spent && take_number(&cursor, 2) != 0)
        take(&cursor, take_number(&cursor, 2));
    take(&cursor, 2 + 2 + 1); /* the extension's length, the list's, and the name's type */
    guint size = take_number(&cursor, 2);
    return named(take(&cursor, size), size, VIA_SNI);
}

enum { SOCKS_IPV4 = 1, SOCKS_NAME = 3, SOCKS_IPV6 = 4 };

static SniffedName sniff_socks(Cursor cursor)
{
    take(&cursor, 3);
    guint type = take_number(&cursor, 1);
    guint size = sizeof(struct in_addr);
    if (type == SOCKS_NAME)
        size = take_number(&cursor, 1);
    else if (type == SOCKS_IPV6)
        size = sizeof(struct in6_addr);
    else if (type != SOCKS_IPV4)
        return (SniffedName){0};

    const guint8 *target = take(&cursor, size);
    if (!target || cursor.left != 2)
        return (SniffedName){0};
    if (type == SOCKS_NAME)
        return named(target, size, VIA_PROXY);

    char address[INET6_ADDRSTRLEN];
    inet_ntop(type == SOCKS_IPV4 ? AF_INET : AF_INET6, target, address, sizeof address);
    return named((const guint8 *)address, strlen(address), VIA_PROXY);
}

static SniffedName sniff_http(const guint8 *bytes, gsize size)
{
    g_autofree char *text = g_strndup((const char *)bytes, size);
    gsize method = strspn(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    char *blank = strstr(text, "\r\n\r\n");
    if (blank)
        blank[2] = '\0';
    if (method < 3 || text[method] != ' ' ||
        !g_strstr_len(text, (gssize)strcspn(text, "\n"), " HTTP/1."))
        return (SniffedName){0};
    const char *target = text + method + 1;
    bool proxied = g_str_has_prefix(text, "CONNECT ") || g_str_has_prefix(target, "http");
    const char *header = strcasestr(text, "\nhost:");
    const char *value = header ? header + strlen("\nhost:") : "";
    value = proxied ? target : value + strspn(value, " \t");
    g_autofree char *authority = g_strndup(value, strcspn(value, " \r\n"));
    g_autofree char *host = g_str_is_ascii(authority) ? host_of(authority) : NULL;
    return named((const guint8 *)host, host ? strlen(host) : 0, proxied ? VIA_PROXY : VIA_HTTP);
}

SniffedName sniff_stream(const guint8 *bytes, gsize size)
{
    if (size > 5 && bytes[0] == 22 && bytes[5] == 1)
        return sniff_tls((Cursor){bytes, size, false});
    if (size > 6 && bytes[0] == 5 && bytes[1] == 1 && bytes[2] == 0)
        return sniff_socks((Cursor){bytes, size, false});
    return sniff_http(bytes, size);
}

/*
 * Reads the name in a DNS question. A label that is not valid in a host name is replaced by *,
 * together with all labels before it.
 */
static SniffedName take_question(Cursor *cursor, const char *via)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (guint size; (size = take_number(cursor, 1));) {
        const guint8 *label = take(cursor, size);
        if (!label || !named(label, size, via).via || memchr(label, '.', size))
            g_string_assign(name, "*");
        else
            g_string_append_printf(name, "%s%.*s", name->len ? "." : "", (int)size, label);
    }
    take(cursor, 4);
    return cursor->spent ? (SniffedName){0} : named((const guint8 *)name->str, name->len, via);
}

/* An alias's addresses are those of the name that was asked for, so the records' own names don't
 * matter. */
static void take_answer(Cursor *cursor, SniffedName *sniffed)
{
    guint size;
    while ((size = take_number(cursor, 1)) && size < 64)
        take(cursor, size);
    take(cursor, size ? 1 : 0); /* the rest of a pointer */
    guint type = take_number(cursor, 2);
    take(cursor, 2 + 4);
    size = take_number(cursor, 2);
    const guint8 *data = take(cursor, size);
    if (data && ((type == 1 && size == 4) || (type == 28 && size == 16)))
        inet_ntop(type == 1 ? AF_INET : AF_INET6, data,
                  sniffed->addresses[sniffed->address_count++], INET6_ADDRSTRLEN);
}

SniffedName sniff_dns(const guint8 *bytes, gsize size)
{
    Cursor cursor = {bytes, size, false};
    const guint8 *header = take(&cursor, DNS_HEADER_BYTES);
    if (!header || header[4] != 0 || header[5] != 1)
        return (SniffedName){0};
    bool answers = header[2] & 0x80;
    SniffedName sniffed = take_question(&cursor, answers ? VIA_DNS : VIA_QUERY);
    for (guint left = answers ? header[7] : 0;
         left > 0 && sniffed.address_count < ANSWERS_MAX && !cursor.spent; left--)
        take_answer(&cursor, &sniffed);
    return sniffed;
}
