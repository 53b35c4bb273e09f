/*
 * Batches of plain reads, as the kernel programs and the sensor share them.
 *
 * Most events are opens for reading of files that are no secret, many in a row in one folder. A
 * process adds these to its batch, which costs no walk of the path, no clock and no ring. A batch
 * holds the reads of one tick of the kernel's clock, and they share the time of the first.
 *
 * Batches keep the stream in order. Any other record first flushes its tree's batches to the ring,
 * and the sensor takes those that are left whenever it drains the ring. Either copies a batch and
 * then empties it by compare-and-swap, so the first one wins and neither ever waits.
 */
#pragma once

#include "records.h"

#define BATCHES 32
#define BATCH_BYTES 8192
#define BATCH_PATH_BYTES_MAX 512

/* Its text follows, padded to eight bytes: a walked path, or a file's name and its '/'. */
struct plain_read {
    struct record_file file;
    __u16 text_bytes;
    __u16 is_whole_path; /* if not, the text is a name in the previous read's folder */
};

static inline __u32 plain_read_bytes(__u32 text_bytes)
{
    return sizeof(struct plain_read) + ((text_bytes + 7) & ~7U);
}

union batch_state {
    struct {
        __u16 bytes;
        __u8 count;
        __u8 is_locked;   /* a thread is adding to it */
        __u32 generation; /* moves on each time it is emptied */
    };
    __u64 word;
};

static inline union batch_state batch_emptied(union batch_state state)
{
    return (union batch_state){.generation = state.generation + 1};
}

struct batch {
    union batch_state state;

    /* The next read must agree with these to be added. */
    __u64 image;
    __u64 tick;
    __u32 epoch;

    __u64 folder;       /* a fingerprint of the last read's folder */
    __u64 folder_start; /* the first eight bytes of its walked path */

    struct record record; /* a RECORD_PLAIN_READS, whose text is the reads */
    char reads[BATCH_BYTES + sizeof(struct plain_read) + BATCH_PATH_BYTES_MAX];
};
