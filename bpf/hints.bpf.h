/*
 * Hints are the kernel's rough test of whether a path or a program may have to do with a secret.
 * They match more than the policy does, and the correlator makes the exact decision.
 */
#pragma once

#include "load.bpf.h"
#include "record.bpf.h"

#define ENDING_BYTES 8

struct {
    __uint(type, BPF_MAP_TYPE_LPM_TRIE);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 4096);
    __type(key, struct secret_hint);
    __type(value, __u32);
} secret_hints SEC(".maps");

/* Saves most look-ups in the trie: see PREFILTER_BITS in records.h. */
__u8 hint_prefilter[PREFILTER_SLOTS];

static __always_inline __u32 hint_bits(struct secret_hint *hint)
{
    __u32 *bits = bpf_map_lookup_elem(&secret_hints, hint);
    return bits ? *bits : 0;
}

/* The key is on the stack, the only place from which 6.1 takes one in a global function. */
__noinline int hint_look_up(struct event_buffer *buffer, __u32 kind, __u32 start, __u32 length)
{
    if (!buffer)
        return 0;
    struct secret_hint hint;
    hint.prefix_bits = 8 * (1 + (length < HINT_BYTES ? length : HINT_BYTES));
    hint.kind = kind;
    bpf_probe_read_kernel(hint.text, HINT_BYTES, &buffer->text[start & TEXT_MASK]);
    buffer->maybe_secret |= hint_bits(&hint);
    return 0;
}

/* Whether a text that starts with these eight bytes is worth looking up. */
static __always_inline bool hint_may_match(__u8 kind, __u64 start)
{
    return (hint_prefilter[prefilter_slot(start, PREFILTER_SHORT)] |
            hint_prefilter[prefilter_slot(start, PREFILTER_LONG)]) &
           1 << kind;
}

/* Tries the `length` bytes of the buffer's text that begin at `start`. */
static __always_inline void hint_try(struct event_buffer *buffer, __u8 kind, __u32 start,
                                     __u32 length)
{
    if (hint_may_match(kind, *word_at(&buffer->text[start & TEXT_MASK])))
        hint_look_up(buffer, kind, start, length);
}

/* The last bytes of a name, last byte first. */
static __always_inline __u64 ending_before(const char *end)
{
    return __builtin_bswap64(*word_at(end - ENDING_BYTES));
}

/*
 * Tries the ending of the name that stops at `end`. It is written backwards into the unused text
 * behind it.
 */
static __always_inline void hint_try_ending(struct event_buffer *buffer, __u32 end, __u32 length)
{
    *word_at(&buffer->text[(end + 1) & TEXT_MASK]) = ending_before(&buffer->text[end & TEXT_MASK]);
    hint_try(buffer, HINT_ENDING, end + 1, length < ENDING_BYTES ? length : ENDING_BYTES);
}
