/* The body that a webhook takes. A chat service is known by the path of its address. */
#pragma once

#include "correlator/base/json.h"

/* `alert` has its `text` already. */
Json *chat_body_for(const char *webhook, Json *alert);
