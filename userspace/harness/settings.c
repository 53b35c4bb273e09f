#include "userspace/harness/settings.h"

#include "userspace/harness/lines.h"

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

/* Returns whether there was one. */
static bool drop_own_hooks(Json *groups)
{
    bool found = false;
    for (gsize i = items_count(groups); i-- > 0;) {
        Json *hooks = field(item_at(groups, i), "hooks");
        gsize before = items_count(hooks);
        for (gsize j = before; j-- > 0;)
            if (strstr(field_text(item_at(hooks, j), "command") ?: "", "sidelight-hook"))
                json_object_array_del_idx(hooks, j, 1);
        found |= items_count(hooks) < before;
        if (before && !items_count(hooks))
            json_object_array_del_idx(groups, i, 1);
    }
    return found;
}

static void add_own_hook(Json *groups, const char *event, const HookSyntax *syntax, Hooking hooking)
{
    Json *group = json_push(groups, json_object_new_object());
    Json *hook =
        json_push(json_put(group, "hooks", json_object_new_array()), json_object_new_object());
    json_put_text(hook, "type", "command");
    json_put_text(hook, "command", hooking.command);
    json_put_int(hook, "timeout", (gint64)HOOK_SECONDS * syntax->ticks_a_second);
    if (hooking.blocking && streq(event, syntax->failing_event))
        json_put_text(hook, "onFailure", "block");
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

char *settings_in_json(const char *text, const HookSyntax *syntax, Hooking hooking, GError **error)
{
    bool blank = !text[strspn(text, " \t\r\n")];
    g_autoptr(Json) file = blank ? json_object_new_object() : line_parse(text, strlen(text), error);
    Json *events = file ? member(file, "hooks", json_type_object, error) : NULL;
    if (!events)
        return NULL;
    bool changed = hooking.command != NULL;
    g_auto(GStrv) names = g_strsplit(syntax->events, " ", -1);
    for (char **name = names; *name; name++) {
        bool had = field(events, *name) != NULL;
        Json *groups = member(events, *name, json_type_array, error);
        if (!groups)
            return NULL;
        bool dropped = drop_own_hooks(groups);
        changed |= dropped;
        if (hooking.command)
            add_own_hook(groups, *name, syntax, hooking);
        else if ((dropped || !had) && !items_count(groups))
            json_object_object_del(events, *name);
    }
    if (json_object_object_length(events) == 0)
        json_object_object_del(file, "hooks");
    if (!changed || json_object_object_length(file) == 0)
        return g_strdup(changed ? "" : text);
    int flags = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED | JSON_C_TO_STRING_NOSLASHESCAPE;
    return g_strconcat(json_object_to_json_string_ext(file, flags), "\n", NULL);
}
