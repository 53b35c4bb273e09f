/* Reads git's index from an open file. */
#pragma once

#include <git2.h>

#include "correlator/base/base.h"

/* NULL if it has a format that libgit2 can't read. */
git_index *index_read(int file);

/* A checksum of what it lists, which leaves out the files' times; 0 if it is unreadable. */
guint32 index_checksum(git_index *index);
guint32 index_checksum_of_file(int file);

/* Whether git has noted in the index that it lists exactly that tree. False if it has no such note.
 */
bool index_is_known_as(git_index *index, const git_oid *tree);
