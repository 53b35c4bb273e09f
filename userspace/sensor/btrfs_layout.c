#include "userspace/sensor/btrfs_layout.h"

#include "userspace/probe/btrfs.h"
#include "userspace/sensor/kernel_btf.h"

void btrfs_find_layout(struct btrfs_layout *layout)
{
    if (layout->device_from_root || !btrfs_is_described())
        return;

    g_autoptr(Btf) kernel = btf__parse(KERNEL_BTF, NULL);
    g_autoptr(Btf) module = kernel ? btf__parse_split(BTRFS_MODULE_BTF, kernel) : NULL;
    const Btf *btf = module ?: kernel;
    if (!btf)
        return;

    int inode = kernel_btf_offset(btf, "btrfs_inode", "vfs_inode");
    int root = kernel_btf_offset(btf, "btrfs_inode", "root");
    int device = kernel_btf_offset(btf, "btrfs_root", "anon_dev");
    if (inode < 0 || root < 0 || device < 0)
        return;
    layout->root_from_inode = root - inode;
    __atomic_store_n(&layout->device_from_root, device, __ATOMIC_RELEASE);
}
