/* Paths and host names as text: made canonical, then compared by component or label. */
#pragma once

#include "correlator/base/base.h"

/* Removes ".", ".." and doubled slashes in place. */
void path_tidy(char *path);

/*
 * Expands ~, $HOME and file://, makes the path absolute and tidies it. Without `home` a leading
 * "~" stays, and without `cwd` a relative path stays relative.
 */
char *path_resolve(const char *path, const char *cwd, const char *home);

/* Whether `path` is `folder` or lies below it. */
bool path_within(const char *path, const char *folder);
bool path_within_any(const char *path, const GPtrArray *folders);

const char *path_leaf(const char *path);

/* What follows the home folder in `path`, from its slash on, or NULL. Any user's home counts. */
const char *path_after_home(const char *path, const char *home);

/* The path as people write it, with ~ for `home`. */
char *path_for_display(const char *path, const char *home);

/*
 * In a pattern, * stands for part of a name, ** for any number of folders and a leading ~ for a
 * home folder. A pattern that starts with neither / nor ~ matches at any depth.
 */
bool path_matches(const char *path, const char *pattern, const char *home);
bool path_matches_any(const char *path, const GPtrArray *patterns, const char *home);

/* A path that is prepared once, so that it can be tried against many lists of patterns quickly. */
typedef struct {
    const char *path, *in_home;
    gsize length;
    guint64 starts; /* a bit for each component, hashed from its first two bytes */
} PathSubject;

PathSubject path_subject(const char *path, const char *home);
bool path_subject_matches_any(const PathSubject *self, const GPtrArray *patterns);

/* The lower-case host of a URL, a mailbox, user@host:path or host:port; NULL if there is none. */
char *host_of(const char *text);

/* A git remote as HOST/PATH, whichever way it is written; NULL for a local one. */
char *repository_of(const char *url);

/* Whether `host` is `domain` or a name below it. */
bool host_within(const char *host, const char *domain);
bool host_within_any(const char *host, const GPtrArray *domains);

/* The name that the host's owner registered, by the public suffix list; else the host itself. */
const char *host_registered_domain(const char *host);

bool host_is_loopback(const char *host);

/* As HOST:PORT, with one spelling for all of loopback. */
char *host_with_port(const char *host, guint port);

/* Whether the host is a private address, or a name that only a local network resolves. */
bool host_is_private(const char *host);

/* An IPv6 address with its second half cleared; NULL for anything else. */
char *host_network(const char *address);

/* Whether it is an address for many receivers on the local network. */
bool host_is_multicast(const char *address);

bool looks_like_url(const char *text);
bool looks_like_mailbox(const char *text);

/* Whether the text is a dotted name or an address, with or without a port and a path. */
bool looks_like_host(const char *text);

/* With ~ for any folder in /home, so that it means the same file of each person's. */
char *path_for_anybody(const char *path);
