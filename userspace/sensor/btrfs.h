/* Telling apart the files of a btrfs's subvolumes. See `struct btrfs_layout` in bpf/records.h. */
#pragma once

#include <stdbool.h>

#include "bpf/records.h"

/* Whether this kernel has btrfs now, and describes its types. */
bool btrfs_is_described(void);

/* Fills in a layout that is still empty, if that can be done. */
void btrfs_find_layout(struct btrfs_layout *layout);
