/* Fork, exec and exit. These programs run on both back ends and keep the task states. */
#pragma once

#include "burst.bpf.h"
#include "cgroup.bpf.h"
#include "command.bpf.h"
#include "file.bpf.h"
#include "network.bpf.h"

#define WATCHED_LEVELS_MAX 12

#define CLONE_NEWNS 0x00020000
#define CLONE_NEWCGROUP 0x02000000
#define CLONE_NEWUTS 0x04000000
#define CLONE_NEWIPC 0x08000000
#define CLONE_NEWUSER 0x10000000
#define CLONE_NEWPID 0x20000000
#define CLONE_NEWNET 0x40000000

__u64 images_made;

static __always_inline __u64 new_image(void)
{
    return __sync_fetch_and_add(&images_made, 1);
}

/* Starts to watch a thread group and reports it as the child of `parent`, whose pid is 0 for a
 * tree's root.
 */
static __always_inline void enrol(struct task_struct *task, const struct task_state *parent)
{
    struct task_state task_state = {
        .tree = parent->tree,
        .pid = visible_pid((__u64)BPF_CORE_READ(task, group_leader)),
        .image = new_image(),
        .taint = parent->exempt ? 0 : parent->taint,
        .cgroup = parent->cgroup,
        .user = parent->user,
        .rights = parent->rights,
        .protection = {parent->protection.rights,
                       parent->exempt ? task->start_boottime / 1000 : parent->protection.branch},
        .networked = parent->networked,
        .asks = parent->asks,
        .is_followed = parent->is_followed,
        .is_git = parent->is_git,
        .is_adrift = parent->is_adrift,
        .steps = parent->steps,
        .has_relay = parent->has_relay && !parent->exempt,
    };
    task_state_remove(task->tgid); /* of an earlier process with this id, if its exit was missed */
    if (!task_state_add(task->tgid, &task_state)) {
        count_lost(&task_state, 1);
        return;
    }
    struct record record;
    record_init(&record, &task_state, RECORD_FORK);
    record.fork = (struct record_fork){task->start_boottime, parent->pid, tree_of(parent)->alive};
    record_send(&record, &task_state, IMPORTANT);
}

/* The flags of unshare(2) for the namespaces that a child does not share with its parent. */
static __always_inline __u32 new_namespaces(struct task_struct *parent, struct task_struct *child)
{
    __u32 flags = parent->cred->user_ns != child->cred->user_ns ? CLONE_NEWUSER : 0;
    const struct nsproxy *old = parent->nsproxy;
    const struct nsproxy *new = child->nsproxy;
    if (old == new)
        return flags;
    flags |= old->mnt_ns != new->mnt_ns ? CLONE_NEWNS : 0;
    flags |= old->cgroup_ns != new->cgroup_ns ? CLONE_NEWCGROUP : 0;
    flags |= old->uts_ns != new->uts_ns ? CLONE_NEWUTS : 0;
    flags |= old->ipc_ns != new->ipc_ns ? CLONE_NEWIPC : 0;
    flags |= old->pid_ns_for_children != new->pid_ns_for_children ? CLONE_NEWPID : 0;
    flags |= old->net_ns != new->net_ns ? CLONE_NEWNET : 0;
    return flags;
}

__noinline int note_new_namespaces(struct task_state *task_state, __u32 flags)
{
    if (!task_state || !flags)
        return 0;
    struct record record;
    record_init(&record, task_state, RECORD_UNSHARE);
    record.namespaces.flags = flags;
    return dedup_note(task_state, &record, 0);
}

/* A function of its own, so that its large frame is not under the one above. */
static __noinline void enrol_child(struct task_struct *child, const struct task_state *parent)
{
    enrol(child, parent);
}

/* The parent is whoever called fork, so CLONE_PARENT and re-parenting change no ancestry. */
SEC("tp_btf/sched_process_fork")
int process_fork(__u64 *arguments)
{
    struct task_struct *parent = (void *)arguments[0];
    struct task_struct *child = (void *)arguments[1];
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    batch_flush_tree(task_state);
    note_new_namespaces(task_state, new_namespaces(UNTRUSTED(parent), UNTRUSTED(child)));
    if (child->pid == child->tgid)
        enrol_child(child, task_state);
    return 0;
}

struct block_copy {
    struct event_buffer *buffer;
    __u64 start;
    __u64 length;
};

/* Stops at the first failure; the sensor then finds argv shorter than stated and marks it
 * cut. */
static long send_chunk(__u32 index, struct block_copy *copy)
{
    __u64 offset = (__u64)index * ARGV_CHUNK_BYTES;
    if (offset >= copy->length)
        return 1;
    __u64 size = copy->length - offset;
    asm volatile("" : "+r"(size)); /* keeps the bound below on the register that is passed */
    if (size > ARGV_CHUNK_BYTES)
        size = ARGV_CHUNK_BYTES;
    struct event_buffer *buffer = copy->buffer;
    buffer->record.chunk.offset = offset;
    return bpf_probe_read_user(buffer->text, size, (void *)(copy->start + offset)) ||
           !ring_put(&buffer->record, sizeof buffer->record + size, IMPORTANT);
}

static __always_inline void send_block(struct event_buffer *buffer, __u8 kind, __u64 start,
                                       __u64 end)
{
    struct block_copy copy = {buffer, start, end - start};
    buffer->record.kind = kind;
    bpf_loop(ARGV_BYTES_MAX / ARGV_CHUNK_BYTES, send_chunk, &copy, 0);
}

/*
 * The hints for a program's name. Some print a secret without opening one: env prints the
 * environment, and tar the whole workspace.
 */
__noinline int hint_for_program(__u64 file_address)
{
    struct file *file = (void *)file_address;
    struct secret_hint hint = {8 * (1 + HINT_BYTES), HINT_PROGRAM};
    bpf_probe_read_kernel_str(hint.text, HINT_BYTES,
                              BPF_CORE_READ(file, f_path.dentry, d_name.name));
    return hint_bits(&hint);
}

static __always_inline void send_exec(struct task_state *task_state, struct task_struct *task,
                                      struct linux_binprm *program)
{
    struct event_buffer *buffer = buffer_begin(task_state, RECORD_ARGV);
    if (!buffer)
        return;
    struct mm_struct *memory = task->mm;
    struct file *file = BPF_CORE_READ(memory, exe_file);
    const char *named = BPF_CORE_READ(program, filename);
    bool script = named != BPF_CORE_READ(program, interp);
    __u8 hint = hint_for_program((__u64)file);
    task_state->asks = hint == HINT_ASKS;
    task_state->is_git = hint == HINT_IS_GIT;
    bool prints = hint == HINT_PRINTS_ENVIRONMENT && !script && program->argc <= 2;
    if (prints)
        send_block(buffer, RECORD_ENVIRONMENT, memory->env_start, memory->env_end);
    if (prints || hint == HINT_TAINTS)
        taint_process(task_state, 0);
    send_block(buffer, RECORD_ARGV, memory->arg_start, memory->arg_end);

    struct inode *inode = BPF_CORE_READ(file, f_inode);
    buffer->record.kind = RECORD_EXEC;
    buffer->record.exec.argv_bytes = memory->arg_end - memory->arg_start;
    buffer->record.exec.uid = task_state->user = current_user();
    buffer->record.flags = BPF_CORE_READ(inode, i_nlink) ? 0 : RECORD_DELETED;
    describe_inode(&buffer->record.exec.file, inode);
    buffer_add_path(buffer, 0, &file->f_path);
    struct fs_struct *folders = BPF_CORE_READ(task, fs);
    buffer_add_path(buffer, 1, &folders->pwd);
    if (script) {
        char *end = &buffer->text[buffer->used & TEXT_MASK];
        buffer_took_string(buffer, 1, bpf_probe_read_kernel_str(end, PATH_BYTES_MAX, named));
    }
    task_state->lost_exec = !buffer_send(buffer, task_state, IMPORTANT);
}

/* The tree of the nearest watched cgroup that holds this process, or -1. */
__noinline int tree_by_cgroup(void)
{
    __u64 cgroup = bpf_get_current_cgroup_id();
    __u32 *tree = bpf_map_lookup_elem(&cgroups, &cgroup);
    for (int level = WATCHED_LEVELS_MAX; !tree && level > 0; level--)
        if ((cgroup = bpf_get_current_ancestor_cgroup_id(level)))
            tree = bpf_map_lookup_elem(&cgroups, &cgroup);
    return tree ? *tree : -1;
}

/* The names of the harnesses' programs. Only the system's daemon fills these in. */
const volatile union program_name harness_names[HARNESS_NAMES_MAX];

/* A harness whose hooks are off would never call the daemon, so the daemon is told of it. */
static __always_inline void report_if_harness(void)
{
    union program_name name = {};
    if (!harness_names[0].words[0] || bpf_get_current_comm(&name, sizeof name))
        return;

    bool is_harness = false;
    for (int i = 0; i < HARNESS_NAMES_MAX && harness_names[i].words[0]; i++)
        is_harness |= name.words[0] == harness_names[i].words[0] &&
                      name.words[1] == harness_names[i].words[1];
    __u32 pid = is_harness ? visible_pid(bpf_get_current_task()) : 0;
    struct record *record = pid ? bpf_ringbuf_reserve(&ring, sizeof *record, 0) : NULL;
    if (!record)
        return;

    __builtin_memset(record, 0, sizeof *record);
    record->time = bpf_ktime_get_boot_ns();
    record->kind = RECORD_STRANGER;
    record->pid = pid;
    bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}

SEC("tp_btf/sched_process_exec")
int process_exec(__u64 *arguments)
{
    struct task_struct *task = UNTRUSTED((struct task_struct *)arguments[0]);
    struct task_state *task_state = current_task_state();
    if (!task_state) {
        int tree = tree_by_cgroup();
        if (tree < 0) {
            report_if_harness();
            return 0;
        }
        enrol(task, &(struct task_state){.tree = tree});
        task_state = current_task_state();
        if (!task_state)
            return 0;
    }
    batch_flush_tree(task_state);
    dedup_flush(task_state);
    task_state->image = new_image();
    task_state->calls = task_state->resolving = 0;
    task_state->lost_exec = true;
    task_state->exempt = task_state->is_unjudged = false;
    __u64 program = (__u64)BPF_CORE_READ(task, mm, exe_file, f_inode);
    task_state->rights =
        refuses_reads(task_state) ? rights_of(task_state, program, task->mm->arg_start) : 0;
    send_exec(task_state, task, (void *)arguments[2]);
    cgroup_note(task_state, (__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp, kn),
                task_state->cgroup ? task_state->pid : 0);
    return 0;
}

/* A file that the shell has opened as the input counts as opened by the new program. */
static __always_inline void note_input(struct task_state *task_state, struct file *file)
{
    struct inode *inode = LOAD(file->f_inode);
    if ((task_state->taint || task_state->asks) && (LOAD(inode->i_mode) & S_IFMT) == S_IFREG &&
        !is_writable((__u64)file))
        file_note_open(task_state, (__u64)file);

    struct socket_call input = {(__u64)sock_of(file), .kind = RECORD_STDIO};
    if (input.sock)
        network_note_link(task_state, &input);
}

/* These run after the program above, in this order. One program would overrun its stack. */
SEC("tp_btf/sched_process_exec")
int process_input(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    struct file *file = task_state ? current_file(0) : NULL;
    if (file)
        note_input(task_state, file);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int process_command(__u64 *arguments)
{
    struct task_state *task_state = current_task_state();
    struct event_buffer *buffer = task_state ? buffer_take(task_state) : NULL;
    if (!buffer)
        return 0;

    struct task_struct *task = UNTRUSTED((struct task_struct *)arguments[0]);
    bool is_judged = must_be_judged(task_state, buffer, task);
    if (is_judged) {
        buffer_stamp(buffer, task_state, RECORD_ENVIRONMENT);
        send_block(buffer, RECORD_ENVIRONMENT, task->mm->env_start, task->mm->env_end);
    }
    buffer_release(buffer);
    if (is_judged)
        command_ask(task_state);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int process_exit(__u64 *arguments)
{
    struct task_struct *task = UNTRUSTED((struct task_struct *)arguments[0]);
    struct signal_struct *group = task->signal;
    struct task_state *shared = current_task_state();
    if (!shared || group->live.counter)
        return 0;
    /* Two threads may both see none left alive. The one that removes the task state reports. */
    struct task_state task_state = *shared;
    if (!task_state_remove(task->tgid))
        return 0;
    batch_flush_tree(&task_state);
    dedup_flush(&task_state);
    if (with_lsm)
        burst_check_life(&task_state, task);
    struct record record;
    record_init(&record, &task_state, RECORD_EXIT);
    record.exit.status =
        group->flags & SIGNAL_GROUP_EXIT ? group->group_exit_code : task->exit_code;
    record.exit.cpu = group->sum_sched_runtime + task->se.sum_exec_runtime;
    record.exit.peak_pages = group->maxrss;
    /* The group's byte counts include those of the children that it has reaped. */
    if (bpf_core_field_exists(task->ioac.wchar))
        record.exit.written = task->ioac.wchar + group->ioac.wchar;
    if (bpf_core_field_exists(task->ioac.write_bytes))
        record.exit.stored = task->ioac.write_bytes + group->ioac.write_bytes;
    record_send(&record, &task_state, IMPORTANT);
    return 0;
}

/*
 * Begins to watch a running process. The sensor runs this with BPF_PROG_TEST_RUN, and passes its
 * descriptor of /proc/PID and the tree. Returns 0 on success.
 */
SEC("raw_tp")
int process_adopt(__u64 *arguments)
{
    struct task_struct *task = task_of_folder((int)arguments[0]);
    __u32 tgid = BPF_CORE_READ(task, tgid);
    struct task_state task_state = {
        .tree = arguments[1],
        .pid = visible_pid((__u64)task),
        .image = new_image(),
        .user = BPF_CORE_READ(task, cred, euid.val),
        .networked = 1,
    };
    if (!task || !task_state_add(tgid, &task_state))
        return 1;
    return !BPF_CORE_READ(task, signal, live.counter) && task_state_remove(tgid);
}

/* Likewise, given only the descriptor. Returns the process's tree plus 1, or 0 if it has none. */
SEC("raw_tp")
int process_find_tree(__u64 *arguments)
{
    struct task_state *task_state = task_state_of_folder((int)arguments[0]);
    return task_state ? task_state->tree + 1 : 0;
}
