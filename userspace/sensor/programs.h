/* Which of the kernel programs to load, and at which of this kernel's functions. */
#pragma once

#include "userspace/sensor/kernel_btf.h"
#include "userspace/sensor/sensor_private.h"

/* Returns 0 if the kernel loads a program for a function hook, else the error number. */
int programs_try_function_hook(const Btf *kernel);

/* For a sensor that is opened but not loaded. Fails if the kernel lacks a function that it needs.
 */
bool programs_choose(const Sensor *self, const SensorSetup *setup, const Btf *kernel,
                     GError **error);
