/* Whether the sensor can tell apart the subvolumes of a btrfs. */
#pragma once

#include <stdbool.h>

#define BTRFS_MODULE_BTF "/sys/kernel/btf/btrfs"

/* Whether this kernel has btrfs now, and describes its types. */
bool btrfs_is_described(void);
