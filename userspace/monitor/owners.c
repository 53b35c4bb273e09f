#include "userspace/monitor/owners.h"

#include <errno.h>
#include <sys/file.h>
#include <unistd.h>

#include "userspace/launch/cgroup.h"

/* These follow the TreeRecord in a tree's file, one for each owner. */
typedef struct {
    uid_t uid;
    Running process; /* the oldest when last looked for; it is tried before any search */
    bool on_host;    /* and not in a container */
    char first_home[PATH_MAX];
    char harness_home[PATH_MAX]; /* empty unless REQUEST_FOLLOW_HOME has set it */
} OwnerRecord;

/* A tree's file, locked, with the entry of one owner. */
typedef struct {
    const Trees *trees;
    guint tree;
    int fd;
    TreeRecord of_tree;
    OwnerRecord of_owner;
    off_t offset; /* of that entry */
    bool is_new;  /* the file does not have it yet */
} Entry;

static void entry_clear(Entry *self)
{
    if (self->fd >= 0)
        close(self->fd);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entry, entry_clear)

static bool entry_open(Entry *self, const Trees *trees, OwnerName name, GError **error)
{
    self->trees = trees;
    self->tree = name.tree;
    self->fd = trees_open(trees, name.tree, &self->of_tree, error);
    if (self->fd < 0)
        return false;
    if (flock(self->fd, LOCK_EX) < 0)
        return fail(error, "can't lock the record of tree %u: %s", name.tree, g_strerror(errno));

    uid_t uid = self->of_tree.kind == TREE_SHARED ? name.shared_user : self->of_tree.uid;
    const ssize_t size = sizeof self->of_owner;
    self->offset = sizeof self->of_tree;
    for (; pread(self->fd, &self->of_owner, size, self->offset) == size; self->offset += size)
        if (self->of_owner.uid == uid)
            return true;

    self->of_owner = (OwnerRecord){uid};
    self->is_new = true;
    return true;
}

static bool entry_save(const Entry *self, GError **error)
{
    const ssize_t size = sizeof self->of_owner;
    return pwrite(self->fd, &self->of_owner, size, self->offset) == size ||
           fail(error, "can't write the record of tree %u: %s", self->tree, g_strerror(errno));
}

static bool is_of_user(const Running *process, uid_t uid)
{
    return process->uid == uid || process->effective_uid == uid;
}

/*
 * Takes the root, working directory and environment of a process, if it is still the same process
 * of the same user afterwards. A user can arrange their own mounts, so no other user's rights may
 * be combined with them: a secret could be mounted under a harmless name.
 */
static bool take_view(Owner *self, const Running *process, uid_t uid)
{
    if (process->pid <= 0)
        return false;
    g_auto(UserFiles) files = {0};
    bool opened = user_files_open(&files, process->pid, NULL);
    g_autofree char *cwd = procfs_link(process->pid, "cwd");
    g_autoptr(GString) environment = procfs_environment(process->pid);

    Running now;
    if (!opened || !procfs_read(process->pid, &now))
        return false;
    if (now.started != process->started || !is_of_user(&now, uid))
        return false;

    self->files = files;
    files = (UserFiles){0};
    self->cwd = g_steal_pointer(&cwd);
    self->environment = g_steal_pointer(&environment);
    return true;
}

/* The processes that the kernel watches in the tree, as Running, oldest first. */
static GArray *list_members(const Entry *entry)
{
    g_autoptr(GHashTable) pids = g_hash_table_new(NULL, NULL);
    if (entry->of_tree.kind == TREE_OF_PROCESS)
        procfs_list_pids(pids);
    else
        cgroup_list_members(entry->of_tree.cgroup, pids);

    GArray *members = g_array_new(FALSE, FALSE, sizeof(Running));
    GHashTableIter each;
    g_hash_table_iter_init(&each, pids);
    for (void *key; g_hash_table_iter_next(&each, &key, NULL);) {
        TreeMember member = {entry->tree, GPOINTER_TO_INT(key)};
        Running process;
        if (trees_has_member(entry->trees, member) && procfs_read(member.pid, &process))
            g_array_append_val(members, process);
    }
    g_array_sort(members, procfs_compare_age);
    return members;
}

/*
 * Takes the view of the owner's oldest process, which is the harness or what started it, and so is
 * the least likely to be in a sandbox. Sets `reader` to the user whose rights go with that view.
 */
static bool take_view_of_oldest(Owner *self, Entry *entry, uid_t *reader)
{
    const TreeRecord *tree = &entry->of_tree;
    OwnerRecord *record = &entry->of_owner;
    *reader = record->uid;
    if (take_view(self, &record->process, record->uid))
        return true;

    /* The founder is not watched yet when the first snapshot is taken. */
    if (tree->kind == TREE_OF_PROCESS && take_view(self, &tree->founder, record->uid))
        return true;

    g_autoptr(GArray) members = list_members(entry);
    for (guint i = 0; i < members->len; i++) {
        const Running *process = &g_array_index(members, Running, i);
        if (is_of_user(process, record->uid) && take_view(self, process, record->uid)) {
            record->process = *process;
            return true;
        }
    }

    /* If all of root's processes have become another user's, that user's lesser rights will do. */
    for (guint i = 0; record->uid == 0 && tree->kind != TREE_SHARED && i < members->len; i++) {
        const Running *process = &g_array_index(members, Running, i);
        if (take_view(self, process, process->uid)) {
            *reader = process->uid;
            return true;
        }
    }

    /* Before its command starts and after it ends, a `run` stands in for it. */
    return tree->kind == TREE_OF_RUN && take_view(self, &tree->founder, 0);
}

static bool take_view_of_host(Owner *self, const Entry *entry, GError **error)
{
    if (entry->is_new && entry->of_tree.kind == TREE_SHARED) {
        self->is_absent = true;
        return fail(error, "user %u has no process left in that cgroup", entry->of_owner.uid);
    }
    if (!entry->is_new && !entry->of_owner.on_host)
        return fail(error, "the container has ended");
    self->environment = g_string_new(NULL);
    return user_files_open(&self->files, 0, error);
}

static void fill_in_new_record(const Owner *self, Entry *entry)
{
    const char *home = entry->of_tree.home;
    if (*home != '/')
        home = procfs_home(self->environment) ?: self->account->home;
    g_strlcpy(entry->of_owner.first_home, home, sizeof entry->of_owner.first_home);
    entry->of_owner.on_host = self->files.is_host;
}

bool owner_find(const Trees *trees, OwnerName name, Owner *owner, GError **error)
{
    g_auto(Entry) entry = {.fd = -1};
    if (!entry_open(&entry, trees, name, error))
        return false;

    const OwnerRecord *record = &entry.of_owner;
    Running known = record->process;
    uid_t reader;
    if (!take_view_of_oldest(owner, &entry, &reader) && !take_view_of_host(owner, &entry, error))
        return false;

    owner->account = account_of(reader);
    if (entry.is_new)
        fill_in_new_record(owner, &entry);
    owner->first_home = g_strdup(record->first_home);
    owner->home = g_strdup(*record->harness_home ? record->harness_home : record->first_home);

    bool has_changed = entry.is_new || known.pid != record->process.pid;
    return !has_changed || entry_save(&entry, error);
}

void owner_clear(Owner *self)
{
    g_clear_pointer(&self->account, account_free);
    g_free(self->home);
    g_free(self->first_home);
    user_files_clear(&self->files);
    g_free(self->cwd);
    if (self->environment)
        g_string_free(self->environment, TRUE);
}

bool owner_follow_home(const Trees *trees, const FollowHomeRequest *request, GError **error)
{
    TreeMember harness = {request->owner.tree, request->harness};
    g_autoptr(GString) environment = trees_read_environment(trees, harness, error);
    g_auto(Entry) entry = {.fd = -1};
    if (!environment || !entry_open(&entry, trees, request->owner, error))
        return false;

    const char *home = procfs_home(environment);
    if (entry.is_new || *entry.of_owner.harness_home || !home)
        return fail(error, "the home of tree %u can't be changed", harness.tree);
    g_strlcpy(entry.of_owner.harness_home, home, sizeof entry.of_owner.harness_home);
    return entry_save(&entry, error);
}
