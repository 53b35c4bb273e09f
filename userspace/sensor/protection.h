/* The user-space side of bpf/protect.bpf.h. All of this needs privilege. */
#pragma once

#include "userspace/sensor/sensor.h"

/* Puts entries into the kernel's table of marks, or takes out those with MARK_WITHDRAWN. */
bool sensor_update_marks(Sensor *self, guint tree, const struct mark_entry *entries, guint count,
                         GError **error);

/* Takes out what is opened to the tree's calls. */
void sensor_drop_openings(Sensor *self, guint tree);

/* Ends the protection of the tree's files, so that its number can be used again. */
void sensor_reset_protection(Sensor *self, guint tree);

/*
 * A new descriptor for the program that answers a supervisor, or -1 if the back end needs none.
 * With NULL it is that of the system's daemon.
 */
int sensor_open_judge(const Sensor *self);

/* Returns bits of `enum file_verdict`. */
int sensor_ask_judge(int judge, const struct file_question *question);
