/* Copies what is particular to each kind of record into its event. */
#pragma once

#include <netinet/in.h>

#include "bpf/records.h"
#include "correlator/events/kernel_event.h"

/* Room for the text of an event's address. */
typedef struct {
    char text[INET6_ADDRSTRLEN];
} AddressText;

void record_body_decode(const struct record *record, KernelEvent *event, AddressText *address);
void record_remote_decode(const struct record_remote *remote, KernelEvent *event,
                          AddressText *address);
