/* The JSON objects that the saver exchanges with whoever started it. Each follows its length. */
#pragma once

#include "correlator/base/json.h"

bool message_send(int socket, Json *message);

/* NULL if the other side has gone. */
Json *message_receive(int socket);
