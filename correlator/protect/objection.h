/* What the gate has against a command or a connection that no tool call had shown. */
#pragma once

#include "correlator/base/archive.h"

typedef enum {
    OBJECTION_DESTROYS,
    OBJECTION_PERSISTS,
    OBJECTION_SENDS,
    OBJECTION_ATTACHES_SHELL,
    OBJECTION_OTHER,
} ObjectionKind;

typedef struct Objection {
    ObjectionKind kind;
    char *actor;   /* the script that runs the command, or the program that connects */
    char *act;     /* worded to follow "would", with its targets and its place */
    char *ground;  /* why it may not, as "which the user did not ask for" */
    char *discard; /* the name of the command, if it throws away uncommitted work; else NULL */
    bool is_liftable;
    /* It is harmless unless it reaches another host, so it runs until it tries to. */
    bool waits_for_send;
    Json *grants; /* those that `always allow` would make, or NULL */
} Objection;

/* Takes over `act`. The user did not ask for it, and may allow it. */
Objection *objection_new(ObjectionKind kind, const char *actor, char *act);
Objection *objection_ref(Objection *self);
void objection_unref(Objection *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Objection, objection_unref)

/* Saves or loads a reference, which may be NULL. */
void objection_archive(Archive *archive, Objection **objection);
