/* The one object that the sensor loads. It enables the programs of one back end. */
#include "backend_lsm.bpf.h"
#include "backend_tracepoint.bpf.h"
#include "guard_packets.bpf.h"
#include "io_uring.bpf.h"
#include "process.bpf.h"
#include "protect_rights.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
