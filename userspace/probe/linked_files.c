#include "userspace/probe/linked_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"

#define LINKS_MAX 512
#define MATCHES_MAX 256
#define HOPS_MAX 8

typedef struct {
    const UserFiles *files;
    const char *home, *real_home;
    Json *links;
} Search;

/* Where a write to the path would land, even if a link on the way leads to nothing yet. */
static char *real_path_of(const UserFiles *files, const char *path)
{
    char *real = user_files_real_path(files, path);
    if (real)
        return real;

    g_autofree char *last = g_strdup(path);
    char *next;
    for (int hops = 0; hops < HOPS_MAX && (next = user_files_link_target(files, last)); hops++) {
        g_free(last);
        last = next;
    }
    return user_files_real_start(files, last);
}

/*
 * Adds and returns an entry if `path` is a link. A link in the path of the home folder itself does
 * not count.
 */
static Json *add_if_linked(const Search *self, const char *path)
{
    g_autofree char *real = real_path_of(self->files, path);
    if (!real || streq(real, path) || items_count(self->links) >= LINKS_MAX)
        return NULL;
    if (path_within(real, self->real_home)) {
        char *by_home = g_strconcat(self->home, real + strlen(self->real_home), NULL);
        g_free(real);
        real = by_home;
    }

    /*
     * Ignore a link to /dev/null or to a system file, or every program that uses that file would
     * raise a finding.
     */
    if (streq(real, path) || path_within(self->home, real) || path_within(real, "/dev") ||
        path_within(real, "/usr") || path_within(real, "/etc") || path_within(real, "/proc"))
        return NULL;
    Json *link = json_push(self->links, json_object_new_object());
    json_put_text(link, "path", path);
    json_put_text(link, "real", real);
    return link;
}

static void add_if_hard_linked(const Search *self, const char *path)
{
    int handle = user_files_find(self->files, path, true);
    struct stat status;
    if (handle < 0)
        return;
    if (fstat(handle, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 1 &&
        items_count(self->links) < LINKS_MAX) {
        Json *link = json_push(self->links, json_object_new_object());
        json_put_text(link, "path", path);
        file_id_write(user_files_identify(self->files, handle), link);
    }
    close(handle);
}

static void look_at_pattern(const Search *self, const char *folder, const char *pattern,
                            bool is_of_secrets)
{
    /* Up to the first name with a * in it. */
    const char *star = strchr(pattern, '*');
    const char *slash = star ? memrchr(pattern, '/', star - pattern) : NULL;
    const char *rest = star ? slash : pattern + strlen(pattern);
    if (!rest)
        return;
    g_autofree char *start = g_strndup(pattern, rest - pattern);
    g_autofree char *path = g_build_filename(folder, start, NULL);
    path_tidy(path);

    Json *link = add_if_linked(self, path);
    if (link && is_of_secrets) {
        g_autofree char *real =
            g_strconcat(field_text(link, "real"), strstr(rest, "**") ? "/*" : rest, NULL);
        json_put_text(link, "pattern", real);
    }
    if (is_of_secrets)
        return;

    g_autoptr(GPtrArray) paths = list_new();
    user_files_match(self->files, folder, pattern, &(Matches){paths, MATCHES_MAX});
    EACH (const char, match, paths) {
        if (star && !link)
            add_if_linked(self, match);
        add_if_hard_linked(self, match);
    }
}

static void look_at(const Search *self, const GPtrArray *patterns, const char *cwd,
                    bool is_of_secrets)
{
    g_autofree char *settings = g_build_filename(self->home, ".config", NULL);
    EACH (const char, pattern, patterns) {
        if (*pattern == '/')
            continue;
        look_at_pattern(self, self->home, pattern + (*pattern == '~' ? 2 : 0), is_of_secrets);
        if (*pattern != '~' && is_of_secrets)
            look_at_pattern(self, settings, pattern, true);
        if (*pattern != '~' && !is_of_secrets && !streq(cwd, self->home))
            look_at_pattern(self, cwd, pattern, false);
    }
}

Json *linked_files_find(const UserFiles *files, const Policy *policy, const char *home,
                        const char *cwd)
{
    g_autofree char *real_home = user_files_real_path(files, home) ?: g_strdup(home);
    Search search = {files, home, real_home, json_object_new_array()};
    if (!streq(real_home, home)) {
        Json *link = json_push(search.links, json_object_new_object());
        json_put_text(link, "path", home);
        json_put_text(link, "real", real_home);
        json_put_flag(link, "is_home", true);
    }

    look_at(&search, policy->places.persistent, cwd, false);
    look_at(&search, policy->places.memory, cwd, false);
    EACH (const Secret, secret, policy->secrets)
        look_at(&search, secret->paths, cwd, true);
    return search.links;
}
