/* Reads git's index from an open file. */
#pragma once

#include <git2.h>

#include "correlator/base/base.h"

/* NULL if it has a format that libgit2 can't read. */
git_index *index_read(int file);

/* A checksum of what it lists, which leaves out the files' times; 0 if it is unreadable. */
guint32 index_checksum(git_index *index);
guint32 index_checksum_of_file(int file);
