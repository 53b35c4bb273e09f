/* What the hooks of the lsm back end share. */
#pragma once

#include "kernel_types.h"

#define ERRNO_MAX 4095

/*
 * A hook's arguments and result as plain numbers, which the shared functions take. The verifier
 * inlines both helpers, so they cost no call.
 */
static __always_inline __u64 argument(void *hook, __u32 index)
{
    __u64 value = 0;
    bpf_get_func_arg(hook, index, &value);
    return value;
}

static __always_inline __u64 result_of(void *hook)
{
    __u64 value = 0;
    bpf_get_func_ret(hook, &value);
    return value;
}

static __always_inline bool is_error(__u64 pointer)
{
    return pointer >= (__u64)-ERRNO_MAX;
}

#define HOOK(section, name, handler)                                                               \
    SEC(section)                                                                                   \
    int lsm_##name(void *hook)                                                                     \
    {                                                                                              \
        return handler(hook);                                                                      \
    }
