/* Carrying out the worker's answers to the kernel's holds: see bpf/guard.h. */
#pragma once

#include "userspace/monitor/state.h"

/* Helpers serve these, because a process can block a call on its socket for as long as it likes. */
ServeFunc serve_open_questions, serve_guard_member, serve_answer_hold, serve_shut_socket;
