/*
 * The end of the sensor that needs no privilege: the ring, and the variables that the kernel
 * programs share through memory. Once it is made, it makes no system call. Any thread may use it,
 * but only one at a time may drain it.
 */
#pragma once

#include "userspace/sensor/ring.h"
#include "userspace/sensor/sensor.h"

typedef struct SensorReader SensorReader;

/* `sensor` must stay mapped, though its descriptors may be closed, except for this one's. */
SensorReader *sensor_reader_new(const Sensor *sensor, GError **error);

/* Becomes readable when the ring starts to fill. Less than that must be fetched on a timer. */
int sensor_reader_fd(const SensorReader *self);

/* Takes all that was in the ring when it was called. False if a record was not ready in time. */
bool sensor_reader_drain(SensorReader *self, RecordFunc *take, void *data);

const char *sensor_reader_backend(const SensorReader *self);

/* The same number for as long as the programs stay in the kernel. */
gint64 sensor_reader_instance(const SensorReader *self);

/* The key for redaction: 32 random bytes that last as long as the programs, and are in no file. */
const guint8 *sensor_reader_seed(const SensorReader *self);

/* Keeps the tree's repeats from being counted together across this moment. */
void sensor_reader_begin_epoch(SensorReader *self, guint tree);

/* How many of the tree's events the kernel has ever lost. */
guint64 sensor_reader_lost(const SensorReader *self, guint tree);

/*
 * The first counts the secret files that the kernel has ever learnt. The second says whether it has
 * learnt so many since that count that it may have dropped one.
 */
guint64 sensor_reader_files_learnt(const SensorReader *self);
bool sensor_reader_may_have_forgotten(const SensorReader *self, guint64 since);

/*
 * Keeps a file tainted however many others are tainted after it. Returns false if it was pinned
 * already.
 */
bool sensor_reader_pin_taint(SensorReader *self, FileId file);

/* Undoes that for all files, when nothing is watched. */
void sensor_reader_unpin_taints(SensorReader *self);

/* See bpf/guard.h. `began` is when the tree's run did. */
enum guard_mode sensor_reader_guard_mode(const SensorReader *self, guint tree);
void sensor_reader_set_guard(SensorReader *self, guint tree, enum guard_mode mode, Micros began);

/* See bpf/command.h. */
void sensor_reader_hold_commands(SensorReader *self, guint tree, bool holds);

/* Clears what an earlier tree with that number has left of this. */
void sensor_reader_forget_commands(SensorReader *self, guint tree);

/* Tells the kernel that held commands and sends will be answered for a while yet. Call it often. */
void sensor_reader_promise_answers(SensorReader *self);

/* Whether the kernel has had to decide by itself at some moment after that time of boot_clock(). */
bool sensor_reader_has_lapsed_since(const SensorReader *self, Micros time);

/* Tells the kernel that the tree's first `connections` have downloaded nothing suspect. */
void sensor_reader_explain_connections(SensorReader *self, guint tree, guint32 connections);

/* See bpf/marks.h. The kernel reads this at each change to a file. */
struct tree_protection *sensor_reader_protection(SensorReader *self, guint tree);

/* Discards all earlier answers to holds, so that the kernel asks again. */
void sensor_reader_renew_guard(SensorReader *self, guint tree);

/* How many times a file or a pipe has got a taint in the kernel's table. */
guint64 sensor_reader_objects_tainted(const SensorReader *self);
