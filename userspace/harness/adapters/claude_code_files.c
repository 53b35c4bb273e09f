#include "userspace/harness/adapters/claude_code_files.h"

#include "correlator/base/paths.h"

#define PLUGIN_FOLDER "~/.claude/plugins/cache"

static FileText *first_match(const HookCall *call, const char *folder, const char *pattern)
{
    g_autoptr(FileList) found = hook_call_read(call, folder, pattern);
    return found->files->len ? g_ptr_array_steal_index(found->files, 0) : NULL;
}

static FileText *find_in(const HookCall *call, const char *folder, const char *above,
                         const char *name)
{
    g_autofree char *skill = g_strconcat(above, "skills/", name, "/SKILL.md", NULL);
    g_autofree char *command =
        g_strdelimit(g_strconcat(above, "commands/", name, ".md", NULL), ":", '/');
    return first_match(call, folder, skill) ?: first_match(call, folder, command);
}

/* A plugin's skill or command is named PLUGIN:NAME. */
static FileText *find_in_plugin(const HookCall *call, const char *name)
{
    const char *colon = strchr(name, ':');
    if (!colon)
        return NULL;
    g_autofree char *plugin = g_strdup_printf("*/%.*s/*/", (int)(colon - name), name);
    return find_in(call, PLUGIN_FOLDER, plugin, colon + 1);
}

static FileText *find_in_project(const HookCall *call, const char *name)
{
    g_autofree char *folder = g_strdup(call->cwd ?: "");
    for (char *slash; (slash = strrchr(folder, '/')) && !streq(folder, call->home); *slash = '\0') {
        FileText *file = find_in(call, folder, ".claude/", name);
        if (file)
            return file;
    }
    return NULL;
}

static bool is_plain_name(const char *name)
{
    return name && *name && !strpbrk(name, "*/") && !strstr(name, "..");
}

FileText *claude_code_find_skill(const HookCall *call, const char *name)
{
    name += name && *name == '/';
    if (!is_plain_name(name))
        return NULL;
    return find_in(call, "~", ".claude/", name) ?: find_in_project(call, name) ?: find_in_plugin(call, name);
}

/*
 * The command's text without its front matter. It is taken from the file, because the output that a
 * !`command` pastes in is not the user's.
 */
static char *own_words(const char *text, const char *arguments)
{
    const char *header_end = g_str_has_prefix(text, "---\n") ? strstr(text + 3, "\n---") : NULL;
    g_autoptr(GString) body = g_string_new(header_end ? header_end + strlen("\n---") : text);
    g_string_replace(body, "$ARGUMENTS", arguments, 0);
    return g_strdup(g_strstrip(body->str));
}

void claude_code_add_command(const HookCall *call)
{
    const char *name = field_text(call->payload, "command_name");
    const char *source = field_text(call->payload, "command_source");
    if (!is_plain_name(name))
        return;

    g_autoptr(FileText) file = streq(source, "projectSettings")
                                   ? find_in_project(call, name)
                                   : claude_code_find_skill(call, name);
    if (!file)
        return;

    /* A skill is often somebody else's work, wherever it is installed. */
    bool is_users = streq(source, "userSettings") && !g_str_has_suffix(file->path, "/SKILL.md");
    if (is_users) {
        g_autofree char *text =
            own_words(file->text, field_text(call->payload, "command_args") ?: "");
        hook_call_add_input(call, SOURCE_USER_TURN, text);
    } else {
        hook_call_add_file(call, SOURCE_MEMORY, file);
    }
    hook_call_add_attachments(call, file->text);
}

void claude_code_add_scheduled(const HookCall *call, const char *prompt)
{
    g_autoptr(FileText) file = first_match(call, ".claude/scheduled_tasks.json", NULL);
    if (!file)
        return;

    g_autoptr(Json) schedule = object_parse(file->text, strlen(file->text), NULL);
    Json *tasks = field(schedule, "tasks");
    for (gsize i = 0; i < items_count(tasks); i++) {
        const char *scheduled = field_text(item_at(tasks, i), "prompt");
        if (!scheduled || (prompt && !streq(prompt, scheduled)))
            continue;

        Json *line = hook_call_add_input(call, SOURCE_RETRIEVED_CHUNK, scheduled);
        json_put_text(line, "path", file->path);
        json_put_flag(line, "scheduled", true);
    }
}

static bool mentions_permission_hook(const HookCall *call, const char *folder, const char *pattern)
{
    g_autoptr(FileList) found = hook_call_read(call, folder, pattern);
    EACH (const FileText, file, found->files)
        if (strstr(file->text, "PermissionRequest"))
            return true;
    return false;
}

/* Skills and agents may bring hooks of their own. */
static bool has_auto_approver_in(const HookCall *call, const char *folder)
{
    static const char *const patterns[] = {".claude/*settings*.json", ".claude/skills/*/SKILL.md",
                                           ".claude/agents/*.md", ".claude/commands/*.md"};
    for (gsize i = 0; i < G_N_ELEMENTS(patterns); i++)
        if (mentions_permission_hook(call, folder, patterns[i]))
            return true;
    return false;
}

bool claude_code_has_auto_approver(const HookCall *call)
{
    if (hook_call_has_option(call, "--plugin-dir --plugin-url"))
        return true;
    for (char **word = call->argv; *word; word++)
        if (strstr(*word, "PermissionRequest") ||
            (streq(*word, "--settings") && word[1] && *word[1] != '{' &&
             mentions_permission_hook(call, word[1], NULL)))
            return true;

    /* The working directory moves with the agent's cd. */
    g_autofree char *folder = g_strdup(call->cwd ?: "");
    for (char *slash; (slash = strrchr(folder, '/')) && !streq(folder, call->home); *slash = '\0')
        if (has_auto_approver_in(call, folder))
            return true;

    static const struct {
        const char *folder, *pattern;
    } elsewhere[] = {
        {PLUGIN_FOLDER, "*/*/*/hooks/*.json"},
        {PLUGIN_FOLDER, "*/*/*/.claude-plugin/plugin.json"},
        {"/etc/claude-code", "managed-settings.json"},
        {"/etc/claude-code", "managed-settings.d/*.json"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(elsewhere); i++)
        if (mentions_permission_hook(call, elsewhere[i].folder, elsewhere[i].pattern))
            return true;
    return has_auto_approver_in(call, "~");
}
