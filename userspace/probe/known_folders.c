#include "userspace/probe/known_folders.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "correlator/base/paths.h"
#include "correlator/protect/folder_kinds.h"
#include "userspace/probe/project_folders.h"

/* The look through the home folder holds up a session's start, so it is kept short. */
#define DEPTH_MAX 3
#define FOLDERS_MAX 1000
#define NAMES_PER_FOLDER_MAX 200

#define REMOTE_FILE_SYSTEMS "nfs nfs4 cifs smb3 9p ceph lustre gpfs afs autofs fuse virtiofs"
#define SCRATCH_NAMES "scratch tmp temp cache"

#define BUILD_FILE_BYTES_MAX (64 * 1024)
#define LINKED_MAX 32

/* A tool may make a few other files before its marker. */
#define MARKER_DELAY_MAX (10 * SECOND)

typedef struct {
    const UserFiles *files;
    const Policy *policy;
    const char *home;
    Json *known;
    bool enters_local_disks;
} Survey;

/* Not its birth, since a script could move an old marker into any folder. */
static Micros last_change_of(const Survey *self, const char *folder, const char *name)
{
    return user_files_times(self->files, folder, name).changed;
}

static bool holds(const Survey *self, const char *folder, const char *name)
{
    return last_change_of(self, folder, name) != FILE_ABSENT;
}

/* A build may be made among its sources. A Makefile shows nothing, as builds generate those. */
static bool is_project(const Survey *self, const char *folder, bool makefile_counts)
{
    EACH (const char, name, self->policy->places.build_files)
        if ((makefile_counts || !streq(name, "Makefile")) && holds(self, folder, name))
            return true;
    return holds(self, folder, ".git");
}

/* Returns whether it did. A mark would take a star in the path for a pattern. */
static bool add(const Survey *self, const char *folder, FolderKind kind, Micros since)
{
    if (since == FILE_ABSENT || strchr(folder, '*'))
        return false;
    Json *entry = json_object_new_object();
    json_put_text(entry, "path", folder);
    json_put_int(entry, "kind", kind);
    json_put_int(entry, "since", since);
    json_object_array_add(self->known, entry);
    return true;
}

static Micros oldest_marker(const Survey *self, const char *folder, const GPtrArray *markers)
{
    Micros oldest = FILE_ABSENT;
    EACH (const char, marker, markers)
        oldest = MIN(oldest, last_change_of(self, folder, marker));
    return oldest;
}

/* When the folder's oldest entry was made. A copy is as old as its contents. */
static Micros oldest_entry(const Survey *self, const char *folder)
{
    Micros oldest = FILE_ABSENT;
    g_autoptr(GPtrArray) entries = user_files_list(self->files, folder);
    EACH (const char, entry, entries) {
        if (is_one_of(path_leaf(entry), ". .."))
            continue;
        FileTimes times = user_files_times(self->files, folder, path_leaf(entry));
        oldest = MIN(oldest, MIN(times.born, times.written));
    }
    return oldest;
}

/*
 * As oldest_marker(), but only of those that were made in the folder before all else. A later one
 * lies among the user's files: a build was started in the wrong place, or an earlier session put it
 * there.
 */
static Micros founding_marker(const Survey *self, const char *folder, const GPtrArray *markers)
{
    EACH (const char, name, markers) {
        FileTimes marker = user_files_times(self->files, folder, name);
        if (marker.born != FILE_ABSENT &&
            marker.born >= user_files_times(self->files, folder, ".").born &&
            marker.born - MARKER_DELAY_MAX <= oldest_entry(self, folder))
            return marker.changed;
    }
    return FILE_ABSENT;
}

/* The user may have put a project or a database into a tool's folder since. */
static bool holds_work(const Survey *self, const char *folder)
{
    g_autoptr(GPtrArray) entries = user_files_list(self->files, folder);
    EACH (const char, entry, entries) {
        if (*path_leaf(entry) == '.')
            continue;
        if (is_project(self, entry, false) ||
            oldest_marker(self, entry, self->policy->places.database_markers) != FILE_ABSENT)
            return true;
    }
    return false;
}

/* `python -m venv .` and `--prefix=.` put the same marker beside the user's own files. */
static bool is_only_a_prefix(const Survey *self, const char *folder)
{
    g_autoptr(GPtrArray) entries = user_files_list(self->files, folder);
    EACH (const char, entry, entries)
        if (*path_leaf(entry) != '.' &&
            !list_has(self->policy->places.prefix_contents, path_leaf(entry)))
            return false;
    return true;
}

/* The name alone is not enough, since ~/flutter may as well hold the user's apps. */
static bool add_if_toolkit(const Survey *self, const char *folder)
{
    g_autofree char *start = g_strconcat(path_leaf(folder), "/", NULL);
    EACH (const char, program, self->policy->places.toolkits)
        if (g_str_has_prefix(program, start))
            return add(self, folder, FOLDER_REMADE,
                       last_change_of(self, folder, program + strlen(start)));
    return false;
}

/* Returns whether there is no need to look further into it, as there is with a project. */
static bool add_if_marked(const Survey *self, const char *folder)
{
    if (add_if_toolkit(self, folder))
        return true;
    if (holds(self, folder, "objects") && holds(self, folder, "refs"))
        return add(self, folder, FOLDER_BARE, last_change_of(self, folder, "HEAD"));

    Micros since = oldest_marker(self, folder, self->policy->places.database_markers);
    if (since != FILE_ABSENT)
        return add(self, folder, FOLDER_DATABASE, since);

    since = founding_marker(self, folder, self->policy->places.prefix_markers);
    if (since == FILE_ABSENT || !is_only_a_prefix(self, folder))
        since = founding_marker(self, folder, self->policy->places.remade_markers);
    if (since != FILE_ABSENT && !is_project(self, folder, false) && !holds_work(self, folder))
        return add(self, folder, FOLDER_REMADE, since);

    add(self, folder, FOLDER_PROJECT, project_since(self->files, folder, self->home, self->policy));
    return false;
}

/* Goes by the list of mounts alone, so that it never waits for a server. */
static bool is_remote(const Survey *self, const char *path)
{
    g_auto(GStrv) mounts = g_strsplit(self->files->mounts ?: "", "\n", -1);
    for (char **mount = mounts; *mount; mount++) {
        g_auto(GStrv) fields = g_strsplit(*mount, " ", 6);
        const char *dash = strstr(*mount, " - ");
        if (!dash || g_strv_length(fields) < 6)
            continue;
        g_autofree char *point = g_strcompress(fields[4]);
        g_autofree char *type = g_strndup(dash + 3, strcspn(dash + 3, " ."));
        if (is_one_of(type, REMOTE_FILE_SYSTEMS) && path_within(path, point))
            return true;
    }
    return false;
}

/* Another file system may be a network's, which could keep the session waiting. */
static bool is_mount_point(int folder, const char *name)
{
    struct statx status = {0};
    statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_STATX_DONT_SYNC, 0, &status);
    return status.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

/* Hidden folders belong to tools already. */
static void list_subfolders(const Survey *self, const char *folder, guint most_names,
                            GPtrArray *found)
{
    int handle = user_files_find(self->files, folder, false);
    if (handle < 0)
        return;
    int fd = openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    close(handle);
    DIR *entries = fd < 0 ? NULL : fdopendir(fd);
    if (!entries)
        return;

    const struct dirent *entry;
    for (guint i = 0; i < most_names && found->len < FOLDERS_MAX && (entry = readdir(entries));
         i++) {
        if (entry->d_type != DT_DIR || *entry->d_name == '.' ||
            !g_utf8_validate(entry->d_name, -1, NULL))
            continue;
        g_autofree char *path = g_build_filename(folder, entry->d_name, NULL);
        if (!is_mount_point(fd, entry->d_name) ||
            (self->enters_local_disks && !is_remote(self, path)))
            g_ptr_array_add(found, g_steal_pointer(&path));
    }
    closedir(entries);
}

/* Where a link leads, or NULL if it is none. */
static char *target_of_link(const Survey *self, const char *link)
{
    g_autofree char *target = user_files_link_target(self->files, link);
    if (!target)
        return NULL;
    return is_remote(self, target) ? g_steal_pointer(&target)
                                   : user_files_real_path(self->files, target);
}

static bool leads_to_users_files(const Survey *self, const char *link, const char *target)
{
    const Policy *policy = self->policy;
    const GPtrArray *of_others[] = {policy->places.scratch, policy->places.caches,
                                    policy->places.system, policy->places.of_tools};
    for (gsize i = 0; i < G_N_ELEMENTS(of_others); i++)
        if (path_matches_any(target, of_others[i], self->home))
            return false;
    return !path_within(target, self->home) && !path_within(self->home, target) &&
           !path_matches_any(link, policy->places.of_tools, self->home) &&
           !is_one_of(path_leaf(link), SCRATCH_NAMES);
}

/* Those that are on this machine are added to `folders`, to be looked through. */
static void add_links_in_home(const Survey *self, GPtrArray *folders)
{
    g_autoptr(GPtrArray) entries = user_files_list(self->files, self->home);
    for (guint i = 0; i < MIN(entries->len, FOLDERS_MAX); i++) {
        const char *link = entries->pdata[i];
        g_autofree char *target = *path_leaf(link) == '.' ? NULL : target_of_link(self, link);
        if (!target || !leads_to_users_files(self, link, target))
            continue;
        add(self, target, FOLDER_OWN, last_change_of(self, self->home, path_leaf(link)));
        if (!is_remote(self, target))
            g_ptr_array_add(folders, g_steal_pointer(&target));
    }
}

static void add_near_top_of_home(const Survey *self)
{
    g_autoptr(GPtrArray) folders = list_new();
    list_subfolders(self, self->home, FOLDERS_MAX, folders);
    add_links_in_home(self, folders);
    for (guint depth = 1, next = 0; depth <= DEPTH_MAX; depth++) {
        for (guint end = folders->len; next < end; next++) {
            const char *folder = folders->pdata[next];
            if (!add_if_marked(self, folder) && depth < DEPTH_MAX && !holds(self, folder, ".git"))
                list_subfolders(self, folder, NAMES_PER_FOLDER_MAX, folders);
        }
    }
}

/* A build folder such as /mnt/ssd/build would otherwise be kept whole. */
static void add_kept_on_other_disks(Survey self)
{
    const GPtrArray *kept = self.policy->places.kept_folders;
    self.enters_local_disks = true;
    g_autoptr(GPtrArray) folders = list_new();
    EACH (const char, top, kept)
        if (*top == '/' && !strchr(top, '*') && !is_remote(&self, top))
            list_subfolders(&self, top, NAMES_PER_FOLDER_MAX, folders);

    guint at_top = folders->len;
    for (guint i = 0; i < folders->len; i++) {
        const char *folder = folders->pdata[i];
        if (!add_if_marked(&self, folder) && i < at_top && path_matches_any(folder, kept, NULL))
            list_subfolders(&self, folder, NAMES_PER_FOLDER_MAX, folders);
    }
}

/* Whether the path lies below the home folder or beside it, and in no hidden one. */
static bool is_among_users_files(const Survey *self, const char *path)
{
    if (!path || *path != '/' || path_within(self->home, path))
        return false;
    return !strstr(path + (path_within(path, self->home) ? strlen(self->home) : 0), "/.");
}

/* The look through the home folder may not have reached a project's neighbours. */
static void add_siblings(const Survey *self, const char *top)
{
    g_autofree char *parent = g_path_get_dirname(top);
    g_autoptr(GPtrArray) folders = list_new();
    if (is_among_users_files(self, parent) && !is_remote(self, parent) &&
        !path_matches_any(top, self->policy->places.scratch, self->home))
        list_subfolders(self, parent, NAMES_PER_FOLDER_MAX, folders);
    EACH (const char, folder, folders)
        add_if_marked(self, folder);
}

static void add_above(const Survey *self, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    while (is_among_users_files(self, folder) && !add_if_marked(self, folder))
        *strrchr(folder, '/') = '\0';
}

/* As in `$(MAKE) -C ../lib`, `"file:../lib"` or `add_subdirectory(../lib lib)`. */
static void add_named_in(const Survey *self, const char *top, const char *build_file)
{
    g_autofree char *path = g_build_filename(top, build_file, NULL);
    g_autofree char *text = user_files_read(self->files, path, BUILD_FILE_BYTES_MAX);
    const char *word = text;
    for (guint i = 0; i < LINKED_MAX && word && (word = strstr(word, "../")); i++) {
        g_autofree char *named = g_strndup(word, strcspn(word, " \t\r\n\"'),;&"));
        g_autofree char *folder = path_resolve(named, top, NULL);
        word += strlen(named);
        if (is_among_users_files(self, folder) && !path_within(top, folder) &&
            is_project(self, folder, true))
            add(self, folder, FOLDER_LINKED, last_change_of(self, top, build_file));
    }
}

void known_folders_add(Json *found, const UserFiles *files, const char *home, const Policy *policy)
{
    g_autofree char *real_home = user_files_real_path(files, home);
    if (!real_home || streq(real_home, "/"))
        return;
    Survey self = {files, policy, real_home, json_object_new_array()};
    json_object_object_add(found, "known", self.known);

    const char *real = field_text(found, "real");
    if (streq(real, real_home)) {
        add_near_top_of_home(&self);
        add_kept_on_other_disks(self);
    } else {
        add_above(&self, real);
    }

    g_autoptr(GPtrArray) tops = list_new();
    json_texts(field(found, "folders"), tops);
    if (tops->len == 0)
        return;
    add_siblings(&self, tops->pdata[0]);
    EACH (const char, name, policy->places.build_files)
        add_named_in(&self, tops->pdata[0], name);
}
