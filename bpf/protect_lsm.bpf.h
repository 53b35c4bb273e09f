/* The lsm back end refuses a change to a protected file in the kernel's own security hooks. */
#pragma once

#include "protect.bpf.h"

/* A change to an entry of a folder, as the hooks security_path_* are given it. */
static __always_inline struct change change_of_entry(__u64 folder, __u64 dentry, __u8 kind)
{
    return (struct change){(__u64)LOAD(((struct path *)folder)->mnt), dentry, .kind = kind};
}

/* Each of these returns 0, or the error with which to refuse. */

static __always_inline int protect_entry(struct task_state *task_state, struct change change)
{
    if (!protects_files(task_state))
        return 0;
    return protect_enforce(protect_judge_entry(task_state, &change));
}

static __always_inline int protect_rename(struct task_state *task_state, struct change old,
                                          struct change new)
{
    if (!protects_files(task_state))
        return 0;
    if (LOAD(((struct dentry *)new.dentry)->d_inode))
        new.kind = CHANGE_REPLACE;
    return protect_enforce(PROTECT_JUDGE_PAIR(protect_judge_entry, task_state, &old, &new));
}

/* A program that links only to save space copies instead, if it is told of another file system. */
static __always_inline int protect_link(struct task_state *task_state, struct change old,
                                        struct change new)
{
    if (!protects_files(task_state))
        return 0;
    int verdict = PROTECT_JUDGE_PAIR(protect_judge_entry, task_state, &old, &new);
    return protect_enforce(verdict) ? -EXDEV : 0;
}
