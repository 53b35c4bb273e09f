#include "userspace/launch/destinations.h"

#include "correlator/text/paths.h"

#define FILE_BYTES_MAX ((gsize)256 << 10)
#define DESTINATIONS_MAX 256

static const char *const variables[] = {
    "http_proxy",          "https_proxy",  "all_proxy",
    "npm_config_registry", "goproxy",      "pip_index_url",
    "pip_extra_index_url", "uv_index_url", NULL,
};

/* Relative ones are looked for in the workspace and in the home folder. */
static const char *const files[] = {
    ".npmrc",   ".yarnrc.yml",   ".pip/pip.conf",      ".config/pip/pip.conf",
    ".condarc", "/etc/pip.conf", ".cargo/config.toml", "/etc/npmrc",
};

static void add_urls(GPtrArray *hosts, const char *text)
{
    for (const char *at = text; at && (at = strstr(at, "://")); at += 3) {
        g_autofree char *rest = g_strndup(at + 3, strcspn(at + 3, " \t\r\n\"',"));
        g_autofree char *host = host_of(rest);
        if (host)
            list_add_once(hosts, host, DESTINATIONS_MAX);
    }
}

static void add_lines(GPtrArray *hosts, const char *text, bool git)
{
    g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", -1);
    for (char **line = lines; *line; line++) {
        const char *setting = g_strstrip(*line);
        const char *sign = strchr(setting, '=');
        bool remote =
            sign && (g_str_has_prefix(setting, "url") || g_str_has_prefix(setting, "pushurl"));
        const char *url = remote ? sign + 1 + strspn(sign + 1, " \t\"") : "";
        g_autofree char *as_url = git && url[strcspn(url, ":/")] == ':' && !strstr(url, "://")
                                      ? g_strconcat("ssh://", url, NULL)
                                      : NULL;
        if (!strchr("#;", *setting) && (remote || !git))
            add_urls(hosts, as_url ?: setting);
    }
}

/* In a linked work tree, .git is a file that leads to the main repository. */
static char *git_config(const Account *account, const char *folder)
{
    g_autofree char *git = g_build_filename(folder, ".git", NULL);
    g_autofree char *link = account_read_file(account, git, PATH_MAX);
    bool linked = link && g_str_has_prefix(link, "gitdir: ");
    g_autofree char *repository =
        linked ? path_resolve(g_strchomp(link) + strlen("gitdir: "), folder, NULL) : g_strdup(git);
    g_autofree char *path = g_build_filename(
        repository, strstr(repository, "/worktrees/") ? "../../config" : "config", NULL);
    return account_read_file(account, path, FILE_BYTES_MAX);
}

GPtrArray *destinations_find(const Account *account, const char *cwd, char **environment)
{
    GPtrArray *hosts = g_ptr_array_new_with_free_func(g_free);
    for (char **entry = environment; *entry; entry++) {
        g_autofree char *name = g_strndup(*entry, strcspn(*entry, "="));
        const char *value = *entry + strlen(name) + ((*entry)[strlen(name)] == '=');
        g_autofree char *url = g_strconcat(strstr(value, "://") ? "" : "http://", value, NULL);
        if (name_index(variables, name) >= 0)
            add_urls(hosts, url);
    }
    for (gsize i = 0; i < 2 * G_N_ELEMENTS(files); i++) {
        g_autofree char *path = path_resolve(files[i / 2], i % 2 ? cwd : account->home, NULL);
        g_autofree char *text = account_read_file(account, path, FILE_BYTES_MAX);
        add_lines(hosts, text, false);
    }
    g_autofree char *folder = g_strdup(cwd);
    g_autofree char *config = NULL;
    while (!(config = git_config(account, folder)) && strchr(folder + (*folder != '\0'), '/'))
        *strrchr(folder, '/') = '\0';
    add_lines(hosts, config, true);
    return hosts;
}
