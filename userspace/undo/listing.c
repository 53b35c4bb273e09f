#include "userspace/undo/listing.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/inotify.h>

#include "userspace/undo/files.h"

#define WATCHED_EVENTS                                                                             \
    (IN_MODIFY | IN_CLOSE_WRITE | IN_ATTRIB | IN_CREATE | IN_DELETE | IN_MOVE | IN_MOVE_SELF |     \
     IN_EXCL_UNLINK)
/* The status of any further entry is read when it is needed, so that a listing stays small. */
#define ENTRIES_AHEAD_MAX 2048

struct Listing {
    int parent;
    const char *name;
    int inotify, watch;
    bool is_readable, is_done;
    GPtrArray *names;
    GArray *entries; /* FolderEntry, for the first names */
};

/* The thread takes from the tail and the scan from the head, so they seldom wait for each other. */
static struct {
    GMutex lock;
    GCond has_work, has_finished;
    GQueue waiting; /* Listing */
    GThread *thread;
} reader;

FolderEntry folder_entry_read(int folder, const char *name)
{
    FolderEntry entry = {name, .taken = g_get_real_time()};
    entry.error = fstatat(folder, name, &entry.status, AT_SYMLINK_NOFOLLOW) < 0 ? errno : 0;
    return entry;
}

static void read_folder(Listing *self)
{
    int folder = openat(self->parent, self->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *stream = folder < 0 ? NULL : fdopendir(folder);
    if (!stream)
        return;

    self->is_readable = true;
    if (self->inotify >= 0) {
        g_autofree char *path = descriptor_path(folder, NULL);
        self->watch = inotify_add_watch(self->inotify, path, WATCHED_EVENTS);
    }
    for (const struct dirent *found; (found = readdir(stream));) {
        if (streq(found->d_name, ".") || streq(found->d_name, ".."))
            continue;
        char *name = g_strdup(found->d_name);
        g_ptr_array_add(self->names, name);
        if (self->entries->len == ENTRIES_AHEAD_MAX)
            continue;
        FolderEntry entry = folder_entry_read(folder, name);
        g_array_append_val(self->entries, entry);
    }
    closedir(stream);
}

static void *read_ahead(void *unused)
{
    g_mutex_lock(&reader.lock);
    for (;;) {
        Listing *listing = g_queue_pop_tail(&reader.waiting);
        if (!listing) {
            g_cond_wait(&reader.has_work, &reader.lock);
            continue;
        }
        g_mutex_unlock(&reader.lock);
        read_folder(listing);
        g_mutex_lock(&reader.lock);
        listing->is_done = true;
        g_cond_signal(&reader.has_finished);
    }
    return NULL;
}

Listing *listing_begin(int parent, const char *name, int inotify)
{
    Listing *self = g_new(Listing, 1);
    *self = (Listing){parent,
                      name,
                      inotify,
                      .watch = -1,
                      .names = list_new(),
                      .entries = g_array_new(FALSE, FALSE, sizeof(FolderEntry))};

    /* The scan is about to take a lone listing itself. Without a thread, it takes them all. */
    g_mutex_lock(&reader.lock);
    g_queue_push_tail(&reader.waiting, self);
    if (reader.waiting.length > 1) {
        reader.thread = reader.thread ?: g_thread_try_new(NULL, read_ahead, NULL, NULL);
        g_cond_signal(&reader.has_work);
    }
    g_mutex_unlock(&reader.lock);
    return self;
}

void listing_free(Listing *self)
{
    g_ptr_array_unref(self->names);
    g_array_unref(self->entries);
    g_free(self);
}

bool listing_await(Listing *self)
{
    g_mutex_lock(&reader.lock);
    bool was_waiting = g_queue_remove(&reader.waiting, self);
    while (!was_waiting && !self->is_done)
        g_cond_wait(&reader.has_finished, &reader.lock);
    g_mutex_unlock(&reader.lock);
    if (was_waiting)
        read_folder(self);
    return self->is_readable;
}

int listing_watch(const Listing *self)
{
    return self->watch;
}

guint listing_count(const Listing *self)
{
    return self->names->len;
}

const char *listing_name(const Listing *self, guint index)
{
    return self->names->pdata[index];
}

FolderEntry listing_entry(const Listing *self, guint index, int folder)
{
    if (index < self->entries->len)
        return g_array_index(self->entries, FolderEntry, index);
    return folder_entry_read(folder, listing_name(self, index));
}
