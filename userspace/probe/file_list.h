/* Files with their texts, as a probe reads them and the worker receives them. */
#pragma once

#include "correlator/base/archive.h"

typedef struct {
    char *path; /* as it was asked for or matched */
    char *real; /* the same with no symbolic link in it */
    char *text;
} FileText;

void file_text_free(FileText *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileText, file_text_free)

typedef struct {
    GPtrArray *files; /* FileText */
    bool cut;         /* there were more than could be read */
} FileList;

FileList *file_list_new(void);
void file_list_free(FileList *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FileList, file_list_free)

void file_list_add(FileList *self, const char *path, const char *real, const char *text);

/* The first file, or NULL if there is none. `self` may be NULL. */
FileText *file_list_first(const FileList *self);

void file_list_archive(FileList *self, Archive *archive);
