#include "userspace/probe/project_packages.h"

#include "correlator/base/json_limit.h"
#include "correlator/base/paths.h"
#include "userspace/probe/setting_words.h"

/* The limits are safe: a package that is left out is taken for one that the project lacks. */
#define FILE_BYTES_MAX ((gsize)128 << 10)
#define FILES_MAX 16
#define NAMES_MAX 1024
#define NAME_BYTES_MAX 128

#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-@/"
#define PROGRAM_PATTERNS "node_modules/.bin/* .venv/bin/* venv/bin/* vendor/bin/*"

/* `requirement` may go on with a version, as in pytest>=8. */
static void add_name(GPtrArray *names, const char *requirement)
{
    gsize length = strspn(requirement, NAME_CHARACTERS);
    bool starts_as_name = g_ascii_isalnum(*requirement) || *requirement == '@';
    if (!starts_as_name || length > NAME_BYTES_MAX)
        return;
    g_autofree char *name = g_strndup(requirement, length);
    list_add_once(names, name, NAMES_MAX);
}

static void read_package_json(const char *text, GPtrArray *names)
{
    static const char *const groups[] = {"dependencies", "devDependencies", "optionalDependencies",
                                         "peerDependencies", "bin"};
    g_autoptr(Json) manifest = object_parse_limited(text, strlen(text), NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(groups); i++) {
        Json *group = field(manifest, groups[i]);
        if (!json_object_is_type(group, json_type_object))
            continue;
        json_object_object_foreach (group, name, version)
            if (version)
                add_name(names, name);
    }
}

/* Python's standards list requirements as values. Cargo and Poetry have a key for each. */
static void visit_toml(const SettingWord *word, void *names)
{
    bool lists_values =
        is_one_of(word->section, "project.optional-dependencies dependency-groups") ||
        is_one_of(word->key, "dependencies dev-dependencies");
    bool lists_keys = g_str_has_suffix(word->section, "dependencies");
    if (lists_values ? !word->is_key : lists_keys && word->is_key && word->starts_line)
        add_name(names, word->word);
}

static void read_toml(const char *text, GPtrArray *names)
{
    setting_words_each(text, visit_toml, names);
}

static void read_requirements(const char *text, GPtrArray *names)
{
    while (*text) {
        g_autofree char *line = text_next_line(&text);
        add_name(names, line);
    }
}

static const struct {
    const char *patterns;
    void (*read)(const char *text, GPtrArray *names);
} manifests[] = {
    {"package.json", read_package_json},
    {"pyproject.toml Cargo.toml", read_toml},
    {"requirements.txt requirements-dev.txt requirements/*.txt", read_requirements},
};

void project_packages_add(const UserFiles *files, const char *folder, GPtrArray *names)
{
    for (gsize i = 0; i < G_N_ELEMENTS(manifests); i++) {
        g_autoptr(GPtrArray) paths =
            user_files_match_any(files, folder, manifests[i].patterns, FILES_MAX);
        EACH (const char, path, paths) {
            g_autofree char *text = user_files_read(files, path, FILE_BYTES_MAX);
            manifests[i].read(text ?: "", names);
        }
    }

    g_autoptr(GPtrArray) programs =
        user_files_match_any(files, folder, PROGRAM_PATTERNS, NAMES_MAX);
    EACH (const char, path, programs)
        add_name(names, path_leaf(path));
}
