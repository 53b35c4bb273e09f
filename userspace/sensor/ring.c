#include "userspace/sensor/ring.h"

#include <errno.h>
#include <linux/bpf.h>
#include <sys/mman.h>
#include <unistd.h>

#define PATIENCE (SECOND / 20)
#define NAP_MICROS 50
/*
 * How often the consumer's position is published in one pass round the ring. Every writer reads it,
 * so publishing it after each record would cost each of them a cache miss.
 */
#define RELEASES_A_LAP 256

struct Ring {
    gsize page, size;
    unsigned long *consumer;
    const unsigned long *producer; /* one page, and then the data twice in a row */
};

Ring *ring_map(int fd, gsize size, GError **error)
{
    gsize page = sysconf(_SC_PAGESIZE);
    void *consumer = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    void *producer = mmap(NULL, page + 2 * size, PROT_READ, MAP_SHARED, fd, (off_t)page);
    if (consumer == MAP_FAILED || producer == MAP_FAILED) {
        fail(error, "can't map the ring buffer: %s", g_strerror(errno));
        return NULL;
    }

    /* A child process gets none of it. */
    madvise(consumer, page, MADV_DONTFORK);
    madvise(producer, page + 2 * size, MADV_DONTFORK);
    Ring *self = g_new(Ring, 1);
    *self = (Ring){page, size, consumer, producer};
    return self;
}

void ring_unmap(Ring *self)
{
    munmap(self->consumer, self->page);
    munmap((void *)self->producer, self->page + 2 * self->size);
    g_free(self);
}

RingPosition ring_end(const Ring *self)
{
    return __atomic_load_n(self->producer, __ATOMIC_ACQUIRE);
}

bool ring_drain(Ring *self, RingPosition end, RecordFunc *take, void *data)
{
    const char *records = (const char *)self->producer + self->page;
    Micros waited = 0;
    unsigned long at = *self->consumer;
    while (at < end && waited <= PATIENCE) {
        const char *record = records + (at & (self->size - 1));
        guint32 header = __atomic_load_n((const guint32 *)record, __ATOMIC_ACQUIRE);
        if (header & BPF_RINGBUF_BUSY_BIT) {
            waited += NAP_MICROS;
            g_usleep(NAP_MICROS);
            continue;
        }
        gsize size = header & ~BPF_RINGBUF_DISCARD_BIT;
        if (!(header & BPF_RINGBUF_DISCARD_BIT))
            take(data, record + BPF_RINGBUF_HDR_SZ, size);
        at += (size + BPF_RINGBUF_HDR_SZ + 7) & ~7UL;
        if (at - *self->consumer >= self->size / RELEASES_A_LAP)
            __atomic_store_n(self->consumer, at, __ATOMIC_RELEASE);
    }
    __atomic_store_n(self->consumer, at, __ATOMIC_RELEASE);
    return at >= end;
}
