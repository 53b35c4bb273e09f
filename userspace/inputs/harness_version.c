#include "userspace/inputs/harness_version.h"

#include "userspace/inputs/surroundings.h"

#define MODULES "/node_modules/"
#define VERSION_BYTES_MAX 40

static bool is_version(const char *text)
{
    return text && g_ascii_isdigit(*text) && strchr(text, '.') &&
           strlen(text) <= VERSION_BYTES_MAX &&
           !text[strspn(text, G_CSET_DIGITS G_CSET_a_2_z ".-+")];
}

/* The first package in the path, since a harness's own dependencies may lie below it. */
static char *version_of_package(Run *run, const char *program)
{
    const char *name = strstr(program, MODULES) + strlen(MODULES);
    if (g_str_has_prefix(name, ".pnpm/") && strstr(name, MODULES))
        name = strstr(name, MODULES) + strlen(MODULES);
    const char *end = strchrnul(name, '/');
    end = *name == '@' && *end ? strchrnul(end + 1, '/') : end;
    g_autofree char *path = g_strdup_printf("%.*s/package.json", (int)(end - program), program);

    Surroundings around = surroundings_of(run);
    g_autoptr(FileList) found = around.read_files(around.data, path, NULL, 0);
    const FileText *file = file_list_first(found);
    g_autoptr(Json) package = file ? object_parse(file->text, strlen(file->text), NULL) : NULL;
    const char *version = field_text(package, "version");
    return is_version(version) ? g_strdup(version) : NULL;
}

/* As in ~/.local/share/claude/versions/2.1.0. */
static char *version_in_path(const char *program)
{
    g_auto(GStrv) names = g_strsplit(program, "/", -1);
    for (guint i = g_strv_length(names); i-- > 0;)
        if (is_version(names[i]))
            return g_strdup(names[i]);
    return NULL;
}

char *harness_version_find(Run *run, pid_t caller)
{
    const Process *harness = surroundings_harness(run, caller);
    if (!harness)
        return NULL;

    /* A script is mostly started by a link in a folder such as bin. */
    const Image *image = harness->image;
    Surroundings around = surroundings_of(run);
    g_autoptr(FileList) scripts = image->script && *image->script == '/'
                                      ? around.read_files(around.data, image->script, NULL, 1)
                                      : NULL;
    const FileText *script = file_list_first(scripts);
    const char *program = script ? script->real : image->script ?: image->exe;
    return strstr(program, MODULES) ? version_of_package(run, program) : version_in_path(program);
}
