/*
 * The tracepoint back end can refuse nothing itself. Under `run` a supervisor holds each call and
 * asks here. Elsewhere a call is judged when it returns, and a process that did harm is ended.
 */
#pragma once

#include "protect.bpf.h"

#define RENAME_NOREPLACE 1
#define STDOUT_FILENO 1
#define REWRITE_NANOSECONDS_MAX (60 * 1000000000ULL)

/* Until then every system call is looked at, to see a rewrite end. 0 if none is under way. */
__u64 rewrites_until;

/* Carries out a verdict on a change that has been made. */
static __always_inline int enforce_after(struct task_state *task_state, int verdict)
{
    if (verdict & VERDICT_END_LATER) {
        task_state->protection.is_rewriting = true;
        rewrites_until = bpf_ktime_get_ns() + REWRITE_NANOSECONDS_MAX;
    }
    return protect_enforce(verdict);
}

/*
 * cmake closes its copy, makes it again, and only then sets its mode. It opens each source before
 * it touches the destination, so it is ended when it begins to read a third file.
 */
static __always_inline void follow_reopener(struct task_protection *own, struct file *file)
{
    __u32 inode = BPF_CORE_READ(file, f_inode, i_ino);
    if (NUMBER(file, f_mode) & FMODE_WRITE)
        own->copy_inode = own->is_rewriting ? inode : 0;
    else if (!own->copy_inode)
        own->source_inode = inode;
    else if (inode != own->source_inode && inode != own->copy_inode)
        bpf_send_signal(SIGKILL);
}

static __always_inline void protect_after_open(struct task_state *task_state, __u64 file,
                                               int descriptor)
{
    if (!file || !protects_files(task_state))
        return;
    bool may_change = open_may_change(task_state, (void *)file);
    if (may_change)
        enforce_after(task_state, protect_judge_open(task_state, file, BEFORE_HARM));

    struct task_protection *own = &task_state->protection;
    if (own->rights & PROGRAM_REOPENS) {
        follow_reopener(own, (void *)file);
    } else if (may_change && own->is_rewriting && !own->rewritten_file) {
        own->rewritten_file = file;
        own->rewritten_descriptor = descriptor;
    }
}

/* Ends a process that has closed the file that it was let rewrite, before it starts on the next. */
static __always_inline void end_finished_rewrite(void)
{
    if (!rewrites_until)
        return;
    if (bpf_ktime_get_ns() > rewrites_until)
        rewrites_until = 0;

    const struct task_state *task_state = current_task_state();
    __u64 file = task_state ? task_state->protection.rewritten_file : 0;
    if (!file || (task_state->protection.rights & PROGRAM_REOPENS) ||
        file_at(task_state->protection.rewritten_descriptor) == file)
        return;

    /* For a redirection, a shell moves the file to its standard output before it writes. */
    if (file_at(STDOUT_FILENO) != file)
        bpf_send_signal(SIGKILL);
}

static __always_inline struct change change_as_typed(int folder, __u64 path, __u8 kind)
{
    return (struct change){.typed = path, .folder = folder, .kind = kind, .timing = AFTER_HARM};
}

/* For a call that has changed a name. Only its text is left, so no link in it is followed. */
__noinline int protect_after_call(struct task_state *task_state, const struct syscall *call)
{
    if (!task_state || !call || !protects_files(task_state) || task_state->protection.is_supervised)
        return 0;

    struct file_call file = describe_file_call(call);
    struct change old = change_as_typed(file.folders[0], file.paths[0], CHANGE_REMOVE);
    struct change new = change_as_typed(file.folders[1], file.paths[1], CHANGE_CREATE);
    if (call->call == CALL_MKDIR)
        old = change_as_typed(AT_FDCWD, call->arguments[0], CHANGE_MAKE_FOLDER);
    else if (call->call == CALL_MKDIRAT)
        old = change_as_typed(call->arguments[0], call->arguments[1], CHANGE_MAKE_FOLDER);
    else if (file.kind == RECORD_SYMLINK)
        old = new;
    else if (file.kind == RECORD_TRUNCATE)
        old.kind = CHANGE_TRUNCATE;
    else if (file.kind == RECORD_LINK)
        old.kind = CHANGE_LINK;
    else if (file.kind == RECORD_RENAME)
        old.kind = CHANGE_MOVE;
    else if (file.kind != RECORD_UNLINK && file.kind != RECORD_RMDIR)
        return 0;

    if (file.kind != RECORD_LINK && file.kind != RECORD_RENAME)
        return enforce_after(task_state, protect_judge(task_state, &old));

    bool keeps_existing = call->call == CALL_RENAMEAT2 && (call->arguments[4] & RENAME_NOREPLACE);
    if (file.kind == RECORD_RENAME && !keeps_existing)
        new.kind = CHANGE_MAY_REPLACE;
    return protect_enforce(PROTECT_JUDGE_PAIR(protect_judge, task_state, &old, &new));
}

static __always_inline struct change change_of_found(int descriptor, __u64 new_name, __u8 kind)
{
    struct change change = change_of_file(current_file(descriptor), kind, BEFORE_CHANGE);
    change.typed = new_name;
    return change;
}

/*
 * Answers the supervisor, which runs this with BPF_PROG_TEST_RUN. Returns bits of `enum
 * file_verdict`, and leaves it to the supervisor to carry them out.
 */
SEC("raw_tp")
int tracepoint_judge(const struct file_question *question)
{
    struct task_state *task_state = task_state_of_folder((int)question->process);
    if (!task_state)
        return VERDICT_STRANGER;
    task_state->protection.is_supervised = question->change < CHANGE_COUNT;
    if (!protects_files(task_state) || !task_state->protection.is_supervised)
        return 0;

    struct change old =
        change_of_found(question->file.descriptor, question->file.new_name, question->change);
    if (question->destination.descriptor < 0)
        return protect_judge_entry(task_state, &old);

    __u64 new_name = question->destination.new_name;
    struct change new = change_of_found(question->destination.descriptor, new_name,
                                        new_name ? CHANGE_CREATE : CHANGE_REPLACE);
    return PROTECT_JUDGE_PAIR(protect_judge_entry, task_state, &old, &new);
}
