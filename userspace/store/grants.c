#include "userspace/store/grants.h"

#include "correlator/events/log_event.h"

#define FAMILY "grant "

static char *family_of(guint32 uid)
{
    return g_strdup_printf(FAMILY "%u", uid);
}

bool grants_keep(Store *store, guint32 uid, Json *grants, Micros now, GError **error)
{
    g_autofree char *family = family_of(uid);
    for (gsize i = 0; i < items_count(grants); i++) {
        Json *grant = item_at(grants, i);
        json_put_time(grant, "ts", now);
        if (!store_put_state(store, family, field_text(grant, "id"), grant, error))
            return false;
    }
    return true;
}

Json *grants_keys(Store *store, guint32 uid)
{
    g_autoptr(Json) grants = grants_serve(store, uid, NULL, NULL);
    Json *keys = json_object_new_array();
    for (gsize i = 0; i < items_count(grants); i++)
        json_push(keys, json_object_get(field(item_at(grants, i), "id")));
    return keys;
}

static bool is_meant(Json *grant, const char *id)
{
    return *id && (g_str_has_prefix(field_text(grant, "id") ?: "", id) ||
                   streq(field_text(grant, "request"), id));
}

Json *grants_serve(Store *store, guint32 uid, const char *revoked, GError **error)
{
    g_autofree char *family = family_of(uid);
    g_autoptr(Json) all = store_state(store, family, NULL, error);
    if (!all)
        return NULL;

    g_autoptr(Json) grants = json_object_new_array();
    json_object_object_foreach (all, key, grant) {
        if (revoked && !is_meant(grant, revoked))
            continue;
        if (revoked && !store_put_state(store, family, key, NULL, error))
            return NULL;
        json_push(grants, json_object_get(grant));
    }

    if (revoked && items_count(grants) == 0) {
        fail(
            error,
            "no grant has that id; `sidelight grants` lists them, and another user's needs --user");
        return NULL;
    }
    return g_steal_pointer(&grants);
}

Json *grants_of_everybody(Store *store, GError **error)
{
    g_autoptr(GPtrArray) families = store_state_families(store, FAMILY, error);
    g_autoptr(Json) all = families ? json_object_new_array() : NULL;
    for (guint i = 0; families && i < families->len; i++) {
        guint32 uid = (guint32)number_after(families->pdata[i], FAMILY);
        g_autoptr(Json) grants = grants_serve(store, uid, NULL, error);
        if (!grants)
            return NULL;
        for (gsize j = 0; j < items_count(grants); j++)
            json_put_int(json_push(all, json_object_get(item_at(grants, j))), "uid", uid);
    }
    return g_steal_pointer(&all);
}
