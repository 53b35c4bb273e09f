#include "correlator/leak/links.h"

#include "correlator/base/paths.h"

#define LINKS_MAX 1024

struct Links {
    const Context *context;
    GHashTable *by_path; /* where a file or a folder really is → its known name */
    GHashTable *by_file; /* a FileId without its generation → the known name of a hard link */
    char *real_home;     /* or NULL */
};

Links *links_new(const Context *context)
{
    Links *self = g_new(Links, 1);
    *self = (Links){context, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                    g_hash_table_new_full(file_id_hash, file_id_equal, g_free, g_free)};
    return self;
}

void links_free(Links *self)
{
    g_hash_table_unref(self->by_path);
    g_hash_table_unref(self->by_file);
    g_free(self->real_home);
    g_free(self);
}

static bool add(Links *self, const char *real, const char *known)
{
    if (g_hash_table_size(self->by_path) >= LINKS_MAX)
        return false;
    g_hash_table_insert(self->by_path, g_strdup(real), g_strdup(known));
    return true;
}

void links_learn(Links *self, Json *links)
{
    for (gsize i = 0; i < items_count(links); i++) {
        Json *link = item_at(links, i);
        const char *known = field_text(link, "path") ?: "";
        const char *real = field_text(link, "real");
        FileId file = file_id_read(link);
        file.generation = 0;
        if (real && field_flag(link, "is_home"))
            set_text(&self->real_home, real);
        else if (real)
            add(self, real, known);
        else if (g_hash_table_size(self->by_file) < LINKS_MAX)
            g_hash_table_insert(self->by_file, g_memdup2(&file, sizeof file), g_strdup(known));
    }
}

static bool matters(const Context *context, const char *path)
{
    const Policy *policy = context->policy;
    return path_matches_any(path, policy->places.persistent, context->home) ||
           path_matches_any(path, policy->places.memory, context->home);
}

bool links_follow(Links *self, const KernelEvent *event)
{
    bool is_hard = event->kind == KERNEL_LINK;
    if ((!is_hard && event->kind != KERNEL_SYMLINK) || !event->path || !event->other ||
        event->outcome != OUTCOME_DONE)
        return true;

    if (is_hard) {
        g_autofree char *known = links_known_name(self, event->path, (FileId){0});
        const char *old = known ?: event->path;
        return !matters(self->context, old) || add(self, event->other, old);
    }
    if (!matters(self->context, event->other))
        return true;
    g_autofree char *folder = g_path_get_dirname(event->other);
    g_autofree char *target = path_resolve(event->path, folder, NULL);
    return add(self, target, event->other);
}

char *links_known_name(const Links *self, const char *path, FileId file)
{
    file.generation = 0;
    const char *known = g_hash_table_lookup(self->by_file, &file);
    if (known || g_hash_table_size(self->by_path) == 0)
        return g_strdup(known);

    g_autofree char *start = g_strdup(path);
    for (char *end = start + strlen(start); end && end > start; end = strrchr(start, '/')) {
        *end = '\0';
        known = g_hash_table_lookup(self->by_path, start);
        if (known)
            return g_strconcat(known, path + (end - start), NULL);
    }
    return NULL;
}

char *links_through_home(const Links *self, const char *path)
{
    if (!path || !self->real_home || !path_within(path, self->real_home))
        return NULL;
    return g_strconcat(self->context->home, path + strlen(self->real_home), NULL);
}

void links_for_each(const Links *self, GHFunc visit, void *data)
{
    g_hash_table_foreach(self->by_path, visit, data);
}

static void archive_hard_link(Archive *archive, void **file, void **known)
{
    file_id_archive_key(archive, file);
    archive_text(archive, (char **)known);
}

void links_archive(Links *self, Archive *archive)
{
    archive_table(archive, self->by_path, archive_text_entry);
    archive_table(archive, self->by_file, archive_hard_link);
    archive_text(archive, &self->real_home);
}
