/* Times the whole receiver on a looped signal from memory, as ci16, with carrier and clock offsets. DVB-S2
 * has 2 samples a symbol. Wi-Fi has a sample for each hertz of its channel, and each counts as a symbol.
 * Every packet is compared with what was sent. */
#pragma once

#include "rx/receiver.h"
#include "rx/wifi/transmit/transmitter.h"
#include "station/station.h"

typedef struct {
    enum { BENCH_DVBS2, BENCH_WIFI } waveform;
    const char *modcods;
    wifi_traffic traffic;
    double esn0_db;
    frontend_choice frontend;
    qcrx_decoder_options decoder;
    double seconds;
    logger log;
} receiver_bench_options;

typedef struct {
    station_status status;
    double stage_cpu_s[N_STAGES];
    double n_symbols;
    uint64_t n_frames_sent, n_packets_sent;
    uint64_t n_packets_right, n_packets_wrong; /* As loop_check.h counts them. */
    double cpu_s;                              /* Of the whole process. */
    double input_cpu_s;                        /* Copying samples in. */
} receiver_bench_result;

qcrx_status receiver_bench_run(const receiver_bench_options *options, receiver_bench_result *result);
