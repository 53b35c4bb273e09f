/*
 * A process that has a file open for reading counts as reading it. It may have mapped the file, and
 * a hook on reads would tax all work on the host. An open passes on the taint that the file has
 * then. This passes on a later one, to those who hold the file open already.
 */
#pragma once

#include "path.bpf.h"
#include "taint.bpf.h"

#define PROCESSES_MAX (1 << 22)
#define DESCRIPTORS_MAX (1 << 20)

struct descriptor_search {
    struct file **files;
    struct inode *inode;
    __u64 found;
};

static long check_descriptor(__u32 fd, struct descriptor_search *search)
{
    struct file *file = LOAD(search->files[fd]);
    if (!file || LOAD(file->f_inode) != search->inode || !(LOAD(file->f_mode) & FMODE_READ))
        return 0;
    search->found = true;
    return 1;
}

/* A process's first thread may end before the others, and then has no descriptors. */
static __always_inline struct files_struct *descriptors_of(struct task_struct *process)
{
    void *last = BPF_CORE_READ(process, signal, thread_head.prev);
    struct task_struct *thread = last - bpf_core_field_offset(struct task_struct, thread_node);
    return LOAD(process->files) ?: LOAD(thread->files);
}

__noinline int holds_for_reading(__u64 process, __u64 inode)
{
    struct files_struct *descriptors = descriptors_of((void *)process);
    struct fdtable *table = LOAD(descriptors->fdt);
    struct descriptor_search search = {LOAD(table->fd), (void *)inode};
    __u32 count = LOAD(table->max_fds);
    bpf_loop(count < DESCRIPTORS_MAX ? count : DESCRIPTORS_MAX, check_descriptor, &search, 0);
    return search.found;
}

struct holder_search {
    struct event_buffer *buffer; /* has the record of the read, but for its pid */
    struct task_struct *first;
    struct task_struct *process;
    __u64 inode;
    __u64 taint;
};

/* The kernel's list of processes is a ring, so the walk ends where it began. */
static long visit_next_process(__u32 index, struct holder_search *search)
{
    void *link = LOAD(search->process->tasks.next);
    struct task_struct *process = link - bpf_core_field_offset(struct task_struct, tasks);
    search->process = process;
    if (!link || process == search->first)
        return 1;

    struct event_buffer *buffer = search->buffer;
    struct task_state *holder = task_state_of(LOAD(process->tgid));
    if (!holder || holder->exempt || holder->tree != buffer->record.tree ||
        !holds_for_reading((__u64)process, search->inode))
        return 0;
    buffer->record.pid = holder->pid;
    buffer->record.steps = holder->steps;
    if (!buffer_put(buffer, IMPORTANT))
        count_lost(holder, 1);
    count_step(holder, search->taint);
    holder->taint = taint_union(holder->taint, search->taint);
    return 0;
}

/* Whether the file may be open for reading by another way than the writer's own `struct file`. */
static __always_inline bool is_open_twice(struct inode *inode)
{
    return !bpf_core_field_exists(inode->i_readcount) || LOAD(inode->i_readcount.counter) > 0 ||
           LOAD(inode->i_writecount.counter) > 1;
}

/* Call when the current process has given a regular file a new taint. */
__noinline int holders_take_taint(struct task_state *writer, __u64 file_address)
{
    struct file *file = (void *)file_address;
    struct event_buffer *buffer = writer ? buffer_begin(writer, RECORD_READ) : NULL;
    if (!buffer)
        return 0;
    struct inode *inode = LOAD(file->f_inode);
    buffer->record.flags = step_flags(writer->taint);
    describe_inode(&buffer->record.file, inode);
    buffer_add_path(buffer, 0, &file->f_path);

    struct task_struct *self = LOAD(((struct task_struct *)bpf_get_current_task())->group_leader);
    struct holder_search search = {buffer, self, self, (__u64)inode, writer->taint};
    bpf_loop(PROCESSES_MAX, visit_next_process, &search, 0);
    buffer_release(buffer);
    return 0;
}
