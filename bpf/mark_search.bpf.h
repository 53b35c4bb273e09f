/* The state of a search in marks.bpf.h. It lies in the event's buffer, off the verifier's stack. */
#pragma once

#include "marks.h"

/* How many folders a `..` can go back up. */
#define MARK_PLACES 32

/* What holds for one name of a path. */
struct mark_place {
    __u64 path; /* a hash of the path so far */
    __u64 node; /* the key of the mark that has this very name, or 0 */
    __u64 rights;
    __u32 prefix_lengths;
    __u8 protection;
    __u8 flags;
    __u8 is_made;
    __u8 is_opened;
};

struct mark_search {
    __u64 seed, home_key, branch;
    __u64 call_began;     /* 0 if nothing can be opened to the process */
    __u64 name, ending;   /* hashes of the name at hand, and of `*.ending` for it */
    __u32 start, at, end; /* in the buffer's text */
    __u32 depth;
    __u8 is_by_rm;
    __u8 takes_away; /* the change does; the caller sets this */
    struct mark_place here;
    struct mark_place places[MARK_PLACES];
};
