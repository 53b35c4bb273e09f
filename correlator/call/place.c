#include "correlator/call/place.h"

#define PART_BYTES_MAX 512

const char *const place_part_names[] = {"host", "context", "profile", "database", "branch", NULL};

Place *place_ensure(Place **self)
{
    if (!*self)
        *self = g_new0(Place, 1);
    return *self;
}

void place_add(Place **self, PlacePart part, const char *name)
{
    if (!name || !*name)
        return;

    char **names = &place_ensure(self)->parts[part];
    if (*names && (streq(*names, name) || is_one_of(name, *names)))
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
    g_free(self->folders);
    g_free(self->settings);
    g_free(self);
}
