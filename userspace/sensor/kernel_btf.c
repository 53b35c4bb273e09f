#include "userspace/sensor/kernel_btf.h"

#include "correlator/base/base.h"

int kernel_btf_offset(const Btf *btf, const char *structure, const char *member)
{
    int id = btf__find_by_name_kind(btf, structure, BTF_KIND_STRUCT);
    const struct btf_type *type = id < 0 ? NULL : btf__type_by_id(btf, id);
    for (guint i = 0; type && i < btf_vlen(type); i++)
        if (streq(btf__name_by_offset(btf, btf_members(type)[i].name_off), member))
            return (int)btf_member_bit_offset(type, i) / 8;
    return -1;
}
