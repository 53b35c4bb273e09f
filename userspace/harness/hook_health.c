#include "userspace/harness/hook_health.h"

#include <unistd.h>

#include "userspace/harness/settings/json_edit.h"

/* The hook's command, which each kind of file has as a string in JSON's syntax. */
static char *find_command(const char *text)
{
    g_autoptr(GRegex) regex = g_regex_new("(?:command|bash)\"?\\s*[=:]\\s*(\"(?:[^\"\\\\\\n]|\\\\.)"
                                          "*?sidelight-hook'? (?:[^\"\\\\\\n]|\\\\.)*\")",
                                          G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, text, 0, &match))
        return NULL;
    g_autofree char *quoted = g_match_info_fetch(match, 1);
    g_autoptr(Json) command = json_tokener_parse(quoted);
    return g_strdup(json_object_get_string(command));
}

/* The file's statements, in a form in which layout, order and time limits make no difference. */
static char *gist_of(const char *text)
{
    g_autoptr(Json) parsed = json_edit_parse(text, NULL);
    g_auto(GStrv) lines = g_strsplit(
        parsed ? json_object_to_json_string_ext(parsed, JSON_C_TO_STRING_PRETTY) : text, "\n", -1);
    g_autoptr(GList) kept = NULL;
    for (char **line = lines; *line; line++) {
        char *statement = g_strstrip(g_strdelimit(*line, ",", ' '));
        if (*statement && *statement != '#' &&
            !g_str_has_prefix(statement + (*statement == '"'), "timeout"))
            kept = g_list_prepend(kept, statement);
    }

    GString *gist = g_string_new(NULL);
    kept = g_list_sort(kept, (GCompareFunc)strcmp);
    for (const GList *each = kept; each; each = each->next)
        g_string_append(gist, each->data);
    return g_string_free(gist, FALSE);
}

static bool is_as_setup_writes_it(const Harness *harness, const char *text, const char *command)
{
    Hooking hooking = {command, !strstr(command, "--observe")};
    g_autofree char *fresh = harness->settings(text, hooking, NULL);
    g_autofree char *wanted = fresh ? gist_of(fresh) : NULL;
    g_autofree char *present = gist_of(text);
    return streq(wanted, present);
}

static bool is_plain_json(const char *text)
{
    json_tokener *reader = json_tokener_new();
    json_tokener_set_flags(reader, JSON_TOKENER_STRICT);
    g_autoptr(Json) parsed = json_tokener_parse_ex(
        reader, text + (g_str_has_prefix(text, "\uFEFF") ? strlen("\uFEFF") : 0), -1);
    json_tokener_free(reader);
    return parsed != NULL;
}

static bool turns_hooks_off(const char *path)
{
    g_autofree char *text = settings_read(path, NULL);
    g_autoptr(Json) parsed = text ? json_edit_parse(text, NULL) : NULL;
    Json *disabled = field(field(parsed, "hooksConfig"), "disabled");
    return field_flag(parsed, "disableAllHooks") ||
           (disabled && strstr(object_text(disabled), "sidelight"));
}

/* Looks in the settings file, and in the files of the folder that adds to it. */
static char *find_file_that_turns_hooks_off(const Harness *harness)
{
    if (turns_hooks_off(harness->settings_path))
        return g_strdup(harness->settings_path);

    g_autofree char *folder =
        harness->drop_in_path ? g_path_get_dirname(harness->drop_in_path) : NULL;
    g_autoptr(GDir) listing = folder ? g_dir_open(folder, 0, NULL) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (g_str_has_suffix(name, ".json") && turns_hooks_off(path))
            return g_steal_pointer(&path);
    }
    return NULL;
}

char *hook_find_fault(const Harness *harness)
{
    g_autofree char *switched_off_in = find_file_that_turns_hooks_off(harness);
    if (switched_off_in)
        return g_strdup_printf("%s turns its hook off; take that setting out", switched_off_in);

    g_autofree char *text = settings_read(harness->settings_path, NULL);
    if (text && harness->takes_only_plain_json && !is_plain_json(text))
        return g_strdup_printf("it can't read %s; take out comments and trailing commas",
                               harness->settings_path);

    g_autofree char *plugin =
        harness->plugin_path ? settings_read(harness->plugin_path, NULL) : NULL;
    g_autofree char *command = find_command(plugin ?: text ?: "");
    g_auto(GStrv) words = NULL;
    const char *fault = NULL;
    if (!text || !command || !g_shell_parse_argv(command, NULL, &words, NULL))
        fault = "its hook is gone";
    else if (*words[0] == '/' && access(words[0], X_OK) < 0)
        fault = "its hook's program is gone";
    else if (!is_as_setup_writes_it(harness, text, command))
        fault = "its hook misses some events, or is turned off";
    return fault ? g_strdup_printf("%s; run: sudo sidelight setup %s", fault, harness->name) : NULL;
}
