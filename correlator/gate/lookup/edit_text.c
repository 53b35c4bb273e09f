#include "correlator/gate/lookup/edit_text.h"

#include "correlator/base/paths.h"

#define NEW_TEXT_MEMBERS "content new_string newString new_str new_source newText text file_text"
#define OLD_TEXT_MEMBERS "old_string oldString old_str oldText"
#define PATCH_MEMBERS "command input patch patchText"

static void gather(Json *value, const char *name, const char *members, GString *out)
{
    if (json_object_is_type(value, json_type_object)) {
        json_object_object_foreach (value, key, member)
            gather(member, key, members, out);
    } else if (json_object_is_type(value, json_type_string) && is_one_of(name, members)) {
        g_string_append_printf(out, "%s\n", json_object_get_string(value));
    }
    for (gsize i = 0; i < items_count(value); i++)
        gather(item_at(value, i), name, members, out);
}

/* Appends the lines of a patch in the format of Codex that have that sign, and are for `path`. */
static void append_patch_lines(const char *patch, const char *path, char sign, GString *out)
{
    bool inside = false;
    for (char *line; (line = text_next_line(&patch)); g_free(line)) {
        if (g_str_has_prefix(line, "*** "))
            inside = g_str_has_suffix(line, path_leaf(path));
        else if (inside && *line == sign)
            g_string_append_printf(out, "%s\n", line + 1);
    }
}

static bool is_patch(const char *text)
{
    return g_str_has_prefix(text + strspn(text, " \n"), "*** Begin Patch");
}

void edit_text_added_by(const char *text, const char *path, GString *out)
{
    if (is_patch(text))
        append_patch_lines(text, path, '+', out);
    else
        g_string_append(out, text);
}

void edit_text_added(Json *arguments, const char *path, GString *out)
{
    g_autoptr(GString) text = g_string_new(NULL);
    gather(arguments, "input", NEW_TEXT_MEMBERS " " PATCH_MEMBERS, text);
    edit_text_added_by(text->str, path, out);
}

void edit_text_removed(Json *arguments, const char *path, GString *out)
{
    g_autoptr(GString) patch = g_string_new(NULL);
    gather(arguments, "input", PATCH_MEMBERS, patch);
    if (is_patch(patch->str))
        append_patch_lines(patch->str, path, '-', out);
    gather(arguments, NULL, OLD_TEXT_MEMBERS, out);
}
