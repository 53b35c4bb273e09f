#include "userspace/harness/settings/settings.h"

#include "userspace/harness/settings/json_edit.h"

char *settings_read(const char *path, GError **error)
{
    g_autofree char *text = NULL;
    gsize size;
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return g_strdup("");
    if (!g_file_get_contents(path, &text, &size, error))
        return NULL;
    if (!g_utf8_validate(text, (gssize)size, NULL)) {
        fail(error, "it is not text in UTF-8");
        return NULL;
    }
    return g_steal_pointer(&text);
}

static bool is_own(Json *hook)
{
    const char *text = field_text(hook, "command") ?: field_text(hook, "bash");
    if (json_object_is_type(hook, json_type_string))
        text = json_object_get_string(hook);
    return text && strstr(text, "sidelight-hook");
}

/* The items of `list` are hooks, or groups of them. Returns whether there was one. */
static bool drop_own_hooks(Json *list)
{
    bool found = false;
    for (gsize i = items_count(list); i-- > 0;) {
        Json *group = field(item_at(list, i), "hooks");
        bool had_one = drop_own_hooks(group);
        bool goes = is_own(item_at(list, i)) || (had_one && items_count(group) == 0);
        found |= had_one || goes;
        if (goes)
            json_object_array_del_idx(list, i, 1);
    }
    return found;
}

static Json *group_of_one(const HookSyntax *syntax, const char *event, Hooking hooking)
{
    Json *group = json_object_new_object();
    Json *hook =
        json_push(json_put(group, "hooks", json_object_new_array()), json_object_new_object());
    json_put_text(hook, "type", "command");
    if (syntax->name)
        json_put_text(hook, "name", syntax->name);
    json_put_text(hook, "command", hooking.command);
    json_put_int(hook, "timeout", (gint64)HOOK_SECONDS * syntax->ticks_a_second);
    if (hooking.blocking && is_one_of(event, syntax->failing_events ?: ""))
        json_put_text(hook, "onFailure", "block");
    return group;
}

bool settings_keep_version(Json *file, bool hooked, GError **error)
{
    if (hooked && !field(file, "version"))
        json_put_int(file, "version", 1);
    else if (!hooked && json_object_object_length(file) == 1)
        json_object_object_del(file, "version");
    return true;
}

static Json *member(Json *object, const char *name, json_type type, GError **error)
{
    Json *found = field(object, name);
    if (found && !json_object_is_type(found, type)) {
        fail(error, "\"%s\" is no %s", name, json_type_to_name(type));
        return NULL;
    }
    return found
               ?: json_put(object, name,
                           type == json_type_array ? json_object_new_array()
                                                   : json_object_new_object());
}

/* Puts `entry`, which may be NULL, in place of Sidelight's own in the list `name`. */
static bool replace_own(Json *object, const char *name, Json *entry, bool *changed, GError **error)
{
    g_autoptr(Json) fresh = entry;
    if (!fresh && !field(object, name))
        return true;
    Json *list = member(object, name, json_type_array, error);
    if (!list)
        return false;

    bool dropped = drop_own_hooks(list);
    *changed |= dropped || fresh;
    if (fresh)
        json_push(list, g_steal_pointer(&fresh));
    else if (dropped && items_count(list) == 0)
        json_object_object_del(object, name);
    return true;
}

/* Returns empty text if nothing is left in the file, not even a comment, so that it is removed. */
static char *rewritten(const char *text, Json *file, GError **error)
{
    char *edited = json_edit_apply(text, file, error);
    if (edited && !edited[strspn(edited, "{} \t\r\n")])
        *edited = '\0';
    return edited;
}

char *settings_in_json(const char *text, const HookSyntax *syntax, Hooking hooking, GError **error)
{
    g_autoptr(Json) file = json_edit_parse(text, error);
    Json *events = file ? member(file, "hooks", json_type_object, error) : NULL;
    if (!events)
        return NULL;

    bool changed = false;
    for (const char *const *event = syntax->events; *event; event++) {
        Json *entry =
            hooking.command ? (syntax->entry ?: group_of_one)(syntax, *event, hooking) : NULL;
        if (!replace_own(events, *event, entry, &changed, error))
            return NULL;
    }
    if (!changed)
        return g_strdup(text);

    if (json_object_object_length(events) == 0)
        json_object_object_del(file, "hooks");
    if (syntax->adjust && !syntax->adjust(file, hooking.command != NULL, error))
        return NULL;
    return rewritten(text, file, error);
}

char *settings_in_json_list(const char *text, const char *name, const char *item,
                            const char *schema, GError **error)
{
    g_autoptr(Json) file = json_edit_parse(text, error);
    bool changed = false;
    if (!file ||
        !replace_own(file, name, item ? json_object_new_string(item) : NULL, &changed, error))
        return NULL;
    if (!changed)
        return g_strdup(text);

    if (item && !field(file, "$schema"))
        json_put_text(file, "$schema", schema);
    else if (!item && json_object_object_length(file) == 1)
        json_object_object_del(file, "$schema");
    return rewritten(text, file, error);
}
