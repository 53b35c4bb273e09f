/*
 * The verdict on a change to a file. All three mechanisms ask here: the lsm back end's hooks, the
 * supervisor of a `run`, and the tracepoint that sees a call only once it has returned.
 */
#pragma once

#include "call_files.bpf.h"
#include "marks.bpf.h"

#define SIGKILL 9
#define S_IFLNK 0120000
#define O_TRUNC 01000
#define O_APPEND 02000
#define O_NONBLOCK 04000
#define FMODE_CREATED (1 << 20)

/* A process that is refused so many different changes during one call is sweeping, and is ended. */
#define SWEEP_REFUSALS 8

#define FREE_FOLDER_SLOTS 4096

/* These may move a folder that is kept whole, or put one where it could bring a start-up file. */
#define RIGHTS_TO_FOLDERS (RIGHT_GIT | RIGHT_START_UP | RIGHT_SYSTEM | RIGHT_SETUP)

enum change_timing {
    BEFORE_CHANGE,  /* it can be refused */
    BEFORE_LOOK_UP, /* likewise, but a file that is to be created may turn out to exist */
    BEFORE_HARM,    /* the call has returned, but ending the process keeps the file as it is */
    AFTER_HARM,
};

/* A change to the file `dentry`, to the name `typed` in that folder, or to `typed` from `folder`.
 */
struct change {
    __u64 mount, dentry;
    __u64 typed; /* in the caller's memory */
    __s32 folder;
    __u8 kind; /* enum file_change */
    __u8 timing;
    __u8 is_folder;
    __u8 is_old_file; /* the new name is for a protected file */
};

/* Fingerprints of folders in which all is free. Nearly every change is in one of these. */
__u64 free_folders[FREE_FOLDER_SLOTS];

static __always_inline bool protects_files(const struct task_state *task_state)
{
    return task_state && tree_of(task_state)->protection.mode != PROTECT_OFF;
}

/*
 * It holds the epoch, so a folder that was moved, or whose marks changed, is looked up again. rm
 * has fingerprints of its own, since a repository's history is free to all others.
 */
static __always_inline __u64 fingerprint_of_folder(const struct task_state *task_state, __u64 mount,
                                                   struct dentry *folder)
{
    const struct tree_state *tree = tree_of(task_state);
    struct inode *inode = LOAD(folder->d_inode);
    __u64 identity = NUMBER(inode, i_ino) ^ (__u64)NUMBER(inode, i_generation) << 32;
    __u64 place = mix(mix(tree->protection.seed + tree->epoch, mount), (__u64)folder);
    return mix(place + (task_state->protection.rights & PROGRAM_REMOVES), identity) | 1;
}

/* NULL at the top of a mount. */
static __always_inline struct dentry *folder_above(__u64 mount, struct dentry *dentry)
{
    return dentry == LOAD(((struct vfsmount *)mount)->mnt_root) ? NULL : LOAD(dentry->d_parent);
}

/* The folder in which the change is made, or NULL if that is not known. */
static __always_inline struct dentry *folder_of_change(const struct change *change)
{
    struct dentry *dentry = (void *)change->dentry;
    return !dentry || change->typed ? dentry : folder_above(change->mount, dentry);
}

static __always_inline __u64 *free_folder_slot(__u64 fingerprint)
{
    return &free_folders[(fingerprint >> 1) & (FREE_FOLDER_SLOTS - 1)];
}

static __always_inline bool is_folder_with_id(struct inode *inode, const struct folder_id *id)
{
    return inode && NUMBER(inode, i_ino) == id->inode && device_of(inode) == id->device;
}

/* A folder in a free one is free too, unless it is the home folder. So a new one needs no search.
 */
__noinline int is_in_free_folder(struct task_state *task_state, const struct change *change)
{
    struct dentry *folder = task_state && change ? folder_of_change(change) : NULL;
    if (!folder)
        return false;
    __u64 own = fingerprint_of_folder(task_state, change->mount, folder);
    if (*free_folder_slot(own) == own)
        return true;

    struct dentry *above = folder_above(change->mount, folder);
    if (!above || is_folder_with_id(LOAD(folder->d_inode), &tree_of(task_state)->protection.home))
        return false;
    __u64 its = fingerprint_of_folder(task_state, change->mount, above);
    if (*free_folder_slot(its) != its)
        return false;
    *free_folder_slot(own) = own;
    return true;
}

/* After a search: remembers the change's folder and the one above it, as far as they are free. */
__noinline int remember_free_folders(struct event_buffer *buffer, struct task_state *task_state,
                                     const struct change *change)
{
    if (!buffer || !task_state || !change)
        return 0;
    struct dentry *folder = folder_of_change(change);
    for (__u32 up = 1; up <= 2 && folder && buffer->search.depth >= up; up++) {
        const struct mark_place *place = place_at(&buffer->search, buffer->search.depth - up);
        if (place->protection != PROTECTION_FREE || place->node)
            break;
        __u64 fingerprint = fingerprint_of_folder(task_state, change->mount, folder);
        *free_folder_slot(fingerprint) = fingerprint;
        folder = folder_above(change->mount, folder);
    }
    return 0;
}

struct home_search {
    struct event_buffer *buffer;
    const struct tree_protection *tree;
};

static long home_step(__u32 index, struct home_search *search)
{
    struct event_buffer *buffer = search->buffer;
    struct dentry *dentry = buffer->walk.mount_root;
    struct inode *inode = LOAD(dentry->d_inode);
    if (is_folder_with_id(inode, &search->tree->home))
        return buffer->walk.finished = true;

    struct dentry *parent = buffer->walk.mount_root = LOAD(dentry->d_parent);
    return parent == dentry || is_folder_with_id(inode, &search->tree->workspace);
}

/*
 * If the file lies below the home folder on its own file system, appends its path from "~" and
 * returns true. So a bind mount does not hide whose file it is.
 */
__noinline int buffer_walk_to_home(struct event_buffer *buffer, struct task_state *task_state,
                                   __u64 dentry)
{
    if (!buffer || !task_state)
        return false;
    __builtin_memset(&buffer->walk, 0, sizeof buffer->walk);
    buffer->walk.dentry = buffer->walk.mount_root = (void *)dentry;
    struct home_search search = {buffer, &tree_of(task_state)->protection};
    bpf_loop(WALK_STEPS_MAX, home_step, &search, 0);
    if (!buffer->walk.finished)
        return false;

    /* With no mount to leave, the walk ends at `mount_root`, which is now the home folder. */
    buffer->walk.end = PATH_BYTES_MAX;
    bpf_loop(WALK_STEPS_MAX, walk_step, &search.buffer, 0);
    buffer->text[buffer->used & TEXT_MASK] = '~';
    buffer->text[(buffer->used + 1) & TEXT_MASK] = '/';
    buffer->record.names[0].walked = buffer->used += 2;
    return true;
}

static __always_inline void buffer_add_change(struct event_buffer *buffer,
                                              struct task_state *task_state,
                                              const struct change *change)
{
    if (!change->dentry) {
        buffer_add_typed(buffer, 0, change->folder, change->typed);
        return;
    }
    if (!buffer_walk_to_home(buffer, task_state, change->dentry))
        buffer_walk(buffer, 0, change->mount, change->dentry);
    if (!change->typed)
        return;
    char *end = &buffer->text[buffer->used & TEXT_MASK];
    buffer_took_string(buffer, 0,
                       bpf_probe_read_user_str(end, NAME_BYTES_MAX, (void *)change->typed));
}

/* What forbids the change at the place found, or PROTECTION_FREE. It adds the rights that pass. */
__noinline int protection_against(struct event_buffer *buffer, __u32 kind, __u32 is_folder)
{
    if (!buffer || kind == CHANGE_MAKE_FOLDER)
        return PROTECTION_FREE;
    struct mark_place *place = place_at(&buffer->search, buffer->search.depth);
    if (place->protection == PROTECTION_START_UP)
        return PROTECTION_START_UP;

    bool puts_there = kind == CHANGE_CREATE || kind == CHANGE_REPLACE || kind == CHANGE_MAY_REPLACE;
    if (place->protection > PROTECTION_TOOL && kind != CHANGE_CREATE)
        return place->protection;

    place->rights |= RIGHTS_TO_FOLDERS;
    if (puts_there && (place->flags & MARK_HOLDS_START_UP))
        return PROTECTION_START_UP;
    bool takes_away = kind == CHANGE_MOVE || kind == CHANGE_REPLACE || kind == CHANGE_REMOVE_TREE;
    return is_folder && takes_away && (place->flags & MARK_KEPT_WHOLE) ? PROTECTION_TOOL
                                                                       : PROTECTION_FREE;
}

/* Whether the call has one of the `wanted` rights. A dependency's install script shares in none. */
static __always_inline bool has_right_of_call(const struct mark_search *search, __u64 own,
                                              __u64 wanted)
{
    bool installs = (own & UNDER_PACKAGE_SCRIPT) && is_opened(search, ROOT_RIGHTS, RIGHT_PREPARE);
    if (installs && (own & UNDER_DEPENDENCY_SCRIPT))
        return false;
    if ((wanted & RIGHT_SETUP) && is_opened(search, ROOT_RIGHTS, RIGHT_SETUP))
        return true;
    return (wanted & RIGHT_GIT_HOOKS) &&
           (installs || is_opened(search, ROOT_RIGHTS, RIGHT_GIT_HOOKS));
}

/* Whether git is updating a working tree of the user's. Stopping it halfway would break that. */
static __always_inline bool is_checking_out(const struct task_state *task_state,
                                            const struct mark_place *place)
{
    return (task_state->protection.rights & RIGHT_CHECKOUT) && place->protection == PROTECTION_USER;
}

/* Whether the process may change the place found, as the harness, for its call, or by a right. */
__noinline int may_pass(struct event_buffer *buffer, struct task_state *task_state, __u32 kind)
{
    if (!buffer || !task_state)
        return false;
    struct mark_search *search = &buffer->search;
    const struct mark_place *place = place_at(search, search->depth);
    __u64 rights = task_state->protection.rights | (kind == CHANGE_APPEND ? RIGHT_APPEND : 0);

    /* A build may clean a linked project, but not remove it whole. */
    if (place->flags & MARK_KEPT_WHOLE)
        rights &= ~RIGHT_BUILD;
    if (task_state->exempt || place->is_opened || (rights & place->rights & ~RIGHTS_OF_READERS))
        return true;
    if ((rights & RIGHT_OF_USER) && tree_of(task_state)->protection.awaits_user)
        return true;

    if (is_checking_out(task_state, place) || has_right_of_call(search, rights, place->rights))
        return true;

    /* An editor saves a file by way of a new one beside it, which no mark names. */
    bool is_temporary = !place->node && (kind == CHANGE_CREATE || place->is_made);
    return is_temporary &&
           is_opened(search, ROOT_OPENED_NEAR, place_at(search, search->depth - 1)->path);
}

static __always_inline void remember_if_new(struct event_buffer *buffer,
                                            const struct task_state *task_state,
                                            const struct change *change)
{
    const struct mark_place *place = place_at(&buffer->search, buffer->search.depth);
    bool is_new = change->kind == CHANGE_CREATE || change->kind == CHANGE_MAKE_FOLDER ||
                  change->kind == CHANGE_MAY_REPLACE;
    if (!is_new || !making_matters(place) || change->timing == BEFORE_LOOK_UP)
        return;
    if (is_checking_out(task_state, place))
        return; /* git makes each file anew, but it is still the user's */
    __u64 path = place->path;
    __u64 mover = change->is_old_file ? buffer->search.branch ?: 1 : 0;
    bpf_map_update_elem(&made_files, &path, &mover, BPF_ANY);
}

/* Whether this is other than what the process was last reported for in this epoch. */
static __always_inline bool is_news(struct task_state *task_state, __u64 path)
{
    struct task_protection *own = &task_state->protection;
    __u32 epoch = tree_of(task_state)->epoch;
    if (own->epoch != (__u8)epoch)
        own->refusals = 0;
    own->epoch = epoch;

    __u32 last = own->last_reported;
    own->last_reported = mix(path, epoch);
    return own->last_reported != last;
}

/*
 * Whether the process is about to write anew what it has just emptied or removed. The old contents
 * are gone, and ending it now would leave no new ones either.
 */
static __always_inline bool begins_rewrite(const struct task_protection *own,
                                           const struct record_protected *what)
{
    if (own->is_rewriting || what->protection != PROTECTION_USER)
        return false;
    return what->change == CHANGE_WRITE ||
           (what->change == CHANGE_REMOVE && (own->rights & PROGRAM_REPLACES));
}

/* The verdict on a forbidden change. The buffer's record says what it is, and gets the outcome. */
__noinline int verdict_on_forbidden(struct event_buffer *buffer, struct task_state *task_state,
                                    __u32 timing)
{
    if (!buffer || !task_state)
        return 0;
    struct record_protected *what = &buffer->record.protected;
    if (what->is_by_reader || tree_of(task_state)->protection.mode != PROTECT_ENFORCE)
        return 0;

    /* Neither of these is known to have done harm, so the process goes on. */
    bool is_doubtful = what->change == CHANGE_LINK || (what->change == CHANGE_MAY_REPLACE &&
                                                       what->protection != PROTECTION_START_UP);
    if (timing == AFTER_HARM && is_doubtful)
        return 0;
    if (timing == AFTER_HARM)
        return begins_rewrite(&task_state->protection, what) ? VERDICT_END_LATER : VERDICT_END;

    buffer->record.outcome = RECORD_DENIED;
    bool must_end = timing == BEFORE_HARM || what->change == CHANGE_REMOVE_TREE ||
                    what->protection == PROTECTION_HISTORY ||
                    (!is_doubtful && task_state->protection.refusals >= SWEEP_REFUSALS);
    return VERDICT_REFUSE | (must_end ? VERDICT_END : 0);
}

/* Judges and reports a forbidden change. */
static __always_inline int settle(struct event_buffer *buffer, struct task_state *task_state,
                                  const struct change *change, __u8 protection)
{
    const struct mark_place *place = place_at(&buffer->search, buffer->search.depth);
    struct record_protected *what = &buffer->record.protected;
    what->change = change->kind == CHANGE_APPEND ? CHANGE_WRITE : change->kind;
    what->protection = protection;

    /* A name is easily taken, so the correlator is told, and checks that it is the real reader. */
    what->is_by_reader = (task_state->protection.rights & place->rights & RIGHTS_OF_READERS) != 0;

    bool is_new = is_news(task_state, place->path);
    int verdict = verdict_on_forbidden(buffer, task_state, change->timing);
    what->is_ended = (verdict & (VERDICT_END | VERDICT_END_LATER)) != 0;
    task_state->protection.refusals +=
        is_new && verdict && change->kind != CHANGE_LINK && change->kind != CHANGE_UPDATE;
    if (!is_new && !what->is_ended)
        return verdict;

    buffer_stamp(buffer, task_state, RECORD_PROTECTED);
    if (!buffer_put(buffer, IMPORTANT))
        count_lost(task_state, 1);
    return verdict;
}

/* Whether the file is gone afterwards. A replacer removes one only to write it anew. */
static __always_inline bool takes_file_away(const struct task_state *task_state, __u8 kind)
{
    if (kind == CHANGE_REMOVE)
        return !(task_state->protection.rights & PROGRAM_REPLACES);
    return kind == CHANGE_REMOVE_TREE || kind == CHANGE_MOVE;
}

/* Returns bits of `enum file_verdict`. */
__noinline int protect_judge(struct task_state *task_state, const struct change *change)
{
    if (!task_state || !change || is_in_free_folder(task_state, change))
        return 0;
    struct event_buffer *buffer = buffer_take(task_state);
    if (!buffer)
        return 0;

    buffer_add_change(buffer, task_state, change);
    buffer->search.takes_away = takes_file_away(task_state, change->kind);
    search_path(buffer, task_state);
    remember_free_folders(buffer, task_state, change);

    int protection = protection_against(buffer, change->kind, change->is_folder);
    int verdict = protection == PROTECTION_FREE ? 0 : VERDICT_PROTECTED;
    if (verdict && !may_pass(buffer, task_state, change->kind))
        verdict |= settle(buffer, task_state, change, protection);
    if (!(verdict & (VERDICT_REFUSE | VERDICT_END)))
        remember_if_new(buffer, task_state, change);
    buffer_release(buffer);
    return verdict;
}

/* Likewise for the file `dentry`, or for a new one there. Devices, pipes and sockets hold no data.
 */
__noinline int protect_judge_entry(struct task_state *task_state, struct change *change)
{
    if (!change)
        return 0;
    struct inode *inode = change->typed ? NULL : LOAD(((struct dentry *)change->dentry)->d_inode);
    if (inode) {
        __u32 type = NUMBER(inode, i_mode) & S_IFMT;
        change->is_folder = type == S_IFDIR;
        if (!NUMBER(inode, i_nlink) || (type != S_IFREG && type != S_IFDIR && type != S_IFLNK))
            return 0;
    }
    return protect_judge(task_state, change);
}

/* Judges both names of a rename or a hard link. `judge` is one of the two functions above. */
#define PROTECT_JUDGE_PAIR(judge, task_state, old, new)                                            \
    ({                                                                                             \
        int first = judge(task_state, old);                                                        \
        (new)->is_old_file = (first & VERDICT_PROTECTED) != 0;                                     \
        first &(VERDICT_REFUSE | VERDICT_END) ? first : judge(task_state, new);                    \
    })

static __always_inline struct change change_of_file(struct file *file, __u8 kind, __u8 timing)
{
    return (struct change){(__u64)LOAD(file->f_path.mnt), (__u64)LOAD(file->f_path.dentry),
                           .kind = kind, .timing = timing};
}

/* Whether an open can matter: it writes, or it may be rm's look into a folder. */
static __always_inline bool open_may_change(const struct task_state *task_state, struct file *file)
{
    return (NUMBER(file, f_mode) & (FMODE_WRITE | FMODE_CREATED)) ||
           (NUMBER(file, f_flags) & O_TRUNC) || (task_state->protection.rights & PROGRAM_REMOVES);
}

/*
 * rm lists a folder only to remove it with all that it holds. Judging that at once also saves the
 * files in it that have no protection of their own.
 */
static __always_inline int protect_judge_open(struct task_state *task_state, __u64 file_address,
                                              __u32 timing)
{
    struct file *file = (void *)file_address;
    struct inode *inode = LOAD(file->f_inode);
    struct change change = change_of_file(file, CHANGE_WRITE, timing);
    __u32 mode = NUMBER(file, f_mode);

    /* A listing is opened with O_NONBLOCK. A folder that is opened to name a file in it is not. */
    if ((NUMBER(inode, i_mode) & S_IFMT) == S_IFDIR && (NUMBER(file, f_flags) & O_NONBLOCK))
        change.kind = CHANGE_REMOVE_TREE;
    else if (mode & FMODE_CREATED)
        change.kind = CHANGE_CREATE;
    else if (!(mode & FMODE_WRITE) && !(NUMBER(file, f_flags) & O_TRUNC))
        return 0;
    else if (timing == BEFORE_HARM && NUMBER(inode, i_size) == 0)
        change.timing = AFTER_HARM; /* the open itself may have emptied it */

    if (change.kind == CHANGE_WRITE && (NUMBER(file, f_flags) & (O_APPEND | O_TRUNC)) == O_APPEND)
        change.kind = CHANGE_APPEND;
    else if (change.kind == CHANGE_WRITE && (mode & FMODE_READ) &&
             !(NUMBER(file, f_flags) & O_TRUNC))
        change.kind = CHANGE_UPDATE;
    return protect_judge_entry(task_state, &change);
}

/* Carries out a verdict on the current process. Returns the error for a hook that can refuse. */
static __always_inline int protect_enforce(int verdict)
{
    if (verdict & VERDICT_END)
        bpf_send_signal(SIGKILL);
    return verdict & VERDICT_REFUSE ? -EPERM : 0;
}
