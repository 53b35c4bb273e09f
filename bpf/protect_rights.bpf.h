/* A program's rights to protected files. They go by its name, or by that of the script it runs. */
#pragma once

#include "process.bpf.h"
#include "protect.bpf.h"

/* How many of an interpreter's arguments are looked through for its script. */
#define SCRIPT_WORDS_MAX 4
/* And of git's, for its subcommand. */
#define GIT_WORDS_MAX 16

/* Reads a word into the buffer's text. Returns its size with the NUL, or 0. */
static __always_inline __u32 took_word(struct event_buffer *buffer, long size)
{
    buffer->used = size > 0 ? size - 1 : 0;
    return size > 0 ? size : 0;
}

/* The rights of the last name of the path in the buffer's text. */
static __always_inline __u64 rights_of_name(struct event_buffer *buffer,
                                            struct task_state *task_state, enum mark_root root)
{
    search_begin(buffer, task_state, root);
    buffer->search.start = buffer->used;
    search_find_name_start(buffer);
    search_take_name(buffer);
    return place_at(&buffer->search, buffer->search.depth)->rights;
}

/* Reads an interpreter's first operand. Returns false if it has none, or runs code, as with -c. */
__noinline int read_script_name(struct event_buffer *buffer, __u64 start, __u64 end)
{
    for (int i = 0; buffer && i < SCRIPT_WORDS_MAX && start < end; i++) {
        start +=
            took_word(buffer, bpf_probe_read_user_str(buffer->text, PATH_BYTES_MAX, (void *)start));
        if (i == 0)
            continue;
        if (buffer->text[0] != '-')
            return true;
        char letter = buffer->text[(buffer->used - 1) & TEXT_MASK];
        if (letter == 'c' || letter == 'e')
            return false;
    }
    return false;
}

/* Reads git's subcommand. Returns false if it has none. */
__noinline int read_git_command(struct event_buffer *buffer, __u64 start, __u64 end)
{
    bool is_skipped = true; /* the program's name, or the value of -C or -c */
    for (int i = 0; buffer && i < GIT_WORDS_MAX && start < end; i++) {
        start +=
            took_word(buffer, bpf_probe_read_user_str(buffer->text, PATH_BYTES_MAX, (void *)start));
        if (!is_skipped && buffer->text[0] != '-')
            return true;
        is_skipped = !is_skipped && (buffer->text[1] == 'C' || buffer->text[1] == 'c');
    }
    return false;
}

/* Whether a word follows `--`. */
__noinline int names_files(struct event_buffer *buffer, __u64 start, __u64 end)
{
    for (int i = 0; buffer && i < GIT_WORDS_MAX && start < end; i++) {
        start +=
            took_word(buffer, bpf_probe_read_user_str(buffer->text, PATH_BYTES_MAX, (void *)start));
        if (!bpf_strncmp(buffer->text, sizeof "--", "--"))
            return start < end;
    }
    return false;
}

/* git has other git commands do part of its work, as `git stash` does with `git reset`. */
static __always_inline __u64 rights_of_git_command(struct event_buffer *buffer,
                                                   struct task_state *task_state,
                                                   struct task_struct *task)
{
    if (task_state->protection.rights & RIGHT_CHECKOUT)
        return RIGHT_CHECKOUT;
    __u64 start = BPF_CORE_READ(task, mm, arg_start), end = BPF_CORE_READ(task, mm, arg_end);
    if (!read_git_command(buffer, start, end))
        return 0;

    /* `git checkout -- FILE` discards the changes to that file, and is not held. */
    __u64 rights = rights_of_name(buffer, task_state, ROOT_GIT_COMMANDS);
    bool is_checkout = !bpf_strncmp(buffer->text, sizeof "checkout", "checkout");
    return is_checkout && names_files(buffer, start, end) ? 0 : rights;
}

/* Between turns, a shell that the harness starts is the user's own `!command`. */
static __always_inline bool is_typed_by_user(const struct task_state *task_state,
                                             struct task_struct *task)
{
    const struct task_state *parent = task_state_of(BPF_CORE_READ(task, real_parent, tgid));
    return tree_of(task_state)->protection.awaits_user && parent && parent->exempt;
}

/*
 * What a program gets by the folder that it starts in. A build has its right only inside the linked
 * project, so a wrong path in the workspace's own Makefile can't reach that. A package manager runs
 * the project's own scripts at the top of the workspace, and a dependency's in that one's folder.
 */
__noinline int rights_of_current_folder(struct task_state *task_state)
{
    struct event_buffer *buffer = task_state ? buffer_take(task_state) : NULL;
    if (!buffer)
        return UNDER_DEPENDENCY_SCRIPT;
    struct fs_struct *folders = BPF_CORE_READ(bpf_get_current_task_btf(), fs);
    struct change here = {(__u64)LOAD(folders->pwd.mnt), (__u64)LOAD(folders->pwd.dentry)};
    buffer_add_change(buffer, task_state, &here);
    search_path(buffer, task_state);

    const struct mark_place *place = place_at(&buffer->search, buffer->search.depth);
    bool is_at_top = place->protection == PROTECTION_FREE && (place->flags & MARK_KEPT_WHOLE);
    int rights = place->rights & RIGHT_BUILD;
    buffer_release(buffer);
    return rights | (is_at_top ? UNDER_OWN_SCRIPT : UNDER_DEPENDENCY_SCRIPT);
}

/* What a program with the rights `own` gets from the build or package manager that starts it. */
static __always_inline __u64 rights_from_starter(struct task_state *task_state, __u64 own)
{
    __u64 starter = task_state->protection.rights;
    if (!(starter & UNDER_BUILD))
        return 0;

    /* A recipe that only enters the project, as with `cd ../lib && rm`, is not that one's build. */
    __u64 possible = starter & RIGHT_BUILD;
    if ((starter & PROGRAM_MANAGES_PACKAGES) && !(own & PROGRAM_MANAGES_PACKAGES))
        possible |= own & PROGRAM_IS_SHELL ? UNDER_PACKAGE_SCRIPT : UNDER_DEPENDENCY_SCRIPT;
    return rights_of_current_folder(task_state) & possible;
}

/* This runs after process_exec, which may have only just begun to watch the process. */
SEC("tp_btf/sched_process_exec")
int protect_exec(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    struct event_buffer *buffer = protects_files(task_state) ? buffer_take(task_state) : NULL;
    if (!buffer)
        return 0;

    struct task_struct *task = (void *)hook_argument(arguments, 0);
    struct linux_binprm *program = (void *)hook_argument(arguments, 2);
    took_word(buffer, bpf_probe_read_kernel_str(buffer->text, PATH_BYTES_MAX,
                                                BPF_CORE_READ(program, filename)));
    __u64 rights = rights_of_name(buffer, task_state, ROOT_PROGRAMS);
    if ((rights & PROGRAM_INTERPRETS) &&
        read_script_name(buffer, BPF_CORE_READ(task, mm, arg_start),
                         BPF_CORE_READ(task, mm, arg_end)))
        rights |= rights_of_name(buffer, task_state, ROOT_PROGRAMS) & ~PROGRAM_REMOVES;
    else if ((rights & PROGRAM_IS_SHELL) && is_typed_by_user(task_state, task))
        rights |= RIGHT_OF_USER;
    else if (rights & PROGRAM_IS_GIT)
        rights |= rights_of_git_command(buffer, task_state, task);

    buffer_release(buffer);

    rights |= rights_from_starter(task_state, rights);
    task_state->protection.rights = (task_state->protection.rights & RIGHTS_INHERITED) | rights;
    return 0;
}
