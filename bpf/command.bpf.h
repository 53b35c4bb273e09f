/* Choosing the commands that have to be judged, and holding them: see command.h. */
#pragma once

#include "guard.bpf.h"
#include "path.bpf.h"

/* A subcommand or a script stands near the start of a command line. */
#define COMMAND_WORDS_SEEN 32
#define OPERAND_BYTES 256

/* A pass over the words of the current process's command line. */
struct word_search {
    struct event_buffer *buffer; /* its text holds the word at hand */
    __u64 next, end;
    struct command_hint hint;
    __u32 traits;
    __u8 has_operand;
    __u8 awaits_value;   /* the next word belongs to an option */
    __u8 is_inline;      /* that is its code, after -c */
    __u8 has_piped_code; /* its code is what another command printed */
};

/* Reads the next word into the buffer. Returns its length with the NUL, or 0 at the end. */
static __always_inline __u32 read_word(struct word_search *search)
{
    if (search->next >= search->end)
        return 0;
    long size = bpf_probe_read_user_str(search->buffer->text, PATH_BYTES_MAX, (void *)search->next);
    search->next += size > 0 ? size : 0;
    return size > 0 ? size : 0;
}

static long try_word(__u32 index, struct word_search *search)
{
    if (!read_word(search))
        return 1;
    __builtin_memset(search->hint.word, 0, sizeof search->hint.word);
    bpf_probe_read_kernel_str(search->hint.word, sizeof search->hint.word, search->buffer->text);
    search->traits = command_look_up(&search->hint);
    return search->traits != 0;
}

/* `used` ends up as the place of the last name in the path. */
static long find_leaf(__u32 index, struct word_search *search)
{
    struct event_buffer *buffer = search->buffer;
    char letter = buffer->text[index & (OPERAND_BYTES - 1)];
    if (letter == '/')
        buffer->used = index + 1;
    return !letter;
}

/* Stops at the first operand of a shell or an interpreter, which is its script or its code. */
static long try_operand(__u32 index, struct word_search *search)
{
    const char *word = search->buffer->text;
    __u32 size = read_word(search);
    if (!size)
        return 1;
    bool is_value = search->awaits_value;
    bool is_bundle = word[0] == '-' && word[1] != '-';
    char last = word[(size - 2) & (OPERAND_BYTES - 1)];
    search->awaits_value = is_bundle && last == 'o'; /* as in -euo pipefail */
    if (index == 0 || is_value)
        return 0;
    search->is_inline |= is_bundle && last == 'c';
    if (word[0] == '-')
        return word[1] == 's' && !word[2]; /* after -s, the operands are for the input's code */

    search->has_operand = true;
    search->has_piped_code =
        (word[0] == '#' && word[1] == '!') || !bpf_strncmp(word, sizeof "/dev/" - 1, "/dev/");
    return 1;
}

static __always_inline __u32 input_type(struct file *file)
{
    return file ? BPF_CORE_READ(file, f_inode, i_mode) & S_IFMT : 0;
}

/* What a descriptor of the current process is, or 0 if it has merely inherited it. */
__noinline int redirected_type(__u32 fd)
{
    struct task_struct *task = (void *)bpf_get_current_task();
    struct file **parents = BPF_CORE_READ(task, real_parent, files, fdt, fd);
    struct file *own = current_file(fd);
    return own != LOAD(parents[fd & 1]) ? input_type(own) : 0;
}

static __always_inline bool input_is_from_network(void)
{
    struct sock *sock = sock_of(current_file(0));
    __u16 family = sock ? BPF_CORE_READ(sock, __sk_common.skc_family) : 0;
    return family == AF_INET || family == AF_INET6;
}

/* Whether something may have been downloaded that the sensor has not looked at. */
static __always_inline bool may_have_downloads(const struct tree_state *tree)
{
    return tree->connections != tree->connections_explained;
}

/* Whether the program is in the table, or has one of the words that the table lists for it. */
__noinline int is_listed_command(struct event_buffer *buffer, __u64 name)
{
    if (!buffer)
        return false;
    struct mm_struct *memory = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
    struct word_search search = {buffer, BPF_CORE_READ(memory, arg_start),
                                 BPF_CORE_READ(memory, arg_end)};
    bpf_probe_read_kernel_str(search.hint.name, sizeof search.hint.name, (void *)name);
    __u32 traits = command_look_up(&search.hint);
    if ((traits & COMMAND_IS_JUDGED) || !(traits & COMMAND_HAS_WORDS))
        return traits & COMMAND_IS_JUDGED;

    search.hint.is_word = true;
    bpf_loop(COMMAND_WORDS_SEEN, try_word, &search, 0);
    return search.traits != 0;
}

/* Whether a shell or an interpreter has to be judged, for its script or for where its code is from.
 */
__noinline int is_notable_code(struct task_state *task_state, struct event_buffer *buffer)
{
    if (!task_state || !buffer)
        return false;
    struct mm_struct *memory = BPF_CORE_READ((struct task_struct *)bpf_get_current_task(), mm);
    struct word_search search = {buffer, BPF_CORE_READ(memory, arg_start),
                                 BPF_CORE_READ(memory, arg_end)};
    bpf_loop(COMMAND_WORDS_SEEN, try_operand, &search, 0);
    if (!search.has_operand)
        return redirected_type(0) == S_IFIFO || input_is_from_network();
    if (search.has_piped_code || search.is_inline)
        return search.has_piped_code;
    if (may_have_downloads(tree_of(task_state)))
        return true;

    buffer->used = 0;
    bpf_loop(OPERAND_BYTES, find_leaf, &search, 0);
    const char *script = &buffer->text[buffer->used & (OPERAND_BYTES - 1)];
    return traits_of_name(script) & COMMAND_IS_JUDGED;
}

/*
 * Whether the command that has just been executed has to be judged. It is known by the name that it
 * was called by, which is the script's if it has a #! line, and by that of its executable.
 */
static __always_inline bool must_be_judged(struct task_state *task_state,
                                           struct event_buffer *buffer, struct task_struct *task)
{
    struct file *program = BPF_CORE_READ(task, mm, exe_file);
    const void *executable = BPF_CORE_READ(program, f_path.dentry, d_name.name);
    __u32 traits = traits_of_name(executable);
    if ((traits & COMMAND_IS_JUDGED) ||
        is_listed_command(buffer, bpf_get_current_task() + bpf_core_field_offset(task->comm)))
        return true;
    if (traits & COMMAND_RUNS_CODE)
        return is_notable_code(task_state, buffer);

    const struct tree_state *tree = tree_of(task_state);
    return may_have_downloads(tree) &&
           inode_changed(BPF_CORE_READ(program, f_inode)) >= tree->strict_since;
}

/*
 * Holds the current process, and returns the flags that say how. One that can't be stopped runs on,
 * but what it sends is held until it has been judged.
 */
static __always_inline __u32 command_hold(struct task_state *task_state)
{
    if (!tree_of(task_state)->holds_commands)
        return 0;

    /* Nobody would answer, so the command is denied, as a hook denies a call. */
    if (bpf_ktime_get_ns() > answers_until) {
        bpf_send_signal(SIGKILL);
        return RECORD_HELD | RECORD_STOPPED;
    }

    task_state->is_unjudged = true;
    bool is_stopped = may_pause() && pause_current(task_state, true);
    return RECORD_HELD | (is_stopped ? RECORD_STOPPED : 0);
}

/* Sends the question about a command. Its environment has gone before. */
static __always_inline void command_ask(struct task_state *task_state)
{
    struct record record;
    record_init(&record, task_state, RECORD_COMMAND);
    record.command.image = task_state->image;
    record.command.connections = tree_of(task_state)->connections;
    record.flags = command_hold(task_state) | (redirected_type(0) ? RECORD_READS : 0) |
                   (redirected_type(1) == S_IFIFO ? RECORD_WRITES : 0);

    /* Without its exec, the command would be judged as the program that started it. */
    if (task_state->lost_exec ||
        !record_send(&record, task_state, record.flags & RECORD_HELD ? URGENT : IMPORTANT))
        pause_make_overdue(task_state);
}
