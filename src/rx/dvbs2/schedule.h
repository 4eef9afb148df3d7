/* The frame types that the transmitter sends in turn. */
#pragma once

#include "rx/dvbs2/modcod.h"
#include "rx/transmitter.h"

enum { DVBS2_MAX_SCHEDULE = 256 };

typedef struct {
    dvbs2_mode modes[DVBS2_MAX_SCHEDULE];
    size_t n_modes;
    bool constant_coding; /* All that carry data are alike. */
} dvbs2_schedule;

qcrx_status dvbs2_schedule_parse(dvbs2_schedule *schedule, const transmitter_options *options);
