#include "userspace/probe/host_snapshot.h"

#include <arpa/inet.h>
#include <ifaddrs.h>

#include "correlator/base/credentials.h"
#include "correlator/base/paths.h"
#include "userspace/probe/own_hosts.h"
#include "userspace/probe/project_packages.h"
#include "userspace/probe/repository.h"

#define NETWORKS_MAX 64
#define FILE_BYTES_MAX ((gsize)256 << 10)
/* A limit is safe: a host that is left out is only asked about, or is shown without its name. */
#define ENTRIES_MAX 4096
#define REMOTES_MAX 64

static const char *const proxy_variables[] = {"http_proxy", "https_proxy", "all_proxy", NULL};
static const char *const mirror_variables[] = {
    "npm_config_registry", "goproxy", "pip_index_url", "pip_extra_index_url", "uv_index_url", NULL,
};

/* Relative ones are looked for in the workspace and in the home folder. */
static const char *const mirror_files[] = {
    ".npmrc",   ".yarnrc.yml",   ".pip/pip.conf",      ".config/pip/pip.conf",
    ".condarc", "/etc/pip.conf", ".cargo/config.toml", "/etc/npmrc",
};

static char **lines_of(const UserFiles *files, const char *path)
{
    g_autofree char *text = user_files_read(files, path, FILE_BYTES_MAX);
    return g_strsplit(text ?: "", "\n", -1);
}

static void add_host(GPtrArray *hosts, const char *url)
{
    g_autofree char *host = host_of(url);
    if (host)
        list_add_once(hosts, host, ENTRIES_MAX);
}

static void add_urls(GPtrArray *hosts, const char *text)
{
    for (const char *at = text; (at = strstr(at, "://")); at += 3) {
        g_autofree char *rest = g_strndup(at + 3, strcspn(at + 3, " \t\r\n\"',"));
        add_host(hosts, rest);
    }
}

static void add_proxy(GPtrArray *proxies, const char *value)
{
    g_autofree char *url = g_strconcat(strstr(value, "://") ? "" : "http://", value, NULL);
    g_autoptr(GUri) uri =
        g_uri_parse(url, G_URI_FLAGS_PARSE_RELAXED | G_URI_FLAGS_SCHEME_NORMALIZE, NULL);
    if (!uri || !g_uri_get_host(uri))
        return;
    int port = g_uri_get_port(uri);
    g_autofree char *place = g_strdup_printf("%s:%d", g_uri_get_host(uri), port < 0 ? 1080 : port);
    list_add_once(proxies, place, ENTRIES_MAX);
}

/* A remote's HEAD reads "ref: refs/remotes/REMOTE/BRANCH". */
static void add_default_branches(const UserFiles *files, const Repository *git, GPtrArray *branches)
{
    const char *prefix = "ref: refs/remotes/";
    g_autoptr(GPtrArray) heads =
        user_files_match_any(files, git->folder, "refs/remotes/*/HEAD", REMOTES_MAX);
    EACH (const char, path, heads) {
        g_autofree char *head = user_files_read(files, path, NAME_MAX);
        if (!head || !g_str_has_prefix(head, prefix))
            continue;
        const char *remote_end = strchr(g_strchomp(head) + strlen(prefix), '/');
        if (remote_end)
            list_add_once(branches, remote_end + 1, REMOTES_MAX);
    }
}

void host_snapshot_put_project(Json *snapshot, const UserFiles *files, const char *home,
                               const char *cwd)
{
    g_autoptr(GPtrArray) hosts = list_new();
    g_autoptr(GPtrArray) branches = list_new();
    g_autoptr(GPtrArray) packages = list_new();
    g_auto(Repository) git = repository_find(files, cwd);
    own_hosts_add_from_ssh(files, home, hosts);
    own_hosts_add_from_project(files, cwd, hosts);
    project_packages_add(files, cwd, packages);
    if (git.config)
        add_default_branches(files, &git, branches);
    if (git.config && !streq(git.top, cwd)) {
        own_hosts_add_from_project(files, git.top, hosts);
        project_packages_add(files, git.top, packages);
    }

    json_put_text(snapshot, "project", git.config ? git.top : cwd);
    json_put_texts(snapshot, "own_hosts", hosts);
    json_put_texts(snapshot, "default_branches", branches);
    json_put_texts(snapshot, "packages", packages);
}

static void add_remotes(const UserFiles *files, const char *cwd, GPtrArray *hosts,
                        GPtrArray *repositories)
{
    g_auto(Repository) git = repository_find(files, cwd);
    g_auto(GStrv) lines = g_strsplit(git.config ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        char *setting = g_strstrip(g_strdelimit(*line, "\"", ' '));
        char *sign = g_str_has_prefix(setting, "url") || g_str_has_prefix(setting, "pushurl")
                         ? strchr(setting, '=')
                         : NULL;
        g_autofree char *repository = sign ? repository_of(g_strchug(sign + 1)) : NULL;
        if (repository) {
            list_add_once(repositories, repository, ENTRIES_MAX);
            add_host(hosts, repository);
        }
    }
}

static void put_destinations(Json *snapshot, const UserFiles *files, const char *home,
                             const char *cwd, char **environment)
{
    g_autoptr(GPtrArray) hosts = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) proxies = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) repositories = g_ptr_array_new_with_free_func(g_free);
    for (char **entry = environment; *entry; entry++) {
        g_auto(GStrv) parts = g_strsplit(*entry, "=", 2);
        if (parts[0] && parts[1] && name_index(proxy_variables, parts[0]) >= 0)
            add_proxy(proxies, parts[1]);
        if (parts[0] && parts[1] && name_index(mirror_variables, parts[0]) >= 0)
            add_urls(hosts, parts[1]);
    }
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(mirror_files); i++) {
        g_autofree char *path = path_resolve(mirror_files[i / 2], i % 2 ? cwd : home, NULL);
        g_auto(GStrv) lines = lines_of(files, path);
        for (char **line = lines; *line; line++)
            if (!strchr("#;", *g_strstrip(*line)))
                add_urls(hosts, *line);
    }
    add_remotes(files, cwd, hosts, repositories);
    json_put_texts(snapshot, "destinations", hosts);
    json_put_texts(snapshot, "proxies", proxies);
    json_put_texts(snapshot, "repositories", repositories);
}

/* Appends the first two words of each line that starts with an address, or with `label`. */
static void push_columns(Json *array, const UserFiles *files, const char *path, const char *label)
{
    g_auto(GStrv) lines = lines_of(files, path);
    for (char **line = lines; *line && items_count(array) < ENTRIES_MAX; line++) {
        char *rest = NULL;
        const char *first = strtok_r(*line, " \t\r", &rest);
        const char *second = first ? strtok_r(NULL, " \t\r", &rest) : NULL;
        if (!second || (label ? !streq(first, label) : !g_hostname_is_ip_address(first)))
            continue;
        if (!label)
            json_push(array, json_object_new_string(first));
        json_push(array, json_object_new_string(second));
    }
}

static void put_search_domains(Json *snapshot, const UserFiles *files)
{
    g_autoptr(GPtrArray) domains = list_new();
    g_auto(GStrv) lines = lines_of(files, "/etc/resolv.conf");
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) words = g_strsplit_set(*line, " \t\r", -1);
        for (char **word = words + 1; is_one_of(words[0], "search domain") && *word; word++)
            add_host(domains, *word);
    }
    json_put_texts(snapshot, "search_domains", domains);
}

/* Under IPv6 a machine's neighbours have public addresses, which share their first half with its
 * own. */
static void put_networks(Json *snapshot)
{
    g_autoptr(GPtrArray) networks = list_new();
    struct ifaddrs *all = NULL;
    getifaddrs(&all);
    for (const struct ifaddrs *each = all; each; each = each->ifa_next) {
        char address[INET6_ADDRSTRLEN];
        if (!each->ifa_addr || each->ifa_addr->sa_family != AF_INET6)
            continue;
        inet_ntop(AF_INET6, &((struct sockaddr_in6 *)each->ifa_addr)->sin6_addr, address,
                  sizeof address);
        g_autofree char *network = host_network(address);
        if (!host_is_loopback(address) && !host_is_private(address))
            list_add_once(networks, network, NETWORKS_MAX);
    }
    freeifaddrs(all);
    json_put_texts(snapshot, "networks", networks);
}

Json *host_snapshot_take(const UserFiles *files, const Account *account, const char *cwd,
                         char **environment)
{
    g_autofree char *credential = environment_credential(environment);
    Json *snapshot = json_object_new_object();
    json_put_int(snapshot, "uid", account->uid);
    json_put_text(snapshot, "user", account->name);
    json_put_text(snapshot, "home", account->home);
    json_put_text(snapshot, "cwd", cwd);
    json_put_flag(snapshot, "environment_has_credential", credential != NULL);
    put_destinations(snapshot, files, account->home, cwd, environment);
    host_snapshot_put_project(snapshot, files, account->home, cwd);
    push_columns(json_put(snapshot, "hosts", json_object_new_array()), files, "/etc/hosts", NULL);
    push_columns(json_put(snapshot, "resolvers", json_object_new_array()), files,
                 "/etc/resolv.conf", "nameserver");
    put_search_domains(snapshot, files);
    put_networks(snapshot);
    return snapshot;
}
