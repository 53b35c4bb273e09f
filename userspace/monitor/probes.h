/*
 * The requests that read what a user controls. Each runs in a helper, which first opens what only
 * root can open, and then gives up all privilege before it parses any of it.
 */
#pragma once

#include "userspace/monitor/state.h"

ServeFunc serve_account, serve_is_of_run, serve_environment, serve_snapshot, serve_project,
    serve_secret_files, serve_secret_file, serve_secret_environment, serve_memory_files,
    serve_memory_file, serve_harness_files, serve_project_folders, serve_real_path, serve_checkout;
