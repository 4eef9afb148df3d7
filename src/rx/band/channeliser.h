/* A band's own thread. It has the ring's samples transformed, shows each step to the survey, and feeds every
 * reception. One that opens late is first fed what the ring still holds since its carrier began. */
#pragma once

#include "rx/band/carriers/handover.h"

typedef struct {
    handover *shared;
    sample_ring *ring;
    size_t history_samples; /* That the ring keeps. */
    pool_member *workers;
} channeliser_setup;

typedef struct channeliser channeliser;

qcrx_status channeliser_start(channeliser **out, const channeliser_setup *setup);
void channeliser_destroy(
    channeliser *self); /* Waits for it, once the ring's input has ended. Accepts NULL. */

/* The most samples past the ring's position that it waits for. */
size_t channeliser_max_wanted_samples(const band_grid *grid);
