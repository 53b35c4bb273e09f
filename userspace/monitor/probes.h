/*
 * The requests that read what a user controls. Each runs in a helper, which first takes hold of
 * what only root can open, and then gives up all privilege before it reads any of that.
 */
#pragma once

#include "userspace/monitor/state.h"

ServeFunc serve_account, serve_environment, serve_snapshot, serve_secret_files, serve_secret_file,
    serve_memory_files, serve_memory_file, serve_harness_files;
