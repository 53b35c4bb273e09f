#include "userspace/probe/own_hosts.h"

#include "correlator/base/paths.h"
#include "userspace/probe/setting_words.h"

/* The limits are safe: a host that is left out is only asked about. */
#define FILE_BYTES_MAX ((gsize)128 << 10)
#define FILES_MAX 32
#define HOSTS_MAX 512
#define HOST_BYTES_MAX 253

#define HOST_CHARACTERS G_CSET_a_2_z G_CSET_DIGITS ".-_:"

typedef struct {
    const char *patterns; /* separated by spaces */
    SettingVisitor *visit;
    const char *keys;   /* those whose values are hosts or URLs */
    const char *domain; /* if set, the values are names below this domain */
} HostSettings;

typedef struct {
    const HostSettings *settings;
    GPtrArray *hosts;
} Search;

static void add_host(GPtrArray *hosts, const char *place)
{
    g_autofree char *host = strlen(place) < PATH_MAX ? host_of(place) : NULL;
    if (host && strlen(host) <= HOST_BYTES_MAX && !host[strspn(host, HOST_CHARACTERS)])
        list_add_once(hosts, host, HOSTS_MAX);
}

/* A URL such as https://HOST/OWNER/PROJECT is one page of a site that many people share. */
static bool is_page_of_shared_site(const char *url)
{
    const char *scheme_end = strstr(url, "://");
    const char *path = strchr(scheme_end ? scheme_end + strlen("://") : url, '/');
    const char *second = path ? strchr(path + 1, '/') : NULL;
    return second && second[1];
}

static void visit_value(const SettingWord *word, void *data)
{
    const Search *self = data;
    const char *scope_end = strrchr(word->key, ':'); /* as in npm's @scope:registry */
    const char *key = scope_end ? scope_end + 1 : word->key;
    if (word->is_key || !is_one_of(key, self->settings->keys))
        return;
    if (strcasecmp(key, "homepage") == 0 && is_page_of_shared_site(word->word))
        return;

    g_autofree char *place =
        g_strconcat(word->word + strspn(word->word, "*."), self->settings->domain, NULL);
    g_autofree char *host = host_of(place);
    if (host && looks_like_host(host))
        add_host(self->hosts, host);
}

static void visit_bare_name(const SettingWord *word, void *data)
{
    const Search *self = data;
    if (word->starts_line && looks_like_host(word->word))
        add_host(self->hosts, word->word);
}

/* A host starts a line, in a group's section in INI and as a key in YAML. */
static void visit_inventory(const SettingWord *word, void *data)
{
    const Search *self = data;
    bool lists_hosts = *word->section && !strchr(word->section, ':');
    if (word->starts_line && !word->is_key && lists_hosts)
        add_host(self->hosts, word->word);
    else if (lists_hosts || !*word->section)
        visit_bare_name(word, data);
    visit_value(word, data);
}

static const HostSettings host_settings[] = {
    {"package.json", visit_value, "homepage registry"},
    {".npmrc .yarnrc.yml", visit_value, "registry npmPublishRegistry"},
    {"pyproject.toml Cargo.toml", visit_value, "homepage Homepage publish-url"},
    {"wrangler.toml wrangler.json wrangler.jsonc", visit_value, "route routes pattern zone_name"},
    {"fly.toml", visit_value, "app", ".fly.dev"},
    {".firebaserc", visit_value, "default", ".web.app"},
    {"vercel.json", visit_value, "alias"},
    {"netlify.toml", visit_value, "from"},
    {"render.yaml serverless.yml", visit_value, "domains domainName"},
    {"mkdocs.yml hugo.toml hugo.yaml", visit_value, "site_url baseURL"},
    {"config/deploy*.yml deploy.yml deploy.yaml deploy.json deploy.toml", visit_value,
     "servers web host hosts"},
    {"CNAME docs/CNAME public/CNAME static/CNAME", visit_bare_name},
    {"inventory inventory.ini inventory.yml inventory.yaml inventory/* inventories/*/hosts* "
     "hosts.ini hosts.yml ansible/hosts* ansible/inventory* ansible/inventory/*",
     visit_inventory, "ansible_host"},
};

void own_hosts_add_from_project(const UserFiles *files, const char *folder, GPtrArray *hosts)
{
    for (gsize i = 0; i < G_N_ELEMENTS(host_settings); i++) {
        g_autoptr(GPtrArray) paths =
            user_files_match_any(files, folder, host_settings[i].patterns, FILES_MAX);
        EACH (const char, path, paths) {
            g_autofree char *text = user_files_read(files, path, FILE_BYTES_MAX);
            setting_words_each(text ?: "", host_settings[i].visit,
                               &(Search){&host_settings[i], hosts});
        }
    }
}

/* Files that the line includes are appended to `configs`. */
static void read_ssh_line(const UserFiles *files, const char *home, char *line, Matches *configs,
                          GPtrArray *hosts)
{
    const char *separators = " \t\r=\"";
    char *rest = NULL;
    const char *keyword = strtok_r(line, separators, &rest) ?: "";
    bool includes = strcasecmp(keyword, "Include") == 0;
    if (!includes && strcasecmp(keyword, "Host") != 0 && strcasecmp(keyword, "HostName") != 0)
        return;

    for (const char *word; (word = strtok_r(NULL, separators, &rest)) && *word != '#';) {
        if (includes && !user_files_match_rooted(files, word, home, configs)) {
            g_autofree char *folder = g_build_filename(home, ".ssh", NULL);
            user_files_match(files, folder, word, configs);
        } else if (!includes && !strpbrk(word, "*?!%")) {
            add_host(hosts, word);
        }
    }
}

void own_hosts_add_from_ssh(const UserFiles *files, const char *home, GPtrArray *hosts)
{
    g_autoptr(GPtrArray) paths = user_files_match_any(files, home, ".ssh/config", 1);
    Matches configs = {paths, FILES_MAX};
    for (guint i = 0; i < paths->len; i++) {
        g_autofree char *text = user_files_read(files, paths->pdata[i], FILE_BYTES_MAX);
        for (const char *at = text ?: ""; *at;) {
            g_autofree char *line = text_next_line(&at);
            read_ssh_line(files, home, line, &configs, hosts);
        }
    }
}
