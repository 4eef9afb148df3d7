/* What a real channel does to a signal, as steps such as "echo:-10:1.5+cw:10:0.13". */
#pragma once

#include <stddef.h>

#include "qcrx/status.h"

enum { MAX_CHANNEL_STEPS = 16 };

typedef enum {
    STEP_ECHO,
    STEP_TILT,
    STEP_GROUP_DELAY,
    STEP_AMPLIFIER,
    STEP_TONE,
    STEP_PHASE_WALK,
    STEP_PHASE_MASK,
    STEP_ORBIT,
} channel_step_kind;

typedef enum { PHASE_MASK_TYPICAL, PHASE_MASK_CRITICAL } phase_mask;

/* A step uses only the members that its kind is written with. */
typedef struct {
    channel_step_kind kind;
    phase_mask mask;
    double db;            /* An echo's level, a tilt, a back-off, or how far a tone is under the carrier. */
    double delay_symbols; /* An echo's, or the group delay at the carrier's edges. */
    double delay_ns;      /* The same, if it is written as "150ns", until channel_steps_settle. */
    double turn_hz;       /* How fast an echo turns. */
    double angle_deg;     /* An echo's phase at the first sample, or a walk's rms step in a symbol. */
    double place;         /* A tone's, in symbol rates from the carrier's centre. */
    double carrier_ghz, start_s; /* An orbit's; the first sample is start_s after closest approach. */
    double symbol_rate_hz;       /* 0 if the step does not name one. */
} channel_step;

typedef struct {
    channel_step step[MAX_CHANNEL_STEPS];
    size_t n_steps;
    double symbol_rate_hz; /* The one that the steps name, or 0. */
} channel_steps;

/* An option's `parse`, for a channel_steps. A failure names the step and the rule that it breaks. */
qcrx_status channel_steps_parse(void *steps, const char *text);

/* Turns the delays in nanoseconds into symbols. */
qcrx_status channel_steps_settle(channel_steps *steps, double symbol_rate_hz);

/* The first step of a kind, or NULL. */
const channel_step *channel_steps_find(const channel_steps *steps, channel_step_kind kind);
