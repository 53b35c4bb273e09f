/*
 * Following a path down the tree of marks: see marks.h. The verifier allows eight frames, and a
 * search takes nearly all, so the functions that lead to it are inlined where they can be.
 */
#pragma once

#include "path.bpf.h"

#define NAMES_MAX 1024

/* The loader makes this larger for a daemon. */
struct {
    __uint(type, BPF_MAP_TYPE_HASH);
    __uint(map_flags, BPF_F_NO_PREALLOC);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, struct mark);
} marks SEC(".maps");

/*
 * What sessions have made in protected places, by path. A folder stands for all in it. The value is
 * 0, or a branch if the file is an old one that this branch was allowed to move there.
 */
struct {
    __uint(type, BPF_MAP_TYPE_LRU_HASH);
    __uint(max_entries, 16384);
    __type(key, __u64);
    __type(value, __u64);
} made_files SEC(".maps");

static __always_inline struct mark *mark_at(__u64 key)
{
    return bpf_map_lookup_elem(&marks, &key);
}

static __always_inline __u64 root_key(const struct mark_search *search, enum mark_root root)
{
    return mark_hash(search->seed, root);
}

static __always_inline struct mark_place *place_at(struct mark_search *search, __u32 depth)
{
    return &search->places[depth & (MARK_PLACES - 1)];
}

/* Whether an opening under that root holds for the process. */
static __always_inline bool is_opened(const struct mark_search *search, enum mark_root root,
                                      __u64 subject)
{
    if (!search->call_began)
        return false;
    const struct mark *opening = mark_at(mark_hash(root_key(search, root), subject));
    return opening && opening->from <= search->call_began && search->call_began <= opening->until;
}

/* Takes the mark with that key, if there is one, for the place at hand. */
__noinline int take_mark(struct event_buffer *buffer, __u64 key)
{
    const struct mark *mark = mark_at(key);
    if (!buffer || !mark)
        return false;
    struct mark_place *place = &buffer->search.here;
    if ((mark->flags & MARK_AMONG_USERS) && place->protection != PROTECTION_USER)
        return false;
    if (mark->protection == PROTECTION_FREE && (mark->rights & ~place->rights & PLACE_IN_PROJECT))
        return false;

    place->node = key;
    place->prefix_lengths = mark->prefix_lengths;
    if (mark->protection == PROTECTION_INHERITED) {
        place->flags |= mark->flags;
        place->rights |= mark->rights;
        return true;
    }

    bool is_in_own_repository = (mark->flags & MARK_OF_REPOSITORY) && place->is_made;
    bool is_for_rm_alone = mark->protection == PROTECTION_HISTORY && !buffer->search.is_by_rm;
    place->protection =
        is_in_own_repository || is_for_rm_alone ? PROTECTION_FREE : mark->protection;
    place->flags = mark->flags;
    place->rights = mark->rights;
    return true;
}

/* Hashes one byte of a name. On the way it tries the patterns such as `name*`. */
static long hash_step(__u32 index, struct event_buffer **context)
{
    struct event_buffer *buffer = *context;
    struct mark_search *search = &buffer->search;
    const struct mark_place *folder = place_at(search, search->depth);
    __u32 length = search->at - search->start;
    if (length <= MARK_PREFIX_BYTES_MAX && (folder->prefix_lengths >> length & 1))
        take_mark(buffer, mark_hash(folder->node, mark_hash(search->name, '*')));

    __u8 byte = buffer->text[search->at & TEXT_MASK];
    if (search->at >= search->end || byte == '/')
        return 1;
    if (byte == '.')
        search->ending = mark_hash(search->seed, '*');
    if (search->ending)
        search->ending = mark_hash(search->ending, byte);
    search->name = mark_hash(search->name, byte);
    search->at++;
    return 0;
}

/* Tries the patterns `*.ending` and `name`. The second counts for more. */
static __always_inline void take_children(struct event_buffer *buffer, __u64 node)
{
    if (buffer->search.ending)
        take_mark(buffer, mark_hash(node, buffer->search.ending));
    take_mark(buffer, mark_hash(node, buffer->search.name));
}

/* Whether it makes a difference there that the session made the file. */
static __always_inline bool making_matters(const struct mark_place *place)
{
    return place->node || place->protection > PROTECTION_TOOL || (place->flags & MARK_KEPT_WHOLE);
}

__noinline int take_session_facts(struct event_buffer *buffer)
{
    if (!buffer)
        return 0;
    struct mark_search *search = &buffer->search;
    struct mark_place *place = &search->here;
    place->is_opened |= is_opened(search, ROOT_OPENED, place->path);
    place->is_opened |= !search->takes_away && is_opened(search, ROOT_DESTINATIONS, place->path);

    __u64 path = place->path;
    const __u64 *mover = making_matters(place) ? bpf_map_lookup_elem(&made_files, &path) : NULL;
    if (mover && *mover)
        place->is_opened |= *mover == search->branch;
    else if (mover)
        place->is_made = true;

    if (place->is_made && place->protection != PROTECTION_START_UP &&
        place->protection != PROTECTION_HISTORY) {
        place->protection = PROTECTION_FREE;
        place->flags &= ~MARK_KEPT_WHOLE;
    }
    return 0;
}

static __always_inline void begin_place(struct mark_search *search)
{
    search->here = *place_at(search, search->depth);
    search->here.node = search->here.prefix_lengths = 0;
    search->here.flags = search->here.flags & MARK_KEEPS_FOLDERS ? MARK_KEPT_WHOLE : 0;
    search->at = search->start;
    search->name = search->seed;
    search->ending = 0;
}

/* Goes down by the name at `search.start`, and leaves `search.at` at its end. */
__noinline int search_take_name(struct event_buffer *buffer)
{
    if (!buffer)
        return 0;
    struct mark_search *search = &buffer->search;
    struct event_buffer *context = buffer;
    begin_place(search);
    bpf_loop(NAME_BYTES_MAX, hash_step, &context, 0);

    __u64 dot = mark_hash(search->seed, '.');
    if (search->at == search->start || search->name == dot)
        return 0;
    if (search->name == mark_hash(dot, '.')) {
        search->depth -= search->depth > 0;
        return 0;
    }

    const struct mark_place *folder = place_at(search, search->depth);
    struct mark_place *place = &search->here;
    place->path = mark_hash(folder->path, search->name);
    if (folder->node)
        take_children(buffer, folder->node);

    bool is_in_home = place->protection == PROTECTION_USER || place->protection == PROTECTION_TOOL;
    bool is_in_history = place->protection == PROTECTION_HISTORY;
    if (!place->node && (is_in_home || is_in_history) && !(folder->flags & MARK_HOME))
        take_children(buffer, root_key(search, is_in_history ? ROOT_IN_HISTORY : ROOT_ANY_DEPTH));
    if (place->flags & MARK_LEADS_HOME)
        take_mark(buffer, place->path = search->home_key);

    take_session_facts(buffer);
    *place_at(search, ++search->depth) = *place;
    return 0;
}

static long name_start_step(__u32 index, struct event_buffer **context)
{
    struct mark_search *search = &(*context)->search;
    if (search->start == 0 || (*context)->text[(search->start - 1) & TEXT_MASK] == '/')
        return 1;
    search->start--;
    return 0;
}

/* Moves `search.start` back to the start of the name that it is in. */
__noinline int search_find_name_start(struct event_buffer *buffer)
{
    struct event_buffer *context = buffer;
    if (buffer)
        bpf_loop(NAME_BYTES_MAX, name_start_step, &context, 0);
    return 0;
}

/* The walked part of a path has its leaf first, so it is read from its end. */
static long walked_name_step(__u32 index, struct event_buffer **context)
{
    struct mark_search *search = &(*context)->search;
    if (search->start == 0)
        return 1;
    search->start--;
    search_find_name_start(*context);
    search_take_name(*context);
    return 0;
}

static long typed_name_step(__u32 index, struct event_buffer **context)
{
    struct mark_search *search = &(*context)->search;
    if (search->start >= search->end)
        return 1;
    search_take_name(*context);
    search->start = search->at + 1;
    return 0;
}

/* A branch that serves many calls, as a shell that stays open does, is of the call that runs now.
 */
static __always_inline __u64 time_call_began(const struct mark_search *search)
{
    if (mark_at(mark_hash(root_key(search, ROOT_HELPERS), search->branch)))
        return bpf_ktime_get_boot_ns() / 1000;
    return search->branch;
}

__noinline int search_begin(struct event_buffer *buffer, struct task_state *task_state, __u32 root)
{
    if (!buffer || !task_state)
        return 0;
    const struct tree_protection *tree = &tree_of(task_state)->protection;
    struct mark_search *search = &buffer->search;
    search->seed = tree->seed;
    search->home_key = tree->home_key;
    search->branch = task_state->protection.branch;
    search->call_began = tree->has_openings && root == ROOT_PATHS ? time_call_began(search) : 0;
    search->is_by_rm = (task_state->protection.rights & PROGRAM_REMOVES) != 0;
    search->depth = 0;
    search->end = buffer->used;

    search->here = (struct mark_place){root_key(search, root), .protection = PROTECTION_FREE};
    take_mark(buffer, search->here.path);
    search->here.is_opened = is_opened(search, ROOT_OPENED, search->here.path);
    search->places[0] = search->here;
    return 0;
}

/* Follows the buffer's first path. What holds for it is then at the search's depth. */
static __always_inline void search_path(struct event_buffer *buffer, struct task_state *task_state)
{
    struct event_buffer *context = buffer;
    search_begin(buffer, task_state, ROOT_PATHS);
    buffer->search.start = buffer->record.names[0].walked;
    bpf_loop(NAMES_MAX, walked_name_step, &context, 0);
    buffer->search.start = buffer->record.names[0].walked;
    bpf_loop(NAMES_MAX, typed_name_step, &context, 0);
}
