/* What a sweep is to measure: curves, each of one link and one decoder, and the points that they share. */
#pragma once

#include "measure/link/link_settings.h"
#include "options/decoder_settings.h"

enum { BER_MAX_POINTS = 1000, BER_MAX_CURVES = 256, BER_MAX_DEVICES = 64 };

typedef struct {
    uint32_t n_points;
    double db[BER_MAX_POINTS];
} snr_list;

typedef struct {
    bool is_all;
    uint32_t n_devices;
    uint32_t index[BER_MAX_DEVICES];
} device_list;

typedef struct {
    uint64_t max_frame_errors; /* 0 for no limit. */
    uint64_t max_frames;
} ber_limits;

typedef struct {
    snr_list ebn0, esn0; /* One of them is empty. */
    uint32_t first_point;
    ber_limits limits;
    double min_fer;
    uint64_t seed;
    device_list devices;
    const char *checkpoint_path, *failed_folder;
    uint32_t max_failed;
} sweep_settings;

typedef struct {
    link_settings link;
    qcrx_decoder_options decoder;
} curve_settings;

typedef struct {
    sweep_settings sweep;
    curve_settings curve;
} ber_settings;

extern const option_spec sweep_option_table[];

/* The groups of a struct that starts with a ber_settings. The options of the curves take lists. */
/* clang-format off */
#define SWEEP_OPTION_GROUP {"Sweep", sweep_option_table, offsetof(ber_settings, sweep), NULL, NULL}
#define CURVE_OPTION_GROUPS \
    LINK_OPTION_GROUPS(offsetof(ber_settings, curve.link)), \
    {"Decoder", decoder_option_table, offsetof(ber_settings, curve.decoder), "decoder", NULL}
/* clang-format on */

/* Start from zeros. Its strings belong to the option sets that it was made from. */
typedef struct {
    sweep_settings sweep;
    uint32_t n_curves;
    curve_settings curves[BER_MAX_CURVES];
} ber_plan;

/* Takes the sweep's settings, and adds a curve for each way to choose from the options' lists. */
qcrx_status ber_plan_add(ber_plan *plan, ber_settings *settings, const option_set *given);

const snr_list *ber_plan_points(const ber_plan *plan);

/* One for each entry of `devices`, and 1 without it. For `devices = all`, this starts CUDA. */
unsigned ber_plan_count_workers(const ber_plan *plan);
uint32_t ber_plan_device(const ber_plan *plan, uint32_t curve, unsigned worker); /* Workers wrap round. */
