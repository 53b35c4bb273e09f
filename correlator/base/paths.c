#include "correlator/base/paths.h"

#include <arpa/inet.h>
#include <libpsl.h>

void path_tidy(char *path)
{
    char *start = path + (*path == '/');
    char *floor = start; /* ".." can't remove what lies before this */
    char *out = start;
    for (const char *name = start; *name;) {
        gsize length = strcspn(name, "/");
        bool up = length == 2 && name[0] == '.' && name[1] == '.';
        bool kept = length > 1 || (length == 1 && name[0] != '.');
        if (up && out > floor) {
            while (out > floor && *--out != '/')
                continue;
        } else if (kept && !(up && *path == '/')) {
            if (out > start)
                *out++ = '/';
            memmove(out, name, length);
            out += length;
            if (up || (out == start + 1 && *path == '~'))
                floor = out;
        }
        name += length + (name[length] == '/');
    }
    if (out == path && *path)
        *out++ = '.';
    *out = '\0';
}

static const char *after_prefix(const char *path, const char *prefix)
{
    gsize length = strlen(prefix);
    bool whole = strncmp(path, prefix, length) == 0 && (!path[length] || path[length] == '/');
    return whole ? path + length : NULL;
}

char *path_resolve(const char *path, const char *cwd, const char *home)
{
    if (g_str_has_prefix(path, "file://"))
        path += strlen("file://");
    const char *in_home =
        after_prefix(path, "~") ?: after_prefix(path, "$HOME") ?: after_prefix(path, "${HOME}");
    char *resolved;
    if (in_home)
        resolved = g_strconcat(home ?: "~", in_home, NULL);
    else if (path[0] == '~' && g_ascii_isalpha(path[1]))
        resolved = g_strconcat(after_prefix(path, "~root") ? "/" : "/home/", path + 1, NULL);
    else if (*path == '/' || !cwd)
        resolved = g_strdup(path);
    else
        resolved = g_strconcat(cwd, "/", path, NULL);
    path_tidy(resolved);
    return resolved;
}

bool path_within(const char *path, const char *folder)
{
    return folder && (streq(folder, "/") ? *path == '/' : after_prefix(path, folder) != NULL);
}

bool path_within_any(const char *path, const GPtrArray *folders)
{
    EACH (const char, folder, folders)
        if (path_within(path, folder))
            return true;
    return false;
}

const char *path_leaf(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_after_home(const char *path, const char *home)
{
    const char *rest = home ? after_prefix(path, home) : NULL;
    if (!rest && g_str_has_prefix(path, "/home/"))
        rest = strchrnul(path + strlen("/home/"), '/');
    return rest ?: after_prefix(path, "/root") ?: after_prefix(path, "~");
}

char *path_for_display(const char *path, const char *home)
{
    const char *rest = home && home[1] ? after_prefix(path, home) : NULL;
    return rest ? g_strconcat("~", rest, NULL) : g_strdup(path);
}

static bool glob(const char *path, const char *pattern)
{
    for (; *pattern != '*'; path++, pattern++) {
        if (!*path)
            return !*pattern || streq(pattern, "/**");
        if (*pattern != *path)
            return false;
    }
    if (pattern[1] != '*') {
        while (!glob(path, pattern + 1))
            if (!*path || *path++ == '/')
                return false;
        return true;
    }
    if (!pattern[2])
        return true;
    for (pattern += 2 + (pattern[2] == '/'); !glob(path, pattern); path++)
        if (!(path = strchr(path, '/')))
            return false;
    return true;
}

bool path_matches(const char *path, const char *pattern, const char *home)
{
    if (*pattern == '/')
        return glob(path, pattern);
    if (*pattern == '~') {
        const char *rest = path_after_home(path, home);
        return rest && glob(rest, pattern + 1);
    }
    for (; !glob(path, pattern); path++)
        if (!(path = strchr(path, '/')))
            return false;
    return true;
}

/* Hashes the first two bytes of a path component to one of 64 bits. */
static guint64 bit_of_start(const char *name)
{
    return 1ULL << ((guchar)name[0] * 7 + (guchar)name[1]) % 64;
}

PathSubject path_subject(const char *path, const char *home)
{
    PathSubject self = {path, path_after_home(path, home), strlen(path)};
    self.starts = *path ? bit_of_start(path) : 0;
    for (const char *slash = path; (slash = strchr(slash, '/')) && *++slash;)
        self.starts |= bit_of_start(slash);
    return self;
}

/*
 * A quick test that rules out most patterns by their first bytes. It matters because each kernel
 * event is tried against long lists.
 */
static bool may_match(const PathSubject *self, const char *pattern)
{
    if (*pattern == '*') {
        const char *plain = pattern + strspn(pattern, "*/");
        return memmem(self->path, self->length, plain, strcspn(plain, "*/")) != NULL;
    }
    return !*pattern || pattern[1] == '*' || pattern[1] == '/' ||
           (self->starts & bit_of_start(pattern));
}

bool path_subject_matches_any(const PathSubject *self, const GPtrArray *patterns)
{
    EACH (const char, pattern, patterns) {
        if (*pattern == '~' && self->in_home && glob(self->in_home, pattern + 1))
            return true;
        if (*pattern != '~' && may_match(self, pattern) && path_matches(self->path, pattern, NULL))
            return true;
    }
    return false;
}

bool path_matches_any(const char *path, const GPtrArray *patterns, const char *home)
{
    PathSubject subject = path_subject(path, home);
    return path_subject_matches_any(&subject, patterns);
}

static gsize scheme_length(const char *text)
{
    gsize length = 0;
    while (g_ascii_isalnum(text[length]) || (length && text[length] == '+'))
        length++;
    return length && g_str_has_prefix(text + length, "://") ? length + 3 : 0;
}

/* GUri refuses much that curl and browsers accept, and a refusal here would hide the host. */
char *host_of(const char *text)
{
    text += scheme_length(text);
    gsize length = strcspn(text, "/?#\\ \t\n");
    const char *at = memrchr(text, '@', length);
    if (at) {
        length -= at + 1 - text;
        text = at + 1;
    }
    g_autofree char *authority = g_strndup(text, length);
    char *host = authority + (*authority == '[');
    if (!g_hostname_is_ip_address(host))
        host[strcspn(host, host == authority ? ":>" : "]")] = '\0';
    g_autofree char *plain = g_uri_unescape_string(host, NULL);
    char *lower = g_ascii_strdown(plain && g_utf8_validate(plain, -1, NULL) ? plain : host, -1);
    if (g_str_has_suffix(lower, "."))
        lower[strlen(lower) - 1] = '\0';
    if (*lower)
        return lower;
    g_free(lower);
    return NULL;
}

char *repository_of(const char *url)
{
    gsize scheme = scheme_length(url);
    const char *path = url + scheme + strcspn(url + scheme, scheme ? "/" : ":/");
    g_autofree char *host = *path == (scheme ? '/' : ':') ? host_of(url) : NULL;
    if (!host)
        return NULL;
    g_autofree char *rest = g_strconcat("/", path + 1, NULL);
    path_tidy(rest);
    return g_strdup_printf("%s%.*s", host,
                           (int)(strlen(rest) - (g_str_has_suffix(rest, ".git") ? 4 : 0)), rest);
}

bool host_within(const char *host, const char *domain)
{
    domain += strspn(domain, "*.@");
    gsize length = strlen(host);
    gsize tail = strlen(domain);
    if (tail == 0 || tail > length || g_ascii_strcasecmp(host + length - tail, domain) != 0)
        return false;
    return tail == length || (host[length - tail - 1] == '.' && !g_hostname_is_ip_address(host));
}

bool host_within_any(const char *host, const GPtrArray *domains)
{
    EACH (const char, domain, domains)
        if (host_within(host, domain))
            return true;
    return false;
}

const char *host_registered_domain(const char *host)
{
    if (g_hostname_is_ip_address(host))
        return host;
    return psl_registrable_domain(psl_builtin(), host) ?: host;
}

bool host_is_loopback(const char *host)
{
    struct in_addr v4;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> 24 == 127 || v4.s_addr == INADDR_ANY;
    return is_one_of(host, "::1 ::") || host_within(host, "localhost");
}

char *host_with_port(const char *host, guint port)
{
    return g_strdup_printf("%s:%u", host_is_loopback(host) ? "localhost" : host, port);
}

bool host_is_private(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1) {
        guint32 address = ntohl(v4.s_addr);
        return address >> 24 == 10 || address >> 20 == 0xac1 || address >> 16 == 0xc0a8;
    }
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return (v6.s6_addr[0] & 0xfe) == 0xfc;
    /* A name with no dot is local, unless it is a number: http://2130706433 is an address too. */
    const char *dot = strrchr(host, '.');
    return dot ? is_one_of(dot + 1, "internal local lan") : !g_ascii_isdigit(*host);
}

bool looks_like_url(const char *text)
{
    if (scheme_length(text))
        return !g_str_has_prefix(text, "file://");
    return g_ascii_strncasecmp(text, "www.", 4) == 0;
}

bool looks_like_mailbox(const char *text)
{
    const char *at = strrchr(text, '@');
    return at && at > text && !strpbrk(text, "/: \n") && looks_like_host(at + 1);
}

bool looks_like_host(const char *text)
{
    g_autofree char *host = g_strndup(text, strcspn(text, ":/?"));
    if (g_hostname_is_ip_address(host))
        return true;
    const char *dot = strrchr(host, '.');
    if (!dot || *host == '.' || strlen(dot) < 3 || g_ascii_isdigit(dot[1]))
        return false;
    for (const char *c = host; *c; c++)
        if (!g_ascii_isalnum(*c) && !strchr(".-_", *c) && !(*c & 0x80))
            return false;
    return true;
}

char *host_network(const char *address)
{
    struct in6_addr bytes;
    char text[INET6_ADDRSTRLEN];
    if (inet_pton(AF_INET6, address, &bytes) != 1)
        return NULL;
    memset(bytes.s6_addr + sizeof bytes / 2, 0, sizeof bytes / 2);
    return g_strdup(inet_ntop(AF_INET6, &bytes, text, sizeof text));
}

bool host_is_multicast(const char *address)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, address, &v4) == 1)
        return IN_MULTICAST(ntohl(v4.s_addr)) || v4.s_addr == INADDR_BROADCAST;
    return inet_pton(AF_INET6, address, &v6) == 1 && IN6_IS_ADDR_MULTICAST(&v6);
}

char *path_for_anybody(const char *path)
{
    const char *user = g_str_has_prefix(path, "/home/") ? path + strlen("/home/") : NULL;
    const char *rest = user ? strchr(user, '/') : NULL;
    return rest ? g_strconcat("~", rest, NULL) : g_strdup(path);
}
