/* Messages between two processes on a Unix socket, each of which may carry a descriptor. */
#pragma once

#include <sys/types.h>

#include "correlator/base/base.h"

/* Returns whether all of the message was sent. With an `fd` of -1 it goes alone. */
bool send_with_descriptor(int socket, const void *message, gsize size, int fd);

/* As recv(). Sets `fd` to the descriptor that came with the message, or to -1. */
ssize_t receive_with_descriptor(int socket, void *message, gsize size, int flags, int *fd);

/* Reads exactly `size` bytes, such as the body that follows a message. False if they do not come.
 */
bool receive_all(int socket, void *bytes, gsize size);
