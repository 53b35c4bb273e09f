/* Fork, exec and exit. These programs run on both back ends and keep the marks. */
#pragma once

#include "fold.bpf.h"
#include "path.bpf.h"

#define PID_LEVELS_MAX 33

/* The inode of the sensor's pid namespace, in which records name processes. */
const volatile __u32 pid_namespace;

__u64 images_made;

static __always_inline __u32 visible_pid(struct task_struct *leader)
{
    struct pid *pid = BPF_CORE_READ(leader, thread_pid);
    __u32 deepest = BPF_CORE_READ(pid, level);
    void *numbers = (void *)pid + bpf_core_field_offset(struct pid, numbers);
    for (__u32 level = 0; level < PID_LEVELS_MAX && level <= deepest; level++) {
        struct upid *number = numbers + (__u64)level * bpf_core_type_size(struct upid);
        if (BPF_CORE_READ(number, ns, ns.inum) == pid_namespace)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}

static __always_inline __u64 new_image(void)
{
    return __sync_fetch_and_add(&images_made, 1);
}

/* Marks a thread group and reports it as the child of `parent`, which is 0 for a tree's root. */
static __always_inline void enrol(struct task_struct *task, __u32 tree, __u32 parent, __u64 stain)
{
    struct mark mark = {
        .tree = tree, .pid = visible_pid(task), .image = new_image(), .stain = stain};
    __u32 tgid = task->tgid;
    if (bpf_map_update_elem(&marks, &tgid, &mark, BPF_ANY)) {
        count_lost(&mark, 1);
        return;
    }
    struct record record;
    record_init(&record, &mark, RECORD_FORK);
    record.number = parent;
    record.started = task->start_boottime;
    record_send(&record, &mark, IMPORTANT);
}

/* The parent is whoever called fork, so CLONE_PARENT and re-parenting change no ancestry. */
SEC("tp_btf/sched_process_fork")
int process_fork(__u64 *arguments)
{
    struct task_struct *child = (void *)arguments[1];
    struct mark *mark = current_mark();
    if (mark && child->pid == child->tgid)
        enrol(child, mark->tree, mark->pid, mark->stain);
    return 0;
}

struct argv_copy {
    struct draft *draft;
    __u64 start;
    __u64 length;
};

/* Stops at the first failure; the sensor then finds argv shorter than stated and marks it cut. */
static long send_argv_chunk(__u32 index, struct argv_copy *copy)
{
    __u64 offset = (__u64)index * ARGV_CHUNK_BYTES;
    if (offset >= copy->length)
        return 1;
    __u64 size = copy->length - offset;
    asm volatile("" : "+r"(size)); /* keeps the bound below on the register that is passed */
    if (size > ARGV_CHUNK_BYTES)
        size = ARGV_CHUNK_BYTES;
    struct draft *draft = copy->draft;
    draft->record.bytes = offset;
    return bpf_probe_read_user(draft->text, size, (void *)(copy->start + offset)) ||
           !ring_put(&draft->record, sizeof draft->record + size, IMPORTANT);
}

SEC("tp_btf/sched_process_exec")
int process_exec(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct linux_binprm *program = (void *)arguments[2];
    struct mark *mark = current_mark();
    if (!mark) {
        __u64 cgroup = bpf_get_current_cgroup_id();
        __u32 *tree = bpf_map_lookup_elem(&cgroups, &cgroup);
        if (!tree)
            return 0;
        enrol(task, *tree, 0, 0);
        mark = current_mark();
        if (!mark)
            return 0;
    }
    fold_flush(mark);
    mark->image = new_image();

    struct draft *draft = draft_begin(mark, RECORD_ARGV);
    if (!draft)
        return 0;
    struct mm_struct *memory = task->mm;
    struct argv_copy copy = {draft, memory->arg_start, memory->arg_end - memory->arg_start};
    bpf_loop(ARGV_BYTES_MAX / ARGV_CHUNK_BYTES, send_argv_chunk, &copy, 0);

    struct file *file = BPF_CORE_READ(memory, exe_file);
    draft->record.kind = RECORD_EXEC;
    draft->record.bytes = 0;
    draft->record.number = copy.length;
    record_describe_inode(&draft->record, BPF_CORE_READ(file, f_inode));
    draft_add_path(draft, 0, &file->f_path);
    const char *named = BPF_CORE_READ(program, filename);
    if (named != BPF_CORE_READ(program, interp)) { /* a #! script */
        struct fs_struct *folders = BPF_CORE_READ(task, fs);
        draft_add_path(draft, 1, &folders->pwd);
        char *end = &draft->text[draft->used & TEXT_MASK];
        draft_took_string(draft, 1, bpf_probe_read_kernel_str(end, PATH_BYTES_MAX, named));
    }
    draft_send(draft, mark, IMPORTANT);
    return 0;
}

SEC("tp_btf/sched_process_exit")
int process_exit(__u64 *arguments)
{
    struct task_struct *task = (void *)arguments[0];
    struct mark *shared = current_mark();
    if (!shared || task->signal->live.counter)
        return 0;
    /* Two threads may both see none left alive. The one that removes the mark reports. */
    struct mark mark = *shared;
    __u32 tgid = task->tgid;
    if (bpf_map_delete_elem(&marks, &tgid))
        return 0;
    fold_flush(&mark);
    struct record record;
    record_init(&record, &mark, RECORD_EXIT);
    bool together = task->signal->flags & SIGNAL_GROUP_EXIT;
    record.number = together ? task->signal->group_exit_code : task->exit_code;
    record_send(&record, &mark, IMPORTANT);
    return 0;
}
