#include "correlator/leak/contents.h"

#include "correlator/base/paths.h"

/* Limits on what is remembered. Further files and values are ignored. */
#define FILES_MAX 8192
#define VALUES_MAX 65536
#define WORKTREES_MAX 256

struct Contents {
    GHashTable *files;   /* path → Content */
    GHashTable *values;  /* mark → KnownValue */
    GHashTable *written; /* paths */
    GPtrArray *worktrees;
};

static void content_free(void *data)
{
    g_ptr_array_unref(((Content *)data)->hosts);
    g_free(data);
}

static void value_free(void *data)
{
    KnownValue *value = data;
    g_free(value->path);
    g_free(value->name);
    g_free(value->issuers);
    g_free(value);
}

Contents *contents_new(void)
{
    Contents *self = g_new(Contents, 1);
    *self = (Contents){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, content_free),
                       g_hash_table_new_full(NULL, NULL, NULL, value_free),
                       g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL), list_new()};
    return self;
}

void contents_free(Contents *self)
{
    g_hash_table_unref(self->files);
    g_hash_table_unref(self->values);
    g_hash_table_unref(self->written);
    g_ptr_array_unref(self->worktrees);
    g_free(self);
}

static void learn_value(Contents *self, const char *path, Json *described)
{
    const char *name = field_text(described, "name");
    guint64 mark = g_ascii_strtoull(field_text(described, "mark") ?: "", NULL, 16);
    if (g_hash_table_size(self->values) >= VALUES_MAX ||
        g_hash_table_contains(self->values, GSIZE_TO_POINTER(mark)))
        return;

    KnownValue *value = g_new(KnownValue, 1);
    *value = (KnownValue){g_strconcat(path, streq(path, ENVIRONMENT_PATH) ? name : NULL, NULL),
                          g_strdup(name), g_strdup(field_text(described, "issuers"))};
    g_hash_table_insert(self->values, GSIZE_TO_POINTER(mark), value);
}

static void learn_file(Contents *self, const char *path, Json *file)
{
    Json *values = field(file, "values");
    for (gsize i = 0; i < items_count(values); i++)
        learn_value(self, path, item_at(values, i));

    Content *content = g_hash_table_lookup(self->files, path);
    if (!content && g_hash_table_size(self->files) >= FILES_MAX)
        return;
    if (!content) {
        content = g_new(Content, 1);
        *content = (Content){.hosts = list_new()};
        g_hash_table_insert(self->files, g_strdup(path), content);
    }

    content->is_harmless = field_flag(file, "harmless");
    if (!g_hash_table_contains(self->written, path)) {
        g_ptr_array_set_size(content->hosts, 0);
        json_texts(field(file, "hosts"), content->hosts);
    }
}

static void learn_pushed(Contents *self, Json *file)
{
    Json *marks = field(file, "pushed");
    Content *content = g_hash_table_lookup(self->files, field_text(file, "path") ?: "");
    if (marks && content)
        content->is_harmless |= field_flag(file, "harmless");
    for (gsize i = 0; i < items_count(marks); i++) {
        guint64 mark = json_object_get_uint64(item_at(marks, i));
        KnownValue *value = g_hash_table_lookup(self->values, GSIZE_TO_POINTER(mark));
        if (value)
            value->is_pushed = true;
    }
}

void contents_learn(Contents *self, Json *files)
{
    for (gsize i = 0; i < items_count(files); i++) {
        Json *file = item_at(files, i);
        if (field(file, "values") && field_text(file, "path"))
            learn_file(self, field_text(file, "path"), file);
        learn_pushed(self, file);
        if (field_text(file, "worktree"))
            list_add_once(self->worktrees, field_text(file, "worktree"), WORKTREES_MAX);
    }
}

void contents_note_written(Contents *self, const char *path)
{
    if (g_hash_table_size(self->written) < FILES_MAX)
        g_hash_table_add(self->written, g_strdup(path));
}

const Content *contents_of(const Contents *self, const char *path)
{
    bool is_environment = *path == '$' || g_str_has_prefix(path, "/proc/");
    return g_hash_table_lookup(self->files, is_environment ? ENVIRONMENT_PATH : path);
}

const KnownValue *contents_value(const Contents *self, guint64 mark)
{
    const KnownValue *value = g_hash_table_lookup(self->values, GSIZE_TO_POINTER(mark));
    return value && !value->is_pushed ? value : NULL;
}

GHashTable *contents_values(const Contents *self)
{
    return self->values;
}

bool contents_in_project(const Contents *self, const Context *context, const char *path)
{
    const char *top = work_repository_of(context->work, path);
    bool is_home = top && context->home && path_within(context->home, top);
    return path_within_any(path, self->worktrees) || (top && !is_home);
}

static void archive_file(Archive *archive, void **path, void **value)
{
    archive_text(archive, (char **)path);
    if (archive->loading)
        *value = g_memdup2(&(Content){.hosts = list_new()}, sizeof(Content));

    Content *content = *value;
    ARCHIVE(archive, content->is_harmless);
    archive_texts(archive, content->hosts);
}

static void archive_value(Archive *archive, void **mark, void **item)
{
    archive_number_key(archive, mark);
    if (archive->loading)
        *item = g_new0(KnownValue, 1);

    KnownValue *value = *item;
    archive_text(archive, &value->path);
    archive_text(archive, &value->name);
    archive_text(archive, &value->issuers);
    ARCHIVE(archive, value->is_pushed);
}

void contents_archive(Contents *self, Archive *archive)
{
    archive_table(archive, self->files, archive_file);
    archive_table(archive, self->values, archive_value);
    archive_table(archive, self->written, archive_text_key);
    archive_texts(archive, self->worktrees);
}
