/* Whether the sensor can tell apart the subvolumes of a btrfs. */
#pragma once

#include <stdbool.h>

#define BTRFS_MODULE_BTF "/sys/kernel/btf/btrfs"

/* Whether btrfs is loaded or built in, and the kernel has BTF for its types. */
bool btrfs_is_described(void);
