/* Telling apart the files of a btrfs's subvolumes. See `struct btrfs_layout` in bpf/records.h. */
#pragma once

#include "bpf/records.h"

/* Fills in a layout that is still empty, if that can be done. */
void btrfs_find_layout(struct btrfs_layout *layout);
