/*
 * Where an operation takes effect, as far as its call says. `psql -h db.corp.example shop` has a
 * host and a database, and `kubectl --context prod` a context.
 */
#pragma once

#include "correlator/base/base.h"

typedef enum {
    PLACE_HOST,
    PLACE_CONTEXT, /* also a namespace, a cloud's project, an app, a stage or an environment */
    PLACE_PROFILE,
    PLACE_DATABASE,
    PLACE_BRANCH,
    PLACE_PART_COUNT,
} PlacePart;

extern const char *const place_part_names[];

typedef struct {
    /* Each is NULL if the call does not say. Several names for one part have spaces between. */
    char *parts[PLACE_PART_COUNT];
    /* The folders and files that say what an infrastructure tool acts on, likewise; or NULL. */
    char *folders;
    char *settings; /* the file of variables that the session's shell read last, or NULL */
    /* The program works on this machine unless a host is given, as psql and docker do. */
    bool defaults_to_this_machine;
    bool is_remote;    /* it is not this machine, though no host may be named */
    bool is_for_tests; /* a framework's database for tests, or the emulator of a cloud */
} Place;

/* Makes an empty place if `*self` is NULL, and returns `*self`. */
Place *place_ensure(Place **self);

/* Adds a name for one part, and makes the place if `*self` is NULL. An empty name is ignored. */
void place_add(Place **self, PlacePart part, const char *name);

/* `self` may be NULL, here and below. */
void place_free(Place *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Place, place_free)

static inline const char *place_part(const Place *self, PlacePart part)
{
    return self ? self->parts[part] : NULL;
}
