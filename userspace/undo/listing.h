/*
 * Reads folders on a second thread, ahead of the scan that needs them. Most of a look's time goes
 * to asking the kernel for the status of each file.
 */
#pragma once

#include <sys/stat.h>

#include "correlator/base/base.h"

/* What one name in a folder was. */
typedef struct {
    const char *name;
    int error;    /* an errno, or 0 if `status` is valid */
    Micros taken; /* by the wall clock */
    struct stat status;
} FolderEntry;

FolderEntry folder_entry_read(int folder, const char *name);

typedef struct Listing Listing;

/*
 * Starts to read the folder `name` in `parent`. Both must stay valid until listing_await() returns.
 * Unless `inotify` is -1, the folder is watched first, so that no change is missed.
 */
Listing *listing_begin(int parent, const char *name, int inotify);
void listing_free(Listing *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

/* Returns false if the folder could not be read. */
bool listing_await(Listing *self);

/* As inotify_add_watch() returned it. */
int listing_watch(const Listing *self);

guint listing_count(const Listing *self);
const char *listing_name(const Listing *self, guint index);

/* `folder` is the folder that was listed. */
FolderEntry listing_entry(const Listing *self, guint index, int folder);
