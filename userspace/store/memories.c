#include "userspace/store/memories.h"

#define ID_DIGITS 16
#define ENTRIES_MAX 20000

static char *family_of(guint32 uid)
{
    return g_strdup_printf("memory %u", uid);
}

/* A line goes by its text, so that it is known again in a copy of its file. */
static char *id_of_line(const char *line)
{
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, line, -1);
    return g_strdup_printf("f%.*s", 2 * ID_DIGITS, sum);
}

Json *memories_of_line(Store *store, guint32 uid, const char *line)
{
    g_autofree char *family = family_of(uid);
    g_autofree char *id = id_of_line(line);
    g_autoptr(Json) found = store_state(store, family, id, NULL);
    return json_object_get(field(found, id));
}

bool memories_keep(Store *store, guint32 uid, Json *proposal, GError **error)
{
    const char *text = field_text(proposal, "text");
    bool of_file = field(proposal, "path") != NULL;
    if (!of_file && strlen(text) > MEMORY_TEXT_BYTES_MAX)
        return fail(error, "the text is larger than the limit of 16 KiB");
    g_autofree char *family = family_of(uid);
    /* The last half is kept for what is denied, so that no flood of harmless lines hides an
     * instruction.
     */
    if (store_state_count(store, family) >=
        (field(proposal, "reason") ? ENTRIES_MAX : ENTRIES_MAX / 2))
        return of_file && !field(proposal, "reason")
                   ? true
                   : fail(error, "this user's memory has reached its limit of entries");
    g_autoptr(Json) earlier = of_file ? memories_of_line(store, uid, text) : NULL;
    /* Writing a line again does not clear its name, unless the user said it. */
    bool stands = streq(field_text(earlier, "trust"), "untrusted") &&
                  !streq(field_text(proposal, "trust"), "trusted");
    g_autofree char *id = of_file && !stands
                              ? id_of_line(text)
                              : g_strdup_printf("m%08x%08x", g_random_int(), g_random_int());
    json_put_text(proposal, "id", id);
    json_put_time(proposal, "ts", g_get_real_time());
    return store_put_state(store, family, id, proposal, error);
}

static int by_time(const void *a, const void *b)
{
    return g_strcmp0(field_text(*(Json *const *)a, "ts"), field_text(*(Json *const *)b, "ts"));
}

static bool is_concerned(Json *entry, const char *verb, const char *agent, const char *id)
{
    bool of_file = field(entry, "path") != NULL;
    bool in_force =
        (!field(entry, "reason") || field(entry, "trusted_at")) && !field(entry, "revoked_at");
    if (id ? !g_str_has_prefix(field_text(entry, "id") ?: "", id)
           : agent && !streq(field_text(entry, "agent"), agent))
        return false;
    return !is_one_of(verb, "list load") || (in_force && !of_file);
}

static bool amend(Store *store, const char *family, Json *entries, bool trusts, GError **error)
{
    Json *entry = item_at(entries, 0);
    if (items_count(entries) != 1)
        return fail(error, "%s entry has that id; `sidelight memory audit` lists them",
                    entry ? "more than one" : "no");
    json_object_object_del(entry, trusts ? "revoked_at" : "trusted_at");
    json_put_time(entry, trusts ? "trusted_at" : "revoked_at", g_get_real_time());
    json_put_text(entry, "trust", trusts ? "trusted" : "untrusted");
    return store_put_state(store, family, field_text(entry, "id"), entry, error);
}

Json *memories_serve(Store *store, guint32 uid, const char *verb, const char *agent, const char *id,
                     GError **error)
{
    bool amends = is_one_of(verb, "revoke trust");
    if (amends ? !id || !*id : !is_one_of(verb, "list load audit")) {
        fail(error, amends ? "expected an entry's id"
                           : "expected add, load, list, audit, revoke or trust");
        return NULL;
    }
    g_autofree char *family = family_of(uid);
    g_autoptr(Json) all = store_state(store, family, NULL, error);
    if (!all)
        return NULL;
    g_autoptr(Json) entries = json_object_new_array();
    json_object_object_foreach (all, name, entry)
        if (name && is_concerned(entry, verb, agent, id))
            json_push(entries, json_object_get(entry));
    json_object_array_sort(entries, by_time);
    for (gsize i = 0; streq(verb, "load") && i < items_count(entries); i++) {
        Json *each = item_at(entries, i);
        g_autofree char *wrapped = memory_wrap(field_text(each, "text"), memories_provenance(each));
        json_put_text(each, "wrapped", wrapped);
    }
    return !amends || amend(store, family, entries, streq(verb, "trust"), error)
               ? g_steal_pointer(&entries)
               : NULL;
}

Provenance memories_provenance(Json *entry)
{
    return field(entry, "revoked_at")   ? PROVENANCE_TOOL
           : field(entry, "trusted_at") ? PROVENANCE_USER_DIRECT
                                        : provenance_named(field_text(entry, "provenance"));
}

Json *memories_as_input(Json *entry)
{
    static const char *const members[] = {"id",     "ts",    "path",    "session",
                                          "action", "input", "channel", "origin"};
    Json *line = log_event_new(LOG_INPUT, 0);
    json_put_copy(line, "id", entry, "id");
    json_put_text(line, "source", source_names[SOURCE_MEMORY]);
    json_put_copy(line, "text", entry, "text");
    json_put_text(line, "provenance", provenance_names[memories_provenance(entry)]);
    Json *planted = json_put(line, "planted", json_object_new_object());
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++)
        json_put_copy(planted, members[i], entry, members[i]);
    return line;
}
