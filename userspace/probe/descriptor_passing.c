#include "userspace/probe/descriptor_passing.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

typedef union {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(int))];
} ControlMessage;

bool send_with_descriptor(int socket, const void *message, gsize size, int fd)
{
    ControlMessage control = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);

    struct iovec data = {(void *)message, size};
    struct msghdr header = {.msg_iov = &data,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = fd < 0 ? 0 : sizeof control};
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL)) == (ssize_t)size;
}

ssize_t receive_with_descriptor(int socket, void *message, gsize size, int flags, int *fd)
{
    /* There is room for one descriptor alone, so the kernel closes any more. */
    ControlMessage control = {0};
    struct iovec data = {message, size};
    struct msghdr header = {.msg_iov = &data,
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = CMSG_LEN(sizeof *fd)};
    ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &header, flags | MSG_CMSG_CLOEXEC));

    *fd = -1;
    if (received >= 0 && control.header.cmsg_type == SCM_RIGHTS &&
        control.header.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return received;
}

bool receive_all(int socket, void *bytes, gsize size)
{
    for (gsize have = 0; have < size;) {
        ssize_t got =
            TEMP_FAILURE_RETRY(recv(socket, (char *)bytes + have, size - have, MSG_WAITALL));
        if (got <= 0)
            return false;
        have += got;
    }
    return true;
}
