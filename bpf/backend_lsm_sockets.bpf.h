/*
 * The lsm back end's hooks for sockets. Each is on the return of a protocol's own function, when
 * the result is known.
 */
#pragma once

#include "call_privileges.bpf.h"
#include "hook.bpf.h"
#include "sniff.bpf.h"

static __always_inline __u64 sock_argument(void *hook)
{
    return (__u64)LOAD(((struct socket *)argument(hook, 0))->sk);
}

static __always_inline int after_socket_made(void *hook)
{
    struct task_state *task_state = current_task_state();
    bool is_the_kernels = (__u32)argument(hook, 5);
    if (!task_state || is_the_kernels)
        return 0;
    struct syscall call = {{argument(hook, 1), argument(hook, 2)}, result_of(hook), CALL_SOCKET};
    note_privileged_call(task_state, &call);
    return 0;
}

static __always_inline int after_connect(void *hook)
{
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    struct socket_call call = {sock_argument(hook), (int)result_of(hook), .kind = RECORD_CONNECT};
    bpf_probe_read_kernel(&call.named, sizeof call.named, (void *)argument(hook, 1));
    network_note_link(task_state, &call);
    return 0;
}

static __always_inline int after_local_connect(void *hook)
{
    struct task_state *task_state = current_task_state();
    if (task_state)
        network_note_local(task_state, sock_argument(hook), (int)result_of(hook),
                           argument(hook, 1));
    return 0;
}

static __always_inline int after_listen(void *hook)
{
    struct task_state *task_state = current_task_state();
    if (!task_state)
        return 0;
    struct socket_call call = {argument(hook, 0), (int)result_of(hook), .kind = RECORD_LISTEN};
    network_note_link(task_state, &call);
    return 0;
}

static __always_inline int after_accept(void *hook)
{
    struct task_state *task_state = current_task_state();
    if (!task_state || is_error(result_of(hook)))
        return 0;
    struct socket_call call = {(__u64)sock_of((void *)result_of(hook)), .kind = RECORD_ACCEPT};
    network_note_link(task_state, &call);
    return 0;
}

__noinline int note_hooked_send(struct task_state *task_state, __u64 sock, int result,
                                __u64 address)
{
    struct socket_call call = {sock, result, .kind = RECORD_SEND};
    if (address)
        bpf_probe_read_kernel(&call.named, sizeof call.named, (void *)address);
    return network_note_send(task_state, &call);
}

static __always_inline int after_send_to(void *hook, __u64 address)
{
    struct task_state *task_state = current_task_state();
    if (!task_state || (int)result_of(hook) == -EAGAIN)
        return 0;
    note_hooked_send(task_state, sock_argument(hook), result_of(hook), address);
    return 0;
}

static __always_inline int after_send(void *hook)
{
    return after_send_to(hook, (__u64)LOAD(((struct msghdr *)argument(hook, 1))->msg_name));
}

static __always_inline int after_send_page(void *hook)
{
    return after_send_to(hook, 0);
}

static __always_inline int after_receive(void *hook)
{
    struct task_state *task_state = anyone_resolving ? current_task_state() : NULL;
    struct syscall call;
    if (!task_state || !task_state->resolving || (int)result_of(hook) <= 0 ||
        !syscall_read_current(&call, READS))
        return 0;
    call.result = result_of(hook);
    sniff_answer(task_state, &call);
    return 0;
}

HOOK("fexit/__sock_create", socket, after_socket_made)
HOOK("fexit/inet_stream_connect", stream_connect, after_connect)
HOOK("fexit/inet_dgram_connect", datagram_connect, after_connect)
HOOK("fexit/unix_stream_connect", local_stream_connect, after_local_connect)
HOOK("fexit/unix_dgram_connect", local_datagram_connect, after_local_connect)
HOOK("fexit/inet_csk_listen_start", listen, after_listen)
HOOK("fexit/do_accept", accept, after_accept)
HOOK("fexit/inet_sendmsg", send, after_send)
HOOK("fexit/inet6_sendmsg", send6, after_send)
HOOK("fexit/inet_sendpage", send_page_if_present, after_send_page) /* splice, before Linux 6.5 */
HOOK("fexit/inet_recvmsg", receive, after_receive)
HOOK("fexit/inet6_recvmsg", receive6, after_receive)
