#include "userspace/store/memories.h"
#include "userspace/store/records/memory.h"

#define SHOWN_ID_BYTES 9
#define ID_DIGITS 16
#define ENTRIES_MAX 20000

static char *family_of(guint32 uid)
{
    return g_strdup_printf("memory %u", uid);
}

/* A line's id is a hash of its text, so that the line is recognised in a copy of its file. */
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

/*
 * A line that is known as untrusted stays so when it is written again, unless the user wrote it.
 * The new entry then gets a random id, so that it does not replace the earlier one.
 */
static char *choose_id(Store *store, guint32 uid, const MemoryProposal *proposal)
{
    g_autoptr(Json) earlier = proposal->path ? memories_of_line(store, uid, proposal->text) : NULL;
    bool earlier_stands = streq(stored_memory_read(earlier).trust, "untrusted") &&
                          proposal->provenance != PROVENANCE_USER_DIRECT;
    if (proposal->path && !earlier_stands)
        return id_of_line(proposal->text);
    return g_strdup_printf("m%08x%08x", g_random_int(), g_random_int());
}

Json *memories_keep(Store *store, guint32 uid, const MemoryProposal *proposal, GError **error)
{
    if (!proposal->path && strlen(proposal->text) > MEMORY_TEXT_BYTES_MAX) {
        fail(error, "the text is larger than the limit of 16 KiB");
        return NULL;
    }

    /*
     * Allowed entries may fill only half of the limit, so that a flood of harmless lines can't keep
     * a denied one from being recorded.
     */
    g_autoptr(Json) entry = memory_proposal_describe(proposal);
    g_autofree char *family = family_of(uid);
    if (store_state_count(store, family) >= (proposal->reason ? ENTRIES_MAX : ENTRIES_MAX / 2)) {
        bool is_harmless_line = proposal->path && !proposal->reason &&
                                proposal->provenance < PROVENANCE_UNTRUSTED_SESSION;
        if (is_harmless_line)
            return g_steal_pointer(&entry);
        fail(error, "this user's memory has reached its limit of entries");
        return NULL;
    }

    g_autofree char *id = choose_id(store, uid, proposal);
    json_put_text(entry, "id", id);
    json_put_time(entry, "ts", g_get_real_time());
    return store_put_state(store, family, id, entry, error) ? g_steal_pointer(&entry) : NULL;
}

static int by_time(const void *a, const void *b)
{
    return g_strcmp0(field_text(*(Json *const *)a, "ts"), field_text(*(Json *const *)b, "ts"));
}

static bool is_concerned(Json *object, const char *verb, const char *agent, const char *id)
{
    StoredMemory entry = stored_memory_read(object);
    if (id && !g_str_has_prefix(entry.id ?: "", id))
        return false;
    if (!id && agent && !streq(entry.agent, agent))
        return false;
    if (!is_one_of(verb, "list load"))
        return true;

    /* A harness reads its memory files itself, so their lines are not served. */
    bool in_force = (!entry.reason || entry.trusted_at) && !entry.revoked_at;
    return in_force && !entry.path;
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
    return store_put_state(store, family, stored_memory_read(entry).id, entry, error);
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
        g_autofree char *wrapped =
            memory_wrap(stored_memory_read(each).text, memories_provenance(each));
        json_put_text(each, "wrapped", wrapped);
    }
    return !amends || amend(store, family, entries, streq(verb, "trust"), error)
               ? g_steal_pointer(&entries)
               : NULL;
}

Provenance memories_provenance(Json *object)
{
    StoredMemory entry = stored_memory_read(object);
    if (entry.revoked_at)
        return PROVENANCE_TOOL;
    if (entry.trusted_at)
        return PROVENANCE_USER_DIRECT;
    return provenance_named(entry.provenance);
}

Json *memories_as_input(Json *entry)
{
    static const char *const members[] = {"id",     "ts",    "path",    "session",
                                          "action", "input", "channel", "origin"};
    g_autoptr(Json) planted = json_object_new_object();
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++)
        json_put_copy(planted, members[i], entry, members[i]);

    /* An input's id is shown to people, so a line's long hash is shortened. */
    StoredMemory stored = stored_memory_read(entry);
    g_autofree char *name = g_strndup(stored.id, stored.path ? SHOWN_ID_BYTES : strlen(stored.id));
    return log_event_write(&(LogEvent){
        LOG_INPUT,
        .id = name,
        .text = stored.text,
        .input = {SOURCE_MEMORY, .provenance = provenance_names[memories_provenance(entry)],
                  .planted = planted},
    });
}
