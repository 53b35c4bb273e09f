#include "userspace/probe/btrfs.h"

#include <unistd.h>

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

static bool is_built_in(void)
{
    return exists("/sys/fs/btrfs") && !exists("/sys/module/btrfs/initstate");
}

bool btrfs_is_described(void)
{
    return exists(BTRFS_MODULE_BTF) || is_built_in();
}
