/* Wi-Fi senders added into one recording, and what the public receiver makes of it. */
#pragma once

#include "support/reception.h"

/* Give the rate, and start the rest from zeros. */
typedef struct {
    double sample_rate_hz;
    known_signal signal; /* Its packets are bare MPDUs. */
    uint64_t n_draws;    /* Seeds each sender and each noise. */
} wifi_scene;

/* Zeros mean one frame of one MPDU of 100 bytes, at the scene's start and centre. At 20 MHz, a tone's
 * Es/N0 is the gain less the noise's level. */
typedef struct {
    const char *modes;
    unsigned bandwidth_mhz;
    unsigned n_frames, n_mpdus, mpdu_bytes;
    double gap_us, start_us;
    double offset_hz, gain_db;
    bool is_unwanted; /* The receiver should not give its MPDUs. */
} wifi_sender;

void wifi_scene_add(wifi_scene *scene, wifi_sender sender);
void wifi_scene_extend(wifi_scene *scene, size_t n_samples); /* With silence, to at least so many. */
void wifi_scene_add_noise(wifi_scene *scene, double db_in_20_mhz);
void wifi_scene_add_tone(wifi_scene *scene, double frequency_hz, double power_db);

/* On the CPU, with these further options. */
qcrx_receiver *wifi_scene_receiver(const wifi_scene *scene, const qcrx_option *options, size_t n_options);

/* How many of the scene's MPDUs the pcap records lack. It asserts that they hold no other, and none twice. */
size_t wifi_scene_count_missing(const wifi_scene *scene, const packet_list *records);

uint64_t count_unreceivable(const qcrx_receiver_status *status, const char *kind);
