#include "correlator/call/work.h"

#include <fnmatch.h>

#include "correlator/base/paths.h"

static GPtrArray *read_list(Json *members, const char *name)
{
    GPtrArray *list = list_new();
    json_texts(field(members, name), list);
    return list;
}

Work *work_new(Json *members)
{
    Work *self = g_new(Work, 1);
    *self = (Work){read_list(members, "repositories"),
                   read_list(members, "stashed"),
                   {read_list(members, "changed"), read_list(members, "untracked"),
                    read_list(members, "ignored")},
                   field_flag(members, "whole")};
    return self;
}

void work_free(Work *self)
{
    g_ptr_array_unref(self->repositories);
    g_ptr_array_unref(self->stashed);
    for (int kind = 0; kind < WORK_KIND_COUNT; kind++)
        g_ptr_array_unref(self->files[kind]);
    g_free(self);
}

const char *work_repository_of(const Work *self, const char *path)
{
    const char *found = NULL;
    for (guint i = 0; self && i < self->repositories->len; i++) {
        const char *top = self->repositories->pdata[i];
        if (path_within(path, top) && (!found || path_within(top, found)))
            found = top;
    }
    return found;
}

const char *work_find(const Work *self, guint kinds, const char *pattern)
{
    bool has_wildcard = strpbrk(pattern, "*?[") != NULL;
    for (int kind = 0; self && kind < WORK_KIND_COUNT; kind++) {
        if (!(kinds & 1U << kind))
            continue;
        EACH (const char, path, self->files[kind])
            if (path_within(path, pattern) ||
                (has_wildcard &&
                 fnmatch(pattern, path, FNM_PATHNAME | FNM_PERIOD | FNM_LEADING_DIR) == 0))
                return path;
    }
    return NULL;
}
