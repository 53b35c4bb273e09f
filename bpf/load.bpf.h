/*
 * Reading kernel memory at each open, where a helper call for each field is most of the cost.
 * Since Linux 6.2 an address can be given a type and then read by a plain load, which yields 0 on
 * a fault, as the helper does.
 *
 * For 6.1 the programs are built a second time, WITHOUT_CASTS. A weak symbol would not do: libbpf
 * looks for one in every module, which takes CAP_SYS_ADMIN.
 */
#pragma once

#include "kernel_types.h"

#define NAME_BYTES_MAX 256

/* Copies a name and returns its length with the NUL, or 0. */
static __always_inline __u32 probe_name(char *to, const void *name)
{
    long size = bpf_probe_read_kernel_str(to, NAME_BYTES_MAX, name);
    return size > 0 ? size : 0;
}

/*
 * Eight bytes of text at any alignment. The asm hides that from the compiler, which would otherwise
 * copy them one by one.
 */
static __always_inline __u64 *word_at(const char *text)
{
    asm("" : "+r"(text));
    return (__u64 *)text;
}

#ifdef WITHOUT_CASTS

static __always_inline __u64 load_number(const void *address, __u32 size)
{
    __u64 value = 0;
    bpf_probe_read_kernel(&value, size, address);
    return value;
}

static __always_inline __u32 load_name(char *to, struct dentry *dentry)
{
    return probe_name(to, BPF_CORE_READ(dentry, d_name.name));
}

#define NUMBER(pointer, field) LOAD((pointer)->field)
#define UNTRUSTED(pointer) (pointer)

#else

#define SHORT_NAME_BYTES 32 /* the least room that the kernel gives a name */

/* The verifier turns the call into a move. */
extern void *bpf_rdonly_cast(const void *address, __u32 type) __ksym;

/* Sixteen bytes that the verifier takes for plain numbers, whatever they really are. */
static __always_inline const __u64 *as_numbers(const void *address)
{
    return bpf_rdonly_cast(address, bpf_core_type_id_kernel(struct timespec64));
}

static __always_inline __u64 load_number(const void *address, __u32 size)
{
    const void *typed = as_numbers(address);
    if (size == 2)
        return *(__u16 *)typed;
    if (size == 4)
        return *(__u32 *)typed;
    return *(__u64 *)typed;
}

/*
 * The same pointer, but marked as untrusted. For each pointer that is read through a trusted one,
 * the verifier searches all of the kernel's types, which makes loading slow.
 */
#define UNTRUSTED(pointer)                                                                         \
    ((typeof(pointer))bpf_rdonly_cast(pointer, bpf_core_type_id_kernel(typeof(*(pointer)))))

/* As LOAD, and a little faster, for a field that is no pointer. */
#define NUMBER(pointer, field) (UNTRUSTED(pointer)->field)

/* As probe_name, but what stands in the NUL's place and behind it is undefined. */
static __always_inline __u32 load_name(char *to, struct dentry *dentry)
{
    const __u64 *text = (void *)load_number(&dentry->d_name.name, sizeof text);
    __u32 length = NUMBER(dentry, d_name.len);
    if (!length || length > SHORT_NAME_BYTES)
        return probe_name(to, text);

    __u64 *words = word_at(to);
#pragma unroll
    for (__u32 word = 0; word < SHORT_NAME_BYTES / 8; word++) {
        words[word] = *as_numbers(text + word);
        if (length <= 8 * (word + 1))
            break;
    }
    return length + 1;
}

#endif

/* A field or an element of two, four or eight bytes, as in LOAD(file->f_inode). */
#define LOAD(place) ((typeof(place))load_number(&(place), sizeof(place)))
