/* One message from a hook or an agent: read, sequenced, decided, stored, and only then answered. */
#pragma once

#include "userspace/daemon/daemon.h"

void hearing_take(Daemon *daemon, Connection *connection, const Message *message);
