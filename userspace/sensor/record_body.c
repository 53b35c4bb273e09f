#include "userspace/sensor/record_body.h"

#include <arpa/inet.h>
#include <unistd.h>

#define MAPPED_PREFIX_BYTES 12

void record_remote_decode(const struct record_remote *remote, KernelEvent *event,
                          AddressText *address)
{
    const struct in6_addr *v6 = (const struct in6_addr *)remote->address;
    bool mapped = remote->family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(v6);
    event->address = inet_ntop(mapped ? AF_INET : remote->family,
                               remote->address + (mapped ? MAPPED_PREFIX_BYTES : 0), address->text,
                               sizeof address->text);
    event->port = remote->port;
    event->socket = remote->socket;
    event->protocol = remote->protocol == IPPROTO_MPTCP ? IPPROTO_TCP : remote->protocol;
}

static void decode_file(const struct record_file *file, KernelEvent *event)
{
    event->file = (FileId){file->id.inode, file->id.device, file->id.generation};
    event->changed = file->changed / 1000;
    event->owner = file->owner;
    event->mode = file->mode;
}

static void decode_fork(const struct record_fork *fork, KernelEvent *event)
{
    event->started = (Micros)(fork->started / 1000);
    event->parent = fork->parent;
    event->alive = fork->alive;
}

static void decode_exit(const struct record_exit *exit, KernelEvent *event)
{
    event->status = exit->status;
    event->cpu = (Micros)(exit->cpu / 1000);
    event->peak = exit->peak_pages * sysconf(_SC_PAGESIZE);
    event->bytes = exit->written;
    event->stored = exit->stored;
}

static void decode_traffic(const struct record_traffic *traffic, KernelEvent *event,
                           AddressText *address)
{
    event->socket = traffic->remote.socket;
    if (traffic->remote.family == AF_UNIX) {
        event->owner = traffic->server_user;
        return;
    }
    record_remote_decode(&traffic->remote, event, address);
    event->bytes = traffic->sent;
    event->received = traffic->received;
}

/* A socket that is no longer connected reports no address family, and is taken for IPv4. */
static void decode_held_remote(struct record_remote remote, KernelEvent *event,
                               AddressText *address)
{
    remote.family = remote.family == AF_INET6 ? AF_INET6 : AF_INET;
    record_remote_decode(&remote, event, address);
}

static void decode_protected(const struct record_protected *protected, KernelEvent *event)
{
    event->change = file_change_names[protected->change % CHANGE_COUNT];
    event->protection = protection_names[protected->protection % PROTECTION_COUNT];
    event->ended = protected->is_ended;
    event->by_reader = protected->is_by_reader;
}

void record_body_decode(const struct record *record, KernelEvent *event, AddressText *address)
{
    switch (event->kind) {
    case KERNEL_FORK:
        decode_fork(&record->fork, event);
        break;
    case KERNEL_EXEC:
        decode_file(&record->exec.file, event);
        event->uid = record->exec.uid;
        break;
    case KERNEL_EXIT:
        decode_exit(&record->exit, event);
        break;
    case KERNEL_OPEN:
    case KERNEL_READ:
        decode_file(&record->open.file, event);
        event->target = record->open.target;
        event->key_written = (Micros)(record->open.key_written / 1000);
        break;
    case KERNEL_WRITE:
    case KERNEL_RENAME:
    case KERNEL_UNLINK:
        decode_file(&record->file, event);
        break;
    case KERNEL_CONNECT:
    case KERNEL_SEND:
    case KERNEL_CLOSE:
    case KERNEL_LISTEN:
    case KERNEL_ACCEPT:
    case KERNEL_STDIO:
        decode_traffic(&record->traffic, event, address);
        break;
    case KERNEL_HOLD:
        event->hold = (HoldTicket){record->hold_kind,
                                   record->hold.ticket,
                                   record->hold_serial,
                                   record->descriptor,
                                   record->hold.remote.socket,
                                   .fails_open = record->flags & RECORD_FAILS_OPEN,
                                   .is_asked_again = record->flags & RECORD_ASKED_AGAIN};
        if (record->hold_kind != HOLD_PROCESS)
            decode_held_remote(record->hold.remote, event, address);
        break;
    case KERNEL_COMMAND:
        event->hold.ticket.stamp = record->command.image;
        event->hold.ticket.place = record->command.connections;
        break;
    case KERNEL_PTRACE:
    case KERNEL_PROCESS_VM:
    case KERNEL_PIDFD_GETFD:
    case KERNEL_SIGNAL:
        event->target = record->reach.target;
        event->signal = record->reach.signal;
        break;
    case KERNEL_CHMOD:
        event->bits = record->chmod.bits;
        break;
    case KERNEL_MOUNT:
        event->flags = record->mount.flags;
        break;
    case KERNEL_SETNS:
    case KERNEL_UNSHARE:
        event->flags = record->namespaces.flags;
        break;
    case KERNEL_CREDENTIALS:
        event->uid = record->credentials.uid;
        break;
    case KERNEL_CGROUP:
        event->mover = record->cgroup.mover;
        event->held = record->flags & RECORD_HELD;
        break;
    case KERNEL_RAW_SOCKET:
        event->family = record->raw_socket.family;
        break;
    case KERNEL_BPF:
        event->command = record->bpf.command;
        break;
    case KERNEL_IO_URING:
        event->operation = record->io_uring.operation;
        break;
    case KERNEL_BURST:
        event->calls = record->burst.calls;
        break;
    case KERNEL_PROTECTED:
        decode_protected(&record->protected, event);
        break;
    case KERNEL_RMDIR:
    case KERNEL_LINK:
    case KERNEL_SYMLINK:
    case KERNEL_TRUNCATE:
    case KERNEL_MODULE:
    case KERNEL_NAME:
    case KERNEL_USAGE:
    case KERNEL_KIND_COUNT:
        break;
    }
}
