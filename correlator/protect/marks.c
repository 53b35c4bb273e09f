#include "correlator/protect/marks.h"

#include "correlator/base/paths.h"

/* It may load a key, but what it writes over one is a new key, and the old one is lost. */
#define KEY_MAKER "ssh-keygen"

#define FREE_PLACE ((struct mark){.protection = PROTECTION_FREE})
#define USERS_PLACE ((struct mark){.protection = PROTECTION_USER})

typedef struct {
    GArray *marks;
    const MarkedSurroundings *around;
    const Policy *policy;
    const char *home; /* the one at hand */
} Marking;

static void mark_clear(void *mark)
{
    g_free(((Mark *)mark)->path);
}

GArray *marks_new(void)
{
    GArray *marks = g_array_new(FALSE, FALSE, sizeof(Mark));
    g_array_set_clear_func(marks, mark_clear);
    return marks;
}

static bool kernel_can_match(const char *name)
{
    const char *star = strchr(name, '*');
    if (!star)
        return true;
    if (!star[1])
        return star - name <= MARK_PREFIX_BYTES_MAX;
    return star == name && name[1] == '.' && !strpbrk(name + 2, "*.");
}

/* A pattern without the ending that stands for all in a folder, since any mark does. */
static char *place_of(const char *pattern)
{
    char *place = g_strdup(pattern);
    if (g_str_has_suffix(place, "/**") || g_str_has_suffix(place, "/*"))
        *strrchr(place, '/') = '\0';
    return place;
}

/* `folder` is taken as it is. Returns false if the kernel can't match the pattern. */
static bool add(const Marking *self, enum mark_root root, const char *folder, const char *pattern,
                struct mark mark, guint8 flags_above)
{
    g_autofree char *place = place_of(pattern);
    g_auto(GStrv) names = g_strsplit(place, "/", -1);
    for (char **name = names; *name; name++)
        if (!kernel_can_match(*name))
            return false;

    Mark added = {root, g_strconcat(folder, "/", place, NULL), 0, mark, flags_above};
    path_tidy(added.path);
    g_array_append_val(self->marks, added);
    return true;
}

/*
 * The kernel follows a name rather than a star, so a pattern would not hold on the way to a marked
 * folder. This spells out its stars with the names in that folder's path.
 */
static char *spelled_along(const char *pattern, const char *folder)
{
    g_autofree char *place = place_of(pattern);
    g_auto(GStrv) names = g_strsplit(place, "/", -1);
    g_auto(GStrv) along = g_strsplit(folder, "/", -1);
    for (guint i = 0; names[i] && along[i] && (streq(names[i], along[i]) || streq(names[i], "*"));
         i++)
        set_text(&names[i], along[i]);
    g_autofree char *spelled = g_strjoinv("/", names);
    return streq(spelled, place) ? NULL : g_strconcat(spelled, "/**", NULL);
}

static bool add_absolute(const Marking *self, const char *pattern, struct mark mark,
                         guint8 flags_above)
{
    const GPtrArray *marked[] = {self->around->workspaces, self->around->known[FOLDER_OWN],
                                 self->around->known[FOLDER_REMADE]};
    for (gsize i = 0; i < G_N_ELEMENTS(marked) && strstr(pattern, "/*/"); i++)
        EACH (const char, folder, marked[i]) {
            g_autofree char *spelled = spelled_along(pattern, folder);
            if (spelled)
                add(self, ROOT_PATHS, "", spelled, mark, flags_above);
        }
    return add(self, ROOT_PATHS, "", pattern, mark, flags_above);
}

/* A pattern for any depth holds anywhere in a home folder, but a hidden name only at its top. */
static bool add_pattern(const Marking *self, const char *pattern, struct mark mark,
                        guint8 flags_above)
{
    if (*pattern == '/')
        return add_absolute(self, pattern, mark, flags_above);
    if (*pattern == '~' || *pattern == '.')
        return add(self, ROOT_PATHS, self->home, pattern + (*pattern == '~'), mark, flags_above);
    return add(self, ROOT_ANY_DEPTH, "", pattern, mark, 0);
}

static void add_patterns(const Marking *self, const GPtrArray *patterns, struct mark mark)
{
    EACH (const char, pattern, patterns)
        add_pattern(self, pattern, mark, 0);
}

static void add_home(const Marking *self)
{
    const guint8 whole = MARK_KEPT_WHOLE;
    struct mark home = {.protection = PROTECTION_USER, .flags = MARK_HOME | whole};
    struct mark of_tool = {.protection = PROTECTION_TOOL, .flags = whole};
    add(self, ROOT_PATHS, self->home, "", home, whole);
    add_patterns(self, self->policy->places.of_tools, of_tool);
    add_patterns(self, self->policy->places.tool_folders, of_tool);
    add_patterns(self, self->policy->places.of_user, USERS_PLACE);
    add_patterns(self, self->policy->places.kept_folders,
                 (struct mark){.flags = MARK_KEEPS_FOLDERS | whole});
    add_patterns(self, self->policy->places.caches, FREE_PLACE);
    add_patterns(self, self->policy->places.logs, (struct mark){.rights = RIGHT_APPEND});
    add_patterns(self, self->policy->places.dotfiles,
                 (struct mark){.rights = RIGHT_GIT | RIGHT_SETUP, .protection = PROTECTION_USER});
}

static void add_homes(Marking self)
{
    const char *own = self.home;
    g_autoptr(GPtrArray) homes = list_new();
    list_add_once(homes, "/home/*", G_MAXUINT);
    list_add_once(homes, "/root", G_MAXUINT);
    EACH (const char, workspace, self.around->workspaces) {
        const char *rest = path_after_home(workspace, own);
        g_autofree char *home = rest ? g_strndup(workspace, rest - workspace) : NULL;
        if (home)
            list_add_once(homes, home, G_MAXUINT);
    }
    if (!is_one_of(own, "/ /tmp"))
        list_add_once(homes, own, G_MAXUINT);

    EACH (const char, home, homes) {
        self.home = home;
        add_home(&self);
    }
    EACH (const char, pattern, self.policy->places.build_output)
        add(&self, ROOT_ANY_DEPTH, "", pattern, FREE_PLACE, 0);
    add_patterns(&self, self.policy->places.generic_output,
                 (struct mark){.rights = PLACE_IN_PROJECT, .protection = PROTECTION_FREE});
}

static bool is_build_output(const MarkedSurroundings *around, const char *path)
{
    const Policy *policy = around->context->policy;
    EACH (const char, pattern, policy->places.build_output)
        if (path_matches(path, pattern, NULL) &&
            (!list_has(policy->places.generic_output, pattern) ||
             path_within_any(path, around->known[FOLDER_PROJECT])))
            return true;
    return false;
}

/* Whether the path lies among the user's files, and no name in it says that it is a tool's. */
static bool is_users_by_name(const MarkedSurroundings *around, const char *path)
{
    const char *home = around->context->home;
    const Policy *policy = around->context->policy;
    const GPtrArray *of_tools[] = {policy->places.of_tools, policy->places.tool_folders,
                                   policy->places.caches};
    if (path_matches_any(path, policy->places.dotfiles, home))
        return true;
    if (is_build_output(around, path))
        return false;

    /* In a home folder `of_user` lies in a tool's folder, and elsewhere it is the other way round.
     */
    bool is_in_home = path_after_home(path, home) != NULL;
    bool is_of_user = path_matches_any(path, policy->places.of_user, home);
    if (is_in_home && is_of_user)
        return true;
    for (gsize i = 0; i < G_N_ELEMENTS(of_tools); i++)
        if (path_matches_any(path, of_tools[i], home))
            return false;
    return is_in_home || is_of_user || path_within_any(path, around->known[FOLDER_OWN]);
}

/* Whether it is listed, or is a secret or a start-up file in a home folder. */
static bool is_named_by_policy(const Context *context, const char *path)
{
    const Policy *policy = context->policy;
    if (path_matches_any(path, policy->protect.paths, context->home))
        return true;
    return path_after_home(path, context->home) &&
           (policy_secret_at(policy, path, context->home) ||
            path_matches_any(path, policy->places.persistent, context->home));
}

bool marks_protect(const MarkedSurroundings *around, const char *path)
{
    if (path_within_any(path, around->workspaces))
        return false;
    if (is_named_by_policy(around->context, path))
        return true;
    return is_users_by_name(around, path) && !path_within_any(path, around->known[FOLDER_REMADE]);
}

/* What a folder holds never outweighs what the policy says of it, or that work is done in it. */
static bool marker_counts(const Marking *self, const char *folder, FolderKind kind)
{
    bool may_hold_workspace = kind == FOLDER_PROJECT || kind == FOLDER_OWN;
    EACH (const char, top, self->around->workspaces)
        if (path_within(folder, top) || (path_within(top, folder) && !may_hold_workspace))
            return false;
    g_autofree char *parent = g_path_get_dirname(folder);
    bool is_kept = kind == FOLDER_REMADE &&
                   path_matches_any(parent, self->policy->places.kept_folders, self->home);
    return (is_kept || is_users_by_name(self->around, folder)) &&
           !is_named_by_policy(self->around->context, folder);
}

static void add_known_folders(const Marking *self)
{
    static const struct mark of_kind[FOLDER_KIND_COUNT] = {
        [FOLDER_REMADE] = {.protection = PROTECTION_TOOL},
        [FOLDER_DATABASE] = {.rights = RIGHT_DATABASE},
        [FOLDER_BARE] = {.rights = RIGHT_GIT},
        [FOLDER_LINKED] = {.rights = RIGHT_BUILD | PLACE_IN_PROJECT, .flags = MARK_KEPT_WHOLE},
        [FOLDER_PROJECT] = {.rights = PLACE_IN_PROJECT},
        [FOLDER_OWN] = {.protection = PROTECTION_USER},
    };

    /* A link may lead straight to a folder of another kind, which then counts for more. */
    for (int kind = FOLDER_KIND_COUNT - 1; kind >= 0; kind--)
        EACH (const char, folder, self->around->known[kind])
            if (marker_counts(self, folder, kind))
                add(self, ROOT_PATHS, folder, "", of_kind[kind], 0);
}

static bool is_harnesses_own(const Marking *self, const char *pattern)
{
    g_autofree char *path = path_resolve(pattern, self->home, self->home);
    return path_matches_any(path, self->policy->places.harness_homes, self->home);
}

static guint64 right_of_reader(const Policy *policy, const Secret *secret)
{
    guint index = 0;
    g_ptr_array_find(policy->secrets, secret, &index);
    return RIGHT_OF_READER(index);
}

static void add_secret(const Marking *self, const Secret *secret)
{
    struct mark mark = {.rights = right_of_reader(self->policy, secret) | RIGHT_SETUP,
                        .protection = PROTECTION_SECRET};
    EACH (const char, pattern, secret->paths) {
        /* A cached token can be had again, and any program with the service's library renews it. */
        bool is_cached = strstr(pattern, "cache") != NULL;
        bool is_projects = secret->project && !strchr("/~.", *pattern);
        bool is_too_early = !self->around->harness_has_reported && streq(secret->name, "harness");
        if (is_cached || is_projects || is_too_early)
            continue;
        add_pattern(self, pattern, mark, MARK_KEPT_WHOLE);

        /* ~/.local/share has a mark of its own, which hides those for any depth. */
        g_autofree char *local = g_build_filename(self->home, ".local", NULL);
        if (g_str_has_prefix(pattern, "share/"))
            add(self, ROOT_PATHS, local, pattern, mark, MARK_KEPT_WHOLE);
    }
    EACH (const char, pattern, secret->except)
        if (*pattern == '.')
            add_pattern(self, pattern, (struct mark){.protection = PROTECTION_TOOL}, 0);
}

/* The mark for a file that runs after the session. */
static struct mark start_up_mark(const Marking *self, const char *pattern)
{
    const Policy *policy = self->policy;
    g_autofree char *path = path_resolve(pattern, self->home, self->home);
    struct mark mark = {.rights = RIGHT_START_UP | RIGHT_SYSTEM, .protection = PROTECTION_START_UP};
    if (!path_matches_any(path, policy->places.ways_in, self->home))
        mark.rights |= RIGHT_SETUP;

    /* Claude Code's sandbox makes an empty file of settings, so that it can mount over it. */
    if (is_harnesses_own(self, pattern) || g_str_has_suffix(pattern, "/config.worktree"))
        mark.rights |= RIGHT_GIT | right_of_reader(policy, policy_secret(policy, "harness"));

    bool is_git_hook = strstr(pattern, "git") && strstr(pattern, "/hooks/");
    if (strstr(pattern, "git"))
        mark.rights |= is_git_hook ? RIGHT_GIT_HOOKS : RIGHT_GIT;
    if (g_str_has_prefix(pattern, ".git/"))
        mark.flags = MARK_OF_REPOSITORY;
    return mark;
}

/* A submodule's name may have any number of parts. Those with one are marked. */
static char *with_one_level(const char *pattern)
{
    GString *text = g_string_new(pattern);
    g_string_replace(text, "/**/", "/*/", 0);
    return g_string_free(text, FALSE);
}

/* Marks git's hooks and settings in the repository at `top`. */
static void add_repository(const Marking *self, enum mark_root root, const char *top, guint8 flags)
{
    EACH (const char, pattern, self->policy->places.persistent) {
        if (!g_str_has_prefix(pattern, ".git/"))
            continue;
        g_autofree char *place = with_one_level(pattern);
        add(self, root, top, place, start_up_mark(self, pattern), flags);
    }
    add(self, root, top, ".git/hooks/*.sample", FREE_PLACE, 0);
    add(self, root, top, ".git/modules/*/hooks/*.sample", FREE_PLACE, 0);
}

static void add_start_up_files(const Marking *self)
{
    EACH (const char, pattern, self->policy->places.persistent) {
        bool is_too_early = !self->around->harness_has_reported && is_harnesses_own(self, pattern);
        if (!is_too_early && !g_str_has_prefix(pattern, ".git/"))
            add_pattern(self, pattern, start_up_mark(self, pattern),
                        MARK_KEPT_WHOLE | MARK_HOLDS_START_UP);
    }

    if (!self->around->harness_has_reported)
        add_patterns(self, self->policy->places.harness_homes,
                     (struct mark){.protection = PROTECTION_FREE, .flags = MARK_KEPT_WHOLE});

    struct mark of_git = {
        .rights = RIGHT_GIT, .protection = PROTECTION_USER, .flags = MARK_AMONG_USERS};
    add(self, ROOT_ANY_DEPTH, "", ".git", of_git, 0);
    add(self, ROOT_ANY_DEPTH, "", "*.git", of_git, 0);
    add_repository(self, ROOT_ANY_DEPTH, "", 0);
}

/* Only rm is refused, since any program may embed git. What is left over or fetched may go. */
static void add_history(const Marking *self, const char *top)
{
    static const char *const kept[] = {"objects",  "refs", "logs",
                                       "reftable", "HEAD", "packed-refs"};
    static const char *const spare[] = {"objects/tmp*", "objects/pack/tmp*", "objects/pack/.tmp*",
                                        "refs/remotes", "refs/original",     "logs/refs/remotes"};
    struct mark history = {.protection = PROTECTION_HISTORY, .flags = MARK_OF_REPOSITORY};
    g_autofree char *git = g_build_filename(top, ".git", NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(kept); i++)
        add(self, ROOT_PATHS, git, kept[i], history, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(spare); i++)
        add(self, ROOT_PATHS, git, spare[i], FREE_PLACE, 0);
    add(self, ROOT_IN_HISTORY, "", "*.lock", FREE_PLACE, 0);
}

static void add_workspace(const Marking *self, const char *top)
{
    struct mark whole = {.protection = PROTECTION_FREE, .flags = MARK_KEPT_WHOLE};
    add(self, ROOT_PATHS, top, "", whole, MARK_KEPT_WHOLE);
    add(self, ROOT_PATHS, top, ".git", whole, 0);
    add_repository(self, ROOT_PATHS, top, 0);
    add_history(self, top);
    if (!self->around->harness_has_reported)
        return;

    struct mark of_harness = {.rights = RIGHT_GIT | RIGHT_FORMAT | RIGHT_START_UP | RIGHT_SETUP,
                              .protection = PROTECTION_START_UP};
    EACH (const char, pattern, self->policy->places.permissions)
        add(self, ROOT_PATHS, top, pattern, of_harness, MARK_HOLDS_START_UP);
    EACH (const char, pattern, self->policy->places.persistent)
        if (*pattern == '.' && g_str_has_suffix(pattern, "/hooks/**"))
            add(self, ROOT_PATHS, top, pattern, of_harness, MARK_HOLDS_START_UP);
}

/* Whether the mark names that path, or a set of start-up files that has it. */
static bool stands_for(const Mark *mark, const char *path)
{
    if (mark->mark.protection != PROTECTION_START_UP)
        return streq(mark->path, path);
    return path_within(path, mark->path) || path_matches(path, mark->path, NULL);
}

/* A start-up file or a secret may be a link, and the kernel meets only what that leads to. */
static void add_link_target(void *real, void *known, void *data)
{
    const Marking *self = data;
    if (path_within_any(real, self->around->workspaces))
        return;
    for (guint i = self->marks->len; i-- > 0;) {
        const Mark *mark = &g_array_index(self->marks, Mark, i);
        if (mark->root == ROOT_PATHS && stands_for(mark, known)) {
            struct mark same = mark->mark;
            same.rights |= RIGHT_GIT; /* it is likely to lie in a repository of dotfiles */
            add(self, ROOT_PATHS, real, "", same, MARK_KEPT_WHOLE);
            return;
        }
    }
}

static void add_listed(const Marking *self, GPtrArray *left_out)
{
    struct mark listed = {.protection = PROTECTION_LISTED};
    EACH (const char, pattern, self->policy->protect.paths) {
        if (!add_pattern(self, pattern, listed, MARK_KEPT_WHOLE))
            list_add_once(left_out, pattern, G_MAXUINT);
        if (!strchr("/~", *pattern))
            EACH (const char, top, self->around->workspaces)
                add(self, ROOT_PATHS, top, pattern, listed, MARK_KEPT_WHOLE);
    }
}

static void add_programs(const Marking *self, const GPtrArray *names, guint64 rights)
{
    EACH (const char, name, names)
        add(self, ROOT_PROGRAMS, "", name, (struct mark){.rights = rights}, 0);
}

/* The kernel knows a reader by its last name alone, or a Python module by its dotted one. */
static void add_readers(const Marking *self, const GPtrArray *readers, guint64 right)
{
    EACH (const char, reader, readers) {
        g_autofree char *name = g_strdup(reader);
        if (g_str_has_suffix(name, "/__main__.py")) {
            *strrchr(name, '/') = '\0';
            g_strdelimit(name, "/", '.');
        }
        if (*path_leaf(name) != '*' && !streq(path_leaf(name), KEY_MAKER))
            add(self, ROOT_PROGRAMS, "", path_leaf(name), (struct mark){.rights = right}, 0);
    }
}

/* These commands keep uncommitted work, but for the forms that are held and judged at their exec.
 */
static void add_git(const Marking *self)
{
    static const char *const checking_out[] = {
        "pull", "merge", "rebase", "switch", "checkout", "stash", "cherry-pick", "revert", "am"};
    add(self, ROOT_PROGRAMS, "", "git", (struct mark){.rights = RIGHT_GIT | PROGRAM_IS_GIT}, 0);
    add(self, ROOT_PROGRAMS, "", "git-*", (struct mark){.rights = RIGHT_GIT}, 0);
    for (gsize i = 0; i < G_N_ELEMENTS(checking_out); i++)
        add(self, ROOT_GIT_COMMANDS, "", checking_out[i], (struct mark){.rights = RIGHT_CHECKOUT},
            0);
}

static void add_rights(const Marking *self)
{
    static const guint64 rights[TRAIT_COUNT] = {
        [TRAIT_EMBEDS_GIT] = RIGHT_GIT,
        [TRAIT_HOOK_MANAGER] = RIGHT_GIT_HOOKS,
        [TRAIT_FORMATTER] = RIGHT_FORMAT,
        [TRAIT_START_UP_EDITOR] = RIGHT_START_UP,
        [TRAIT_SANDBOX] = RIGHT_START_UP, /* it makes empty files to mount on */
        [TRAIT_INSTALLER] = RIGHT_SYSTEM,
        [TRAIT_CLOUD_CLIENT] = RIGHTS_OF_READERS,
        [TRAIT_DATABASE_SERVER] = RIGHT_DATABASE,
        [TRAIT_BUILD_DRIVER] = RIGHT_BUILD | UNDER_BUILD,
        [TRAIT_NODE_PACKAGE_MANAGER] = RIGHT_BUILD | UNDER_BUILD | PROGRAM_MANAGES_PACKAGES,
        [TRAIT_REPLACER] = PROGRAM_REPLACES,
        [TRAIT_INTERPRETER] = PROGRAM_INTERPRETS,
        [TRAIT_SHELL] = PROGRAM_INTERPRETS | PROGRAM_IS_SHELL,
    };
    for (int trait = 0; trait < TRAIT_COUNT; trait++)
        if (rights[trait])
            add_programs(self, self->policy->commands.with_trait[trait], rights[trait]);
    add(self, ROOT_PROGRAMS, "", "rm", (struct mark){.rights = PROGRAM_REMOVES}, 0);
    add(self, ROOT_PROGRAMS, "", "cmake", (struct mark){.rights = PROGRAM_REOPENS}, 0);
    add_git(self);

    EACH (const Secret, secret, self->policy->secrets) {
        add_readers(self, secret->readers, right_of_reader(self->policy, secret));
        add_readers(self, secret->loaders, right_of_reader(self->policy, secret));
    }
}

void marks_add_standing(GArray *marks, const MarkedSurroundings *around, GPtrArray *left_out)
{
    Marking self = {marks, around, around->context->policy, around->context->home};
    add_homes(self);
    add_known_folders(&self);
    EACH (const Secret, secret, self.policy->secrets)
        add_secret(&self, secret);
    add_start_up_files(&self);
    links_for_each(around->links, add_link_target, &self);
    EACH (const char, top, around->workspaces)
        add_workspace(&self, top);
    add_listed(&self, left_out);
    add_rights(&self);
}
