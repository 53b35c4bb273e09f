/* What tree.c, which holds the tree, shares with scan.c, which compares it with the disk. */
#pragma once

#include "userspace/undo/tree.h"

typedef struct Node {
    struct Node *parent;  /* NULL for a root */
    Version *version;     /* NULL only for a root that does not exist */
    GHashTable *children; /* of a folder: name → Node; else NULL */
    Checkout *checkout;   /* if it is the top of a working tree */
    int watch;            /* inotify's, or 0 */
    guint look;           /* the last look in which it was found */
    guint saved_in;       /* of a large file: the turn in which it was last copied */
    guint copies;         /* and how often it was in that turn */
    char name[];          /* a root has its whole path */
} Node;

/* What inotify last said of a path that is to be looked at. */
typedef enum {
    SUSPECT_CHANGED,
    SUSPECT_REMOVED,
    SUSPECT_WRITTEN, /* and closed, or a new folder; tree_list_written() has not given it yet */
} Suspicion;

struct Tree {
    const UserFiles *files;
    const Policy *policy;
    Vault *vault;
    GPtrArray *roots;     /* Node */
    GPtrArray *checkouts; /* Checkout, which their nodes own */
    guint node_count;
    guint look, turn;

    int inotify;
    GHashTable *watched;    /* a watch → Node */
    GHashTable *suspects;   /* path → Suspicion */
    GHashTable *with_links; /* a set of the paths of files that have another name */
    bool suspects_all;
    bool scans_sessions_own; /* a root that a call has made is being taken in */

    GPtrArray *changes;   /* of the update at hand; NULL while a root is taken in */
    GPtrArray *unsaved;   /* Change, of which only `after` is set */
    GHashTable *work;     /* path → Version */
    GPtrArray *shifted;   /* the tops of the working trees whose index or HEAD has changed */
    GPtrArray *histories; /* see tree_had_history() */
    GPtrArray *notes, *noted;
};

Node *node_new(Tree *tree, Node *parent, const char *name);

/* Forgets what is at the node and below it, and reports that as removed. The node itself stays. */
void node_empty(Tree *tree, Node *node, GString *path);
void node_unwatch(Tree *tree, Node *node);
void node_remove(Tree *tree, Node *node, GString *path);

GString *node_path(const Node *node);
const Checkout *node_checkout(const Node *node);

/* Takes over `version`. */
void node_set_version(Tree *tree, Node *node, const char *path, Version *version);

/* Notes whether the version holds work of the user's. */
void tree_weigh(Tree *self, const Checkout *checkout, const char *path, Version *version);

void tree_note(Tree *self, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The node at the path, or else the nearest above it; NULL if it lies in no root. `rest` is what is
 * left. */
Node *tree_find(const Tree *self, const char *path, const char **rest);

/* Compares one path with the disk. With `is_deep`, all below it too, and else only if it is new. */
void scan_path(Tree *tree, const char *path, bool is_deep);
