/*
 * Empties the kernel's one ring into an inbox for each watched tree. That is only a copy, so a tree
 * that floods the ring delays no other: its records wait for its own jobs. Any thread may call
 * these.
 */
#pragma once

#include "bpf/records.h"
#include "userspace/loop/scheduler.h"
#include "userspace/sensor/reader.h"

typedef struct Inboxes Inboxes;

Inboxes *inboxes_new(SensorReader *sensor);

/*
 * `on_full` is called when a backlog or a hold has arrived, and then not again until the batch is
 * taken. It must not block.
 */
void inboxes_open(Inboxes *self, guint tree, JobFunc *on_full, void *data);
void inboxes_close(Inboxes *self, guint tree);

bool inboxes_drain(Inboxes *self);

/*
 * Drains for the last time; inboxes_drain() then returns false. Later records stay in the ring for
 * the next worker, since a process may be waiting for the answer to one.
 */
void inboxes_leave_ring(Inboxes *self);

/* Drains the ring, and returns the tree in which the process was seen to start, or -1. */
int inboxes_tree_of(Inboxes *self, pid_t pid);

typedef struct {
    GByteArray *records; /* or NULL */
    guint64 dropped;     /* because the inbox was full */
    bool out_of_order;   /* the kernel was late with a record */
} RecordBatch;

/* Drains the ring, and takes all that has come for the tree. */
RecordBatch inboxes_take(Inboxes *self, guint tree);

/* Passes on each record, and frees them. */
void record_batch_deliver(RecordBatch *self, RecordFunc *take, void *data);

/* An open for reading that is known to be of no secret. These are the first to be dropped. */
bool record_is_plain_read(const struct record *record);

/* `notice` is called, with the inboxes locked, for each RECORD_STRANGER. */
typedef void StrangerFunc(void *data, pid_t pid);
void inboxes_watch_for_strangers(Inboxes *self, StrangerFunc *notice, void *data);
