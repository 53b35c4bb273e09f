/* What `sidelight approve` asks. */
#pragma once

#include "userspace/requests/command_request.h"

CommandFunc approval_request_list, approval_request_answer, approval_request_attend;
