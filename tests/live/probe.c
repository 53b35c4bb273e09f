/* Opens a file in the ways that sensors tend to miss: probe HOW PATH. Exits with 0 if it could read
 * it. */
#include <fcntl.h>
#include <linux/io_uring.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *wanted;
static char flipping[256];

static int open_by_io_uring(void)
{
    struct io_uring_params setup = {0};
    int ring = (int)syscall(SYS_io_uring_setup, 1, &setup);
    char *queues = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    struct io_uring_sqe *entry =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
    if (queues == MAP_FAILED || entry == MAP_FAILED)
        return -1;
    *entry =
        (struct io_uring_sqe){.opcode = IORING_OP_OPENAT, .fd = AT_FDCWD, .addr = (size_t)wanted};
    *(unsigned *)(queues + setup.sq_off.tail) = 1;
    syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0);
    return ((struct io_uring_cqe *)(queues + setup.cq_off.cqes))->res;
}

static int open_by_32_bit_call(void)
{
    char *low =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    int fd;
    snprintf(low, 4096, "%s", wanted);
    __asm__ volatile("int $0x80"
                     : "=a"(fd)
                     : "a"(5), "b"(low), "c"(O_RDONLY)
                     : "memory", "r8", "r9", "r10", "r11");
    return fd;
}

static void *flip(void *unused)
{
    for (;; sched_yield()) {
        snprintf(flipping, sizeof flipping, "%s", wanted);
        sched_yield();
        snprintf(flipping, sizeof flipping, "/dev/null");
    }
    return NULL;
}

static int open_while_flipping(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, flip, NULL);
    for (char byte;; sched_yield()) {
        int fd = open(flipping, O_RDONLY);
        if (read(fd, &byte, 1) == 1)
            return fd;
        close(fd);
    }
}

static void *become_cat(void *unused)
{
    execlp("wc", "wc", wanted, NULL);
    _exit(1);
}

/* The reader is orphaned, adopted by this process, and executes from its second thread. */
static int read_in_a_distant_heir(void)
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
    return status != 0;
}

int main(int argc, char **argv)
{
    char byte;
    wanted = argv[argc - 1];
    if (argc != 3 || !strcmp(argv[1], "heir"))
        return argc != 3 || read_in_a_distant_heir();
    int fd = !strcmp(argv[1], "io_uring") ? open_by_io_uring()
             : !strcmp(argv[1], "32")     ? open_by_32_bit_call()
                                          : open_while_flipping();
    return read(fd, &byte, 1) != 1;
}
