/* The store as a file: opening it safely, and making sure that SQLite works on that very file. */
#pragma once

#include "correlator/base/base.h"

/* Returns a descriptor, or -1. For writing, the file and its folder are made if need be. */
int store_file_open(const char *path, bool writable, GError **error);

/*
 * SQLite opens files by name, and somebody could have pointed the name at another file meanwhile.
 * Between these two calls, the first file that SQLite opens in this thread must be the one behind
 * `fd`, and every later one must belong to the caller's user.
 */
void store_file_expect(int fd);
void store_file_expect_nothing(void);

/* Whether the name still leads to the open file. */
bool store_file_is_at(int fd, const char *path);

/* The name of the write-ahead log beside a store. */
char *store_file_log_path(const char *path);

/*
 * The URI by which SQLite reads a store where it can write nothing, such as an evidence copy; NULL
 * if it can write there.
 */
char *store_file_read_only_uri(const char *path);

/* Puts a copy of the open file at `path`. A file that has taken its place is renamed. */
bool store_file_restore(int fd, const char *path, GError **error);
