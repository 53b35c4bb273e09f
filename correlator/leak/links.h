/*
 * Maps the real paths of start-up and memory files to the names that the policy knows. The kernel
 * reports where a file really is, but ~/.bashrc may be a link into a folder of dotfiles.
 */
#pragma once

#include "correlator/events/kernel_event.h"
#include "correlator/session/context.h"

typedef struct Links Links;

Links *links_new(const Context *context);
void links_free(Links *self);

/* Takes the links of a `secrets` line. */
void links_learn(Links *self, Json *links);

/* Learns of the links that the session makes. Returns false if there are too many. */
bool links_follow(Links *self, const KernelEvent *event);

/* The name by which the policy knows `path`, or NULL if it has no other. `file` may be all 0. */
char *links_known_name(const Links *self, const char *path, FileId file);

/*
 * If the home folder is a link and `path` is below its target, the same path through the link. Else
 * NULL.
 */
char *links_through_home(const Links *self, const char *path);

/* Calls `visit` with the real path and the known name of each. */
void links_for_each(const Links *self, GHFunc visit, void *data);

void links_archive(Links *self, Archive *archive);
