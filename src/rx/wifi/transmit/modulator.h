/* From a frame's header and coded bits to the tones of each of its fields. */
#pragma once

#include "rx/wifi/format/sig.h"
#include "rx/wifi/transmit/synthesiser.h"

typedef struct {
    wifi_ppdu ppdu;
    wifi_width channel;
    unsigned part;          /* Of the channel, counted in the frame's own width from the lowest. */
    uint64_t sig;           /* HT-SIG, VHT-SIG-A or HE-SIG-A. */
    uint32_t vht_sig_b;     /* From wifi_vht_sig_b. */
    bool is_extended_range; /* HE-SIG-A's second symbol is Q-BPSK. */
    const uint8_t *mapped;  /* From wifi_code_frame. */
    float complex paths[2]; /* With STBC, each antenna's gain to the receiver. */
} wifi_outgoing;

int wifi_centre_tone(const wifi_outgoing *frame); /* Above the channel's centre, at 312.5 kHz apart. */

/* VHT-SIG-B's bits before its tail, for an A-MPDU of this length before its padding; and their CRC, which is
 * SERVICE's second byte. */
uint32_t wifi_vht_sig_b(wifi_width width, size_t ampdu_bytes);
uint8_t wifi_vht_sig_b_crc(wifi_width width, uint32_t sig_b);

/* Returns how many samples it wrote. Every field has the data's power, and the data's tones would have a
 * power of 1 together if they filled the channel. So a tone's Es/N0 is the same in every mode. */
size_t wifi_modulate(wifi_synthesiser *synthesiser, const wifi_outgoing *frame, float complex *samples);
