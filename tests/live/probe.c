/*
 * Does ordinary things in the ways that sensors tend to miss: probe HOW [ARGUMENT]. Exits with 0 if
 * it worked.
 */
#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/aio_abi.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define OPEN_TREE_ATTR 467

static const char *argument;
static char flipping[256];
static char data[4096];

/* Returns the request's result. */
static int submit_to_ring(struct io_uring_sqe request)
{
    struct io_uring_params setup = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &setup);
    char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    if (queues == MAP_FAILED || entry == MAP_FAILED)
        exit(1);
    *entry = request;
    *(unsigned *)(queues + setup.sq_off.tail) = 1;
    syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    return ((struct io_uring_cqe *)(queues + setup.cq_off.cqes))->res;
}

static bool can_read(int fd)
{
    return read(fd, data, 1) == 1;
}

/* These read or remove the file that the argument names. */

static bool open_by_io_uring(void)
{
    return can_read(submit_to_ring((struct io_uring_sqe){
        .opcode = IORING_OP_OPENAT, .fd = AT_FDCWD, .addr = (size_t)argument}));
}

static bool unlink_by_io_uring(void)
{
    return submit_to_ring((struct io_uring_sqe){
               .opcode = IORING_OP_UNLINKAT, .fd = AT_FDCWD, .addr = (size_t)argument}) == 0;
}

#ifdef __x86_64__
static bool open_by_32_bit_call(void)
{
    char *low =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    int fd;
    snprintf(low, 4096, "%s", argument);
    __asm__ volatile("int $0x80"
                     : "=a"(fd)
                     : "a"(5), "b"(low), "c"(O_RDONLY)
                     : "memory", "r8", "r9", "r10", "r11");
    return can_read(fd);
}

static bool unlink_by_32_bit_call(void)
{
    char *low =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    int result;
    snprintf(low, 4096, "%s", argument);
    __asm__ volatile("int $0x80"
                     : "=a"(result)
                     : "a"(10), "b"(low)
                     : "memory", "r8", "r9", "r10", "r11");
    return result == 0;
}
#endif

static void *flip(void *unused)
{
    for (;; sched_yield()) {
        snprintf(flipping, sizeof flipping, "%s", argument);
        sched_yield();
        snprintf(flipping, sizeof flipping, "/dev/null");
    }
    return NULL;
}

static bool open_while_flipping(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, flip, NULL);
    for (;; sched_yield()) {
        int fd = open(flipping, O_RDONLY);
        if (can_read(fd))
            return true;
        close(fd);
    }
}

static void *become_cat(void *unused)
{
    execlp("wc", "wc", argument, NULL);
    _exit(1);
}

/* The reader is orphaned, adopted by this process, and executes from its second thread. */
static bool read_in_a_distant_heir(void)
{
    pthread_t thread;
    int status = 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    if (fork() == 0) {
        pid_t parent = getpid();
        if (fork() != 0)
            _exit(0);
        while (getppid() == parent)
            usleep(1000);
        pthread_create(&thread, NULL, become_cat, NULL);
        pause();
    }
    for (int each; wait(&each) > 0;)
        status |= each;
    return status == 0;
}

/* These take data from standard input to standard output. */

static bool write_by_aio(void)
{
    ssize_t size = read(STDIN_FILENO, data, sizeof data);
    struct iocb request = {.aio_lio_opcode = IOCB_CMD_PWRITE,
                           .aio_fildes = STDOUT_FILENO,
                           .aio_buf = (size_t)data,
                           .aio_nbytes = size};
    struct iocb *requests[] = {&request};
    aio_context_t context = 0;
    struct io_event done;
    return syscall(SYS_io_setup, 1, &context) == 0 &&
           syscall(SYS_io_submit, context, 1, requests) == 1 &&
           syscall(SYS_io_getevents, context, 1, 1, &done, NULL) == 1 && done.res == size;
}

static bool write_by_vmsplice(void)
{
    struct iovec piece = {data, read(STDIN_FILENO, data, sizeof data)};
    return vmsplice(STDOUT_FILENO, &piece, 1, 0) > 0;
}

static bool copy_by_splice(void)
{
    return splice(STDIN_FILENO, NULL, STDOUT_FILENO, NULL, sizeof data, 0) > 0;
}

static bool write_by_io_uring(void)
{
    struct iovec piece = {data, read(STDIN_FILENO, data, sizeof data)};
    return submit_to_ring((struct io_uring_sqe){.opcode = IORING_OP_WRITEV,
                                                .fd = STDOUT_FILENO,
                                                .off = -1,
                                                .addr = (size_t)&piece,
                                                .len = 1}) > 0;
}

/* These reach past the process. The kernel may refuse the first. */

static bool make_raw_socket_by_io_uring(void)
{
    submit_to_ring((struct io_uring_sqe){
        .opcode = IORING_OP_SOCKET, .fd = AF_INET, .off = SOCK_RAW, .len = IPPROTO_ICMP});
    return true;
}

static bool clone_into_namespaces(void)
{
    long child = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNET | SIGCHLD, 0, 0, 0, 0);
    if (child == 0)
        _exit(0);
    return child > 0 && wait(NULL) == child;
}

static bool take_descriptor(void)
{
    long process = syscall(SYS_pidfd_open, strtol(argument, NULL, 10), 0);
    return syscall(SYS_pidfd_getfd, process, STDIN_FILENO, 0) >= 0;
}

static bool bind_with(unsigned long flags)
{
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           mount(argument, "/tmp", NULL, MS_BIND | flags, NULL) == 0;
}

static bool bind_privately(void)
{
    return bind_with(MS_REC | MS_PRIVATE);
}

static bool bind_with_magic(void)
{
    return bind_with(MS_MGC_VAL);
}

static bool clone_tree(void)
{
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
           syscall(OPEN_TREE_ATTR, AT_FDCWD, argument, OPEN_TREE_CLONE, NULL, 0) >= 0;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        bool (*run)(void);
    } ways[] = {
        {"io_uring", open_by_io_uring},
        {"io_uring-unlink", unlink_by_io_uring},
#ifdef __x86_64__
        {"32", open_by_32_bit_call},
        {"32-unlink", unlink_by_32_bit_call},
#endif
        {"flip", open_while_flipping},
        {"heir", read_in_a_distant_heir},
        {"aio", write_by_aio},
        {"vmsplice", write_by_vmsplice},
        {"splice", copy_by_splice},
        {"io_uring-write", write_by_io_uring},
        {"io_uring-socket", make_raw_socket_by_io_uring},
        {"clone", clone_into_namespaces},
        {"pidfd_getfd", take_descriptor},
        {"bind-private", bind_privately},
        {"bind-magic", bind_with_magic},
        {"open_tree_attr", clone_tree},
    };
    argument = argv[argc - 1];
    for (size_t i = 0; argc > 1 && i < sizeof ways / sizeof *ways; i++)
        if (!strcmp(argv[1], ways[i].name))
            return !ways[i].run();
    return 2;
}
