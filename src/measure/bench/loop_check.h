/* Compares received packets with those that are sent over and over, as fast as they can come. */
#pragma once

#include <stdint.h>

#include "rx/waveform.h"

/* Start from zeros, and free `sent` at the end. */
typedef struct {
    uint8_t *sent; /* One loop's packets, which must all differ. */
    size_t n_sent_packets, n_sent_bytes, capacity_bytes;
    bool is_out_of_memory;
    size_t due_byte;  /* Where the packet that should come next lies. */
    uint64_t n_right; /* Whole, and in its turn. */
    uint64_t n_wrong; /* Damaged, or not the successor of the packet before. */
} loop_check;

packet_writer
loop_check_sent_writer(loop_check *check); /* Takes the loop's packets, before any is received. */
void loop_check_receive(loop_check *check, const uint8_t *packet, size_t n_bytes);
