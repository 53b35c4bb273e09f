/*
 * The traits that a program can have, such as being a shell or a filter. Each trait is one key of
 * [commands] in programs.policy, which explains it and lists the programs that have it. Code asks
 * with program_is(), and keeps no list of programs of its own.
 */
#pragma once

/* Each entry is the constant's name and the policy's key. */
/* clang-format off */
#define PROGRAM_TRAITS(X) \
    X(SHELL, shells) X(INTERPRETER, interpreters) X(WRAPPER, wrappers) X(INERT, inert) \
    X(WRITER, write) X(COPIER, copy) X(REMOVER, destroy) X(HTTP_CLIENT, fetch) \
    X(CONNECTOR, connect) X(RESOLVER, resolve) X(ENCODER, encode) X(CRON_EDITOR, persist) \
    X(RUINOUS, ruinous) X(ARCHIVER, archivers) X(DUMPER, dumpers) X(INSTALLER, installers) \
    X(ELEVATOR, elevators) X(CONTAINER_CLIENT, containers) X(CONTAINER_RUNTIME, runtimes) \
    X(SANDBOX, sandboxes) X(FILTER, filters) X(PRINTER, printers) X(PUBLISHER, publishers) \
    X(SUMMARISER, summarisers) X(BUILDER, builders) X(MULTIPLEXER, multiplexers) \
    X(SCHEDULER, schedulers) \
    X(ARGUMENT_FEEDER, argument_feeders) X(SHELL_WRAPPER, shell_wrappers) \
    X(WRAPPER_WITH_OPERAND, wrappers_with_operand) X(RUN_SUBCOMMAND, run_subcommand) \
    X(ECHO, echoes) X(LOCATOR, locators) X(LINE_SELECTOR, line_selectors) \
    X(SCRAMBLER, scramblers) X(VARIABLE_LISTER, variable_listers) \
    X(ENVIRONMENT_PRINTER, environment_printers) X(LOCAL_COPIER, local_copiers) \
    X(IN_PLACE_EDITOR, in_place_editors) X(SEARCHER, searchers) X(AWK, like_awk) X(TAR, like_tar) \
    X(ZIP, like_zip) X(PERMISSION_SETTER, permission_setters) X(HTTPIE, like_httpie) \
    X(DOWNLOADER, downloaders) X(NETCAT, like_netcat) X(MAILER, mailers) \
    X(NODE_PACKAGE_MANAGER, node_package_managers) X(NODE_PACKAGE_RUNNER, node_package_runners) \
    X(EMBEDDED_DATABASE, embedded_databases) X(PROCESS_KILLER, process_killers) \
    X(UPLOADER, uploaders) X(DAEMON_CLIENT, daemon_clients) X(EMBEDS_GIT, embed_git) \
    X(DATABASE_SERVER, database_servers) X(BUILD_DRIVER, build_drivers) X(REPLACER, replacers) \
    X(HOOK_MANAGER, hook_managers) X(FORMATTER, formatters) X(START_UP_EDITOR, start_up_editors) \
    X(LOCAL_BY_DEFAULT, local_by_default) X(DATABASE_FIRST, database_first) \
    X(KIND_FIRST, kind_first) X(WITHOUT_SUBCOMMANDS, without_subcommands) \
    X(DATABASE_PER_ENVIRONMENT, database_per_environment) X(WITHOUT_TARGETS, without_targets) \
    X(FILE_SERVER, file_servers) X(FD, like_fd) X(CLOUD_CLIENT, cloud_clients) \
    X(STOP_WATCHER, stop_watchers) X(STASHER, stashers) X(TOOLCHAIN_MANAGER, toolchain_managers) \
    X(SUBCOMMANDS_ON_INPUT, subcommands_on_input) \
    X(PLACED_BY_FOLDER, placed_by_folder) X(TEST_OR_MIGRATION, tests_and_migrations)

#define AS_PROGRAM_TRAIT(constant, key) TRAIT_##constant,
typedef enum { PROGRAM_TRAITS(AS_PROGRAM_TRAIT) TRAIT_COUNT } ProgramTrait;
/* clang-format on */
