#include "correlator/call/place.h"

#define PART_BYTES_MAX 512

const char *const place_part_names[] = {"host", "context", "profile", "database", "branch", NULL};

void place_add(Place **self, PlacePart part, const char *name)
{
    if (!name || !*name)
        return;
    if (!*self)
        *self = g_new0(Place, 1);

    char **names = &(*self)->parts[part];
    if (streq(*names, name))
        return;
    g_autofree char *joined = *names ? g_strjoin(" ", *names, name, NULL) : NULL;
    g_free(*names);
    *names = text_brief(joined ?: name, PART_BYTES_MAX);
}

void place_free(Place *self)
{
    if (!self)
        return;
    for (int part = 0; part < PLACE_PART_COUNT; part++)
        g_free(self->parts[part]);
    g_free(self);
}
