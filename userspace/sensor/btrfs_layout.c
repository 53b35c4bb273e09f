#include "userspace/sensor/btrfs_layout.h"

#include "correlator/base/base.h"
#include "userspace/probe/btrfs.h"
#include "userspace/sensor/kernel_btf.h"

/* In bytes, or -1. */
static int offset_of(const Btf *btf, const char *structure, const char *member)
{
    int id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);
    const struct btf_type *type = id < 0 ? NULL : btf__type_by_id(btf, id);
    for (guint i = 0; type && i < btf_vlen(type); i++)
        if (streq(btf__name_by_offset(btf, btf_members(type)[i].name_off), member))
            return (int)btf_member_bit_offset(type, i) / 8;
    return -1;
}

void btrfs_find_layout(struct btrfs_layout *layout)
{
    if (layout->device_from_root || !btrfs_is_described())
        return;

    g_autoptr(Btf) kernel = btf__parse(KERNEL_BTF, NULL);
    g_autoptr(Btf) module = kernel ? btf__parse_split(BTRFS_MODULE_BTF, kernel) : NULL;
    const Btf *btf = module ?: kernel;
    if (!btf)
        return;

    int inode = offset_of(btf, "btrfs_inode", "vfs_inode");
    int root = offset_of(btf, "btrfs_inode", "root");
    int device = offset_of(btf, "btrfs_root", "anon_dev");
    if (inode < 0 || root < 0 || device < 0)
        return;
    layout->root_from_inode = root - inode;
    __atomic_store_n(&layout->device_from_root, device, __ATOMIC_RELEASE);
}
