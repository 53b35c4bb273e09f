#include "correlator/session/context.h"

#include "correlator/session/baseline.h"

#define LISTS(X)                                                                                   \
    X(destinations)                                                                                \
    X(repositories)                                                                                \
    X(proxies)                                                                                     \
    X(resolvers)                                                                                   \
    X(networks) X(search_domains) X(guarded) X(own_hosts) X(default_branches) X(packages)
#define TEXTS(X) X(host) X(user) X(home) X(cwd) X(agent) X(project)

void context_init(Context *self)
{
#define MAKE(name) self->name = g_ptr_array_new_with_free_func(g_free);
    LISTS(MAKE)
    self->run = g_strdup("");
    self->grants = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    self->baselines =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)baseline_free);
    self->hosts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void context_clear(Context *self)
{
#define FREE_LIST(name) g_ptr_array_unref(self->name);
#define FREE_TEXT(name) g_free(self->name);
    LISTS(FREE_LIST)
    TEXTS(FREE_TEXT)
    g_free(self->run);
    g_clear_pointer(&self->work, work_free);
    g_hash_table_unref(self->grants);
    g_hash_table_unref(self->baselines);
    g_hash_table_unref(self->hosts);
}

static void replace_list(GPtrArray *list, Json *texts)
{
    g_ptr_array_set_size(list, 0);
    json_texts(texts, list);
}

void context_take_snapshot(Context *self, const HostSnapshot *snapshot)
{
    set_text(&self->project, snapshot->project);
    replace_list(self->own_hosts, snapshot->own_hosts);
    replace_list(self->default_branches, snapshot->default_branches);
    replace_list(self->packages, snapshot->packages);
    bool is_of_project_alone = snapshot->project && !snapshot->user;
    if (is_of_project_alone)
        return;

    self->uid = snapshot->uid;
    set_text(&self->user, snapshot->user);
    set_text(&self->home, snapshot->home);
    set_text(&self->cwd, snapshot->cwd);
    self->environment_has_credential = snapshot->environment_has_credential;
    replace_list(self->destinations, snapshot->destinations);
    replace_list(self->repositories, snapshot->repositories);
    replace_list(self->proxies, snapshot->proxies);
    replace_list(self->networks, snapshot->networks);
    replace_list(self->resolvers, snapshot->resolvers);
    replace_list(self->search_domains, snapshot->search_domains);

    g_autoptr(GPtrArray) hosts = list_new();
    json_texts(snapshot->hosts, hosts);
    for (guint i = 0; i + 1 < hosts->len; i += 2)
        g_hash_table_insert(self->hosts, g_strdup(hosts->pdata[i]), g_strdup(hosts->pdata[i + 1]));
}

void context_take_run(Context *self, const RunInfo *run)
{
    context_take_snapshot(self, &run->snapshot);
    set_text(&self->run, run->id ?: "");
    set_text(&self->agent, run->agent);
    set_text(&self->host, run->host);
    replace_list(self->guarded, run->guarded);
    self->started = run->started;
    self->tolerance = run->tolerance;
    self->remembered_bytes = run->remembered_bytes;
    self->sensor_pid = run->sensor_pid;
    self->worker_pid = run->worker_pid;
    self->has_cgroup = run->cgroup != NULL;
    self->is_late = run->late;
    self->contain = run->contain;
    self->observe = run->observe;
    self->untrusted_prompt = run->untrusted_prompt;
    self->imported = run->imported;
    self->watched = run->backend != NULL;
    self->with_lsm = streq(run->backend, "lsm");
}
