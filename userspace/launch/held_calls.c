#include "userspace/launch/held_calls.h"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "bpf/syscall_numbers.h"
#include "userspace/probe/descriptor_passing.h"

#define CHANGING_FLAGS (O_WRONLY | O_RDWR | O_CREAT | O_TRUNC)
#define FAILS CHANGE_COUNT

#ifdef __x86_64__
#define AS_ROW(name, call, x86_64, i386, arm64, arm) {#name, {x86_64, i386}},
#define NATIVE_ARCH AUDIT_ARCH_X86_64
#define NUMBER_BITS 0x3fffffff /* without the bit of x32 */
#else
#define AS_ROW(name, call, x86_64, i386, arm64, arm) {#name, {arm64, arm}},
#define NATIVE_ARCH AUDIT_ARCH_AARCH64
#define NUMBER_BITS 0xffffffff
#endif

static const struct {
    const char *name;
    guint32 numbers[2]; /* for native and for 32-bit callers */
} system_calls[] = {SYSCALL_NUMBERS(AS_ROW)};

/*
 * A letter for each argument: d is the folder for the path that follows, p the path of the file, P
 * that of its destination, and f has flags. Those of open(2) are o, or behind a pointer O.
 */
typedef struct {
    const char *name, *arguments;
    enum file_change if_existing, if_new;
    bool follows_link;
} Shape;

static const Shape shapes[] = {
    {"openat", "dpo", CHANGE_WRITE, CHANGE_CREATE, true},
    {"open", "po", CHANGE_WRITE, CHANGE_CREATE, true},
    {"openat2", "dpO", CHANGE_WRITE, CHANGE_CREATE, true},
    {"creat", "p", CHANGE_WRITE, CHANGE_CREATE, true},
    {"truncate", "p", CHANGE_TRUNCATE, FAILS, true},
    {"truncate64", "p", CHANGE_TRUNCATE, FAILS, true},
    {"unlink", "p", CHANGE_REMOVE, FAILS},
    {"unlinkat", "dp", CHANGE_REMOVE, FAILS},
    {"rmdir", "p", CHANGE_REMOVE, FAILS},
    {"rename", "pP", CHANGE_MOVE, FAILS},
    {"renameat", "dpdP", CHANGE_MOVE, FAILS},
    {"renameat2", "dpdPf", CHANGE_MOVE, FAILS},
    {"link", "pP", CHANGE_LINK, FAILS},
    {"linkat", "dpdPf", CHANGE_LINK, FAILS},
    {"symlink", "-p", FAILS, CHANGE_CREATE},
    {"symlinkat", "-dp", FAILS, CHANGE_CREATE},
    {"mkdir", "p", FAILS, CHANGE_MAKE_FOLDER},
    {"mkdirat", "dp", FAILS, CHANGE_MAKE_FOLDER},
};

static guint32 number_of(const Shape *shape, bool is_32_bit)
{
    for (gsize i = 0; i < G_N_ELEMENTS(system_calls); i++)
        if (streq(system_calls[i].name, shape->name))
            return system_calls[i].numbers[is_32_bit];
    return NONE;
}

static void emit(GArray *code, guint16 operation, guint32 value, guint8 if_so, guint8 if_not)
{
    g_array_append_vals(code, &(struct sock_filter){operation, if_so, if_not, value}, 1);
}

/* Any other call is allowed by its number alone, which lets the kernel skip the filter for it. */
static void emit_calls(GArray *code, bool is_32_bit)
{
    emit(code, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr), 0, 0);
    emit(code, BPF_ALU | BPF_AND | BPF_K, NUMBER_BITS, 0, 0);
    for (const Shape *shape = shapes; shape < shapes + G_N_ELEMENTS(shapes); shape++) {
        const char *flags = strchr(shape->arguments, 'o');
        if (number_of(shape, is_32_bit) == NONE)
            continue;
        emit(code, BPF_JMP | BPF_JEQ | BPF_K, number_of(shape, is_32_bit), 0, flags ? 4 : 1);
        if (flags) {
            gsize place = offsetof(struct seccomp_data, args) + 8 * (flags - shape->arguments);
            emit(code, BPF_LD | BPF_W | BPF_ABS, place, 0, 0);
            emit(code, BPF_JMP | BPF_JSET | BPF_K, CHANGING_FLAGS, 1, 0);
            emit(code, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
        }
        emit(code, BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF, 0, 0);
    }
    emit(code, BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0, 0);
}

int held_calls_filter(void)
{
    g_autoptr(GArray) code = g_array_new(FALSE, FALSE, sizeof(struct sock_filter));
    emit(code, BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch), 0, 0);
    emit(code, BPF_JMP | BPF_JEQ | BPF_K, NATIVE_ARCH, 0, 0);
    emit_calls(code, false);
    g_array_index(code, struct sock_filter, 1).jf = code->len - 2;
    emit_calls(code, true);

    /* Once the supervisor has a call, no signal interrupts it. SPEC_ALLOW spares a slow mitigation.
     */
    struct sock_fprog program = {code->len, (struct sock_filter *)code->data};
    return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                        SECCOMP_FILTER_FLAG_NEW_LISTENER | SECCOMP_FILTER_FLAG_SPEC_ALLOW |
                            SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV,
                        &program);
}

bool held_calls_hand_over(int supervisor_channel)
{
    int listener = held_calls_filter();
    return listener >= 0 && send_with_descriptor(supervisor_channel, "", 1, listener) &&
           close(listener) == 0;
}

static const Shape *shape_of(guint32 number, bool is_32_bit)
{
    static const Shape *by_number[2][NONE + 1];
    static gsize is_filled;
    if (g_once_init_enter(&is_filled)) {
        for (gsize i = 0; i < 2 * G_N_ELEMENTS(shapes); i++)
            by_number[i % 2][number_of(&shapes[i / 2], i % 2)] = &shapes[i / 2];
        g_once_init_leave(&is_filled, true);
    }
    return number < NONE ? by_number[is_32_bit][number] : NULL;
}

/* Returns false if the open changes no file. */
static bool take_open_flags(HeldCall *call, guint64 flags)
{
    bool must_be_new = (flags & O_CREAT) && (flags & O_EXCL);
    if ((flags & (O_APPEND | O_TRUNC)) == O_APPEND)
        call->if_existing = CHANGE_APPEND;
    else if ((flags & (O_ACCMODE | O_TRUNC)) == O_RDWR)
        call->if_existing = CHANGE_UPDATE;
    if (must_be_new || !(flags & CHANGING_FLAGS & ~O_CREAT))
        call->if_existing = FAILS;
    if (!(flags & O_CREAT))
        call->if_new = FAILS;
    call->file.follows_link = !must_be_new && !(flags & O_NOFOLLOW);
    return (flags & CHANGING_FLAGS) && !(flags & (O_PATH | O_DIRECTORY));
}

static guint64 read_word(pid_t pid, guint64 address)
{
    guint64 word = 0;
    process_vm_readv(pid, &(struct iovec){&word, sizeof word}, 1,
                     &(struct iovec){GSIZE_TO_POINTER(address), sizeof word}, 1, 0);
    return word;
}

bool held_call_read(const struct seccomp_notif *notice, HeldCall *call)
{
    bool is_32_bit = notice->data.arch != NATIVE_ARCH;
    const Shape *shape = shape_of(notice->data.nr & NUMBER_BITS, is_32_bit);
    if (!shape)
        return false;

    *call = (HeldCall){(pid_t)notice->pid, .if_existing = shape->if_existing, shape->if_new,
                       .may_replace = shape->if_existing == CHANGE_MOVE};
    int folder = AT_FDCWD;
    for (int i = 0; shape->arguments[i]; i++) {
        char letter = shape->arguments[i];
        guint64 value = is_32_bit ? (guint32)notice->data.args[i] : notice->data.args[i];
        if (letter == 'd')
            folder = (int)value;
        else if (letter == 'p')
            call->file = (PathArgument){folder, value, shape->follows_link};
        else if (letter == 'P')
            call->destination = (PathArgument){folder, value};
        else if (letter == 'o' || letter == 'O')
            return take_open_flags(call, letter == 'o' ? value : read_word(call->pid, value));
        else if (letter == 'f' && shape->if_existing == CHANGE_LINK)
            call->file.follows_link = value & AT_SYMLINK_FOLLOW;
        else if (letter == 'f')
            call->may_replace = !(value & RENAME_NOREPLACE);
    }
    return true;
}
