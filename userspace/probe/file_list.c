#include "userspace/probe/file_list.h"

void file_text_free(FileText *self)
{
    g_free(self->path);
    g_free(self->real);
    g_free(self->text);
    g_free(self);
}

FileList *file_list_new(void)
{
    FileList *self = g_new0(FileList, 1);
    self->files = g_ptr_array_new_with_free_func((GDestroyNotify)file_text_free);
    return self;
}

void file_list_free(FileList *self)
{
    g_ptr_array_unref(self->files);
    g_free(self);
}

void file_list_add(FileList *self, const char *path, const char *real, const char *text)
{
    FileText file = {g_strdup(path), g_strdup(real), g_strdup(text)};
    g_ptr_array_add(self->files, g_memdup2(&file, sizeof file));
}

FileText *file_list_first(const FileList *self)
{
    return self && self->files->len ? self->files->pdata[0] : NULL;
}

static void archive_file(Archive *archive, void **item)
{
    if (archive->loading)
        *item = g_new0(FileText, 1);
    FileText *file = *item;
    archive_text(archive, &file->path);
    archive_text(archive, &file->real);
    archive_text(archive, &file->text);
}

void file_list_archive(FileList *self, Archive *archive)
{
    ARCHIVE(archive, self->cut);
    archive_array(archive, self->files, archive_file);
    if (archive->damaged)
        g_ptr_array_set_size(self->files, 0);
}
