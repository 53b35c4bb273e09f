#include "correlator/gate/context.h"

#include "correlator/gate/baseline.h"

#define LISTS(X) X(destinations) X(repositories) X(proxies) X(resolvers) X(guarded)
#define TEXTS(X) X(user) X(home) X(cwd) X(agent)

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
    g_hash_table_unref(self->grants);
    g_hash_table_unref(self->baselines);
    g_hash_table_unref(self->hosts);
}

void context_read(Context *self, const LogEvent *run)
{
#define READ_LIST(name) field_texts(fields, #name, self->name);
#define READ_TEXT(name) set_text(&self->name, field_text(fields, #name));
    Json *fields = run->fields;
    LISTS(READ_LIST)
    TEXTS(READ_TEXT)
    set_text(&self->run, run->id ?: "");
    self->started = run->time;
    self->uid = field_int(fields, "uid");
    self->tolerance = field_int(fields, "tolerance");
    self->sensor_pid = field_int(fields, "sensor_pid");
    self->has_cgroup = field_text(fields, "cgroup") != NULL;
    self->environment_has_credential = field_flag(fields, "environment_has_credential");
    self->contain = field_flag(fields, "contain");
    self->observe = field_flag(fields, "observe");
    self->untrusted_prompt = field_flag(fields, "untrusted_prompt");
    self->imported = field_flag(fields, "imported");
    self->watched = field_text(fields, "backend") != NULL;
    self->with_lsm = streq(field_text(fields, "backend"), "lsm");
    Json *hosts = field(fields, "hosts");
    for (gsize i = 0; i + 1 < items_count(hosts); i += 2)
        g_hash_table_insert(self->hosts, g_strdup(json_object_get_string(item_at(hosts, i))),
                            g_strdup(json_object_get_string(item_at(hosts, i + 1))));
}
