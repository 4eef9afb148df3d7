/* What to compare of a packet. Wi-Fi's are pcap records, whose times and levels are measured and so differ
 * from those that were sent: only their MPDUs count. Other packets count whole. */
#pragma once

#include "qcrx/receiver.h"
#include "rx/waveform.h"

/* Empty if nothing of it counts. */
waveform_packet packet_content(const waveform *stages, const waveform_packet *packet);
waveform_packet received_content(const waveform *stages, const qcrx_packet *packet);

/* The MPDUs of such a pcap file, end to end. The caller frees *mpdus in any case. */
qcrx_status join_mpdus(uint8_t **mpdus, size_t *n_mpdu_bytes, const uint8_t *file, size_t n_file_bytes);
