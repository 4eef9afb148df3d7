/* DVB-S2 after the LDPC decoder: the check and deframe stages of rx/waveform.h. */
#pragma once

#include "rx/dvbs2/options.h"
#include "rx/dvbs2/stream/bbframe.h"
#include "rx/dvbs2/stream/bch.h"
#include "rx/dvbs2/stream/transport.h"

typedef struct dvbs2_bit_layer dvbs2_bit_layer;

qcrx_status dvbs2_bit_layer_create(dvbs2_bit_layer **out, const waveform_options *options);
void dvbs2_bit_layer_destroy(dvbs2_bit_layer *layer); /* Accepts NULL. */

/* Corrects an LDPC message of `n_message_bits` with BCH and descrambles it into `frame`. True if that
 * gives a BBFRAME that can be trusted. It has no bytes unless BCH vouches for them. Any number of threads may
 * call it at once. */
bool dvbs2_check(const bch_code *code, size_t n_message_bits, const uint8_t *message,
                 qcrx_frame_result decoded, dvbs2_bbframe *frame);

/* Takes frames in order, and says why each gave nothing useful. `frame` may hold any bytes. If it holds none,
 * or is NULL, it failed: FAULT_UNDECODABLE. */
reception_fault dvbs2_deframe(dvbs2_bit_layer *layer, const dvbs2_bbframe *frame,
                              const packet_writer *packets, deframe_counters *counters);
reception_fault dvbs2_deframe_loss(dvbs2_bit_layer *layer, frame_loss loss, const packet_writer *packets,
                                   deframe_counters *counters);

/* For any other fault that they gave. */
void dvbs2_bit_layer_explain(const dvbs2_bit_layer *layer, reception_fault fault, char *text,
                             size_t capacity);
