/*
 * Keeps the datagrams that the kernel has held, and sends each once it may pass, in its process's
 * order. Their bytes and addresses come from the kernel, so the worker can't have anything else
 * sent.
 */
#pragma once

#include "userspace/monitor/trees.h"

typedef struct Datagrams Datagrams;

/* It reads the kernel's ring from the main loop. */
Datagrams *datagrams_new(Sensor *sensor, const Trees *trees, GError **error);

/* What still waits is sent if it fails open. */
void datagrams_free(Datagrams *self);

/* Sends or drops each that has its answer by now. */
void datagrams_settle(Datagrams *self);

/* Appends the tree's RECORD_HOLDs that have had no answer, each after its size as a guint64. */
void datagrams_list_questions(Datagrams *self, guint tree, GString *records);
