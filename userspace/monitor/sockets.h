/* Acts on the sockets of watched processes. */
#pragma once

#include <netinet/in.h>

#include "userspace/monitor/trees.h"
#include "userspace/undo/files.h"

typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} SocketAddress;

/*
 * A descriptor for the socket with that inode, or -1 with errno set. `likely` is the number that
 * the process probably has it under, which spares a search.
 */
int socket_borrow(const Trees *trees, TreeMember owner, guint64 inode, int likely);

/* Sends a released stream's data now. TCP would try again only after 200 ms. */
void socket_push(int fd);

/* Gives the process an error now, and not after its time-out. A stream's unsent data is dropped. */
void socket_shut(int fd);
