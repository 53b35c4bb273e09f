/*
 * Reading kernel memory at each open, where a helper call for each field is most of the cost.
 * Since Linux 6.2 an address can be given a type and then read by a plain load, which yields 0 on
 * a fault, as the helper does.
 */
#pragma once

#include "kernel_types.h"

/* The verifier turns the call into a move. */
extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym __weak;

/* Whether this kernel has that function. */
const volatile bool with_casts;

/* Sixteen bytes that the verifier takes for plain numbers, whatever they really are. */
static __always_inline const void *as_numbers(const void *address)
{
    return bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct timespec64));
}

static __always_inline __u64 load_number(const void *address, __u32 size)
{
    __u64 value = 0;
    if (!with_casts) {
        bpf_probe_read_kernel(&value, size, address);
        return value;
    }
    const void *typed = as_numbers(address);
    return size == 2 ? *(__u16 *)typed : size == 4 ? *(__u32 *)typed : *(__u64 *)typed;
}

/* A field or an element of two, four or eight bytes, as in LOAD(file->f_inode). */
#define LOAD(place) ((typeof(place))load_number(&(place), sizeof(place)))
