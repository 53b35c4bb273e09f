/* Reads a harness's transcript from its file, together with those of its subagents. */
#pragma once

#include "userspace/harness/harness.h"

typedef struct TranscriptReader TranscriptReader;

/*
 * If the process is root, makes sure that a file can still be read once privilege has been dropped,
 * along with the files that belong to it. No record is parsed.
 */
void transcript_hold(const char *path);

/* The harness whose transcript a regular file is, by its first records; or NULL. */
const Harness *transcript_harness_of(const char *path);

/* Of a database, it reads the sessions that were active at `since` or later. */
TranscriptReader *transcript_reader_open(const TranscriptFormat *format, const char *path,
                                         Micros since, GError **error);
void transcript_reader_free(TranscriptReader *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TranscriptReader, transcript_reader_free)

/* The next checked line of a session log, or NULL at the end. One session's lines come together. */
Json *transcript_reader_next(TranscriptReader *self);

/*
 * How many records were of an unknown type, damaged or too large. A last record that is cut off is
 * not counted, because the harness may still be writing it.
 */
guint transcript_reader_skipped(const TranscriptReader *self);

/* How many of those were past a limit on size. Such a record may have held a call. */
guint transcript_reader_over_limit(const TranscriptReader *self);

/* About how much of the file it has read. */
guint64 transcript_reader_bytes(const TranscriptReader *self);

/* The harness's transcripts in this user's home. */
GPtrArray *transcript_paths(const TranscriptFormat *format);
