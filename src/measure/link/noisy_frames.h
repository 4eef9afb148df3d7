/* A frame source's frames, made in host memory. */
#pragma once

#include "measure/link/frame_source.h"

/* The noise that gives BPSK this Eb/N0, counted for each message bit. */
float noise_sigma(const qcrx_code *code, double ebn0_db);

/* The least Eb/N0 for the code's rate R on the real Gaussian channel, (2^2R - 1) / 2R. BPSK needs more. */
double shannon_limit_db(const qcrx_code *code);

/* Sends one frame's bits through the draw's channel. */
void noisy_llr(int8_t *llr, const uint8_t *sent, size_t n_bits, const frame_draw *draw, uint64_t frame);

void random_message(uint8_t *message, size_t n_bits, const frame_draw *draw, uint64_t frame);

qcrx_status noisy_frames_draw(uint8_t *messages, int8_t *llr, const qcrx_code *code, const frame_draw *draw);

uint32_t count_bit_errors(const uint8_t *a, const uint8_t *b, size_t n_bytes);
