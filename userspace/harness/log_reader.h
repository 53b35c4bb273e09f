/*
 * Reads a session log, or a harness's transcript. Events that are slightly out of order are sorted.
 */
#pragma once

#include "correlator/events/log_event.h"

/* For a run whose log had problems. */
#define GAP_OF_UNREADABLE_LINES ((Gap){GAP_LOG, "some lines of the log could not be read"})

typedef struct LogReader LogReader;

/* As transcript_hold(), for a path that log_reader_open() will get. */
void log_reader_hold(const char *path);

/* "-" is the standard input. */
LogReader *log_reader_open(const char *path, GError **error);
void log_reader_free(LogReader *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogReader, log_reader_free)

/* The next checked line, or NULL at the end. Bad lines are reported on stderr and passed over. */
Json *log_reader_next(LogReader *self);

/* How many problems have been reported. */
guint log_reader_problems(const LogReader *self);

/* The same, or for a transcript the records that were past a limit. Either may have hidden a call.
 */
guint log_reader_losses(const LogReader *self);
