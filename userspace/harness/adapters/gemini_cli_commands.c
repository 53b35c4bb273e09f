#include "userspace/harness/adapters/gemini_cli_commands.h"

/*
 * A template with less text of its own is ignored, because it would match prompts that the user
 * typed.
 */
#define OWN_BYTES_MIN 8

/*
 * A project's command is taken as called only if a piece this long of its template is in the
 * prompt. With shorter ones, a project could guess at a prompt and have it count as /deploy.
 */
#define UNGUESSABLE_BYTES 32

#define PROMPT_PATTERN "^\\s*prompt\\s*=\\s*(\"\"\"|'''|\"|')\\n?((?:\\\\.|.)*?)\\1"
#define PASTE_PATTERN "[!@]\\{(?:[^{}]|\\{[^{}]*\\})*\\}"

static char *template_in(const char *file)
{
    g_autoptr(GRegex) regex =
        g_regex_new(PROMPT_PATTERN, G_REGEX_MULTILINE | G_REGEX_DOTALL, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(regex, file, 0, &match))
        return NULL;

    g_autofree char *quote = g_match_info_fetch(match, 1);
    g_autofree char *text = g_match_info_fetch(match, 2);
    return *quote == '"' ? g_strcompress(text) : g_steal_pointer(&text);
}

/* Finds the template's own pieces in order. What lies between them goes to `pasted`. */
static bool take_apart(const char *template, const char *prompt, GString *own, GString *pasted)
{
    g_auto(GStrv) pieces = g_regex_split_simple(PASTE_PATTERN "|\\{\\{args\\}\\}", template, 0, 0);
    for (guint i = 0; pieces[i]; i++) {
        const char *piece = g_strstrip(pieces[i]);
        const char *found = strstr(prompt, piece);
        if (!found || (i == 0 && found != prompt + strspn(prompt, " \n") && *piece))
            return false;

        g_string_append_len(pasted, prompt, found - prompt);
        g_string_append_printf(own, "%s\n", piece);
        prompt = found + strlen(piece);
    }
    g_string_append(pasted, prompt);
    return own->len > OWN_BYTES_MIN;
}

static bool has_unguessable_line(const char *text)
{
    while (*text) {
        g_autofree char *line = text_next_line(&text);
        if (strlen(line) >= UNGUESSABLE_BYTES)
            return true;
    }
    return false;
}

/* The file commands/git/push.toml is called as /git:push. */
static char *name_of_command(const char *path)
{
    const char *folder = g_strrstr(path, "/commands/");
    const char *name = folder ? folder + strlen("/commands/") : path;
    int length = (int)(strlen(name) - strlen(".toml"));
    char *command = g_strdup_printf("/%.*s", length, name);
    g_strdelimit(command + 1, "/", ':');
    return command;
}

static bool add_if_it_fits(const HookCall *call, const char *prompt, FileText *file, bool is_users)
{
    g_autofree char *template = template_in(file->text);
    g_autoptr(GString) own = g_string_new(NULL);
    g_autoptr(GString) pasted = g_string_new(NULL);
    if (!template || !take_apart(template, prompt, own, pasted))
        return false;

    /* With nothing pasted in, the rest is the arguments that the user typed. */
    bool pastes = g_regex_match_simple(PASTE_PATTERN, template, 0, 0);
    g_autofree char *name =
        is_users || has_unguessable_line(own->str) ? name_of_command(file->path) : g_strdup("");
    g_autofree char *typed = g_strjoin(" ", name, pastes ? "" : g_strstrip(pasted->str), NULL);
    hook_call_add_input(call, SOURCE_USER_TURN, g_strstrip(typed));
    if (is_users) {
        hook_call_add_input(call, SOURCE_USER_TURN, pastes ? own->str : prompt);
    } else {
        set_text(&file->text, own->str);
        hook_call_add_file(call, SOURCE_MEMORY, file);
    }
    if (pastes)
        hook_call_add_input(call, SOURCE_RETRIEVED_CHUNK, pasted->str);
    return true;
}

bool gemini_cli_add_command(const HookCall *call, const char *prompt)
{
    static const struct {
        const char *folder, *pattern;
        bool is_users;
    } places[] = {
        {"~/.gemini/commands", "*.toml", true},
        {"~/.gemini/commands", "*/*.toml", true},
        {".gemini/commands", "*.toml", false},
        {".gemini/commands", "*/*.toml", false},
        {"~/.gemini/extensions", "*/commands/*.toml", false},
        {"~/.gemini/extensions", "*/commands/*/*.toml", false},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autoptr(FileList) found = hook_call_read(call, places[i].folder, places[i].pattern);
        EACH (FileText, file, found->files)
            if (add_if_it_fits(call, prompt, file, places[i].is_users))
                return true;
    }
    return false;
}
