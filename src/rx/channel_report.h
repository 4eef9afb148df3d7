/* What a frame showed of the channel that it came through. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { SURVEY_MAX_SYMBOLS = 16384 }; /* A survey reads no more of its frame. */

enum { CHANNEL_RESPONSE_POINTS = 32, CHANNEL_MAX_TONES = 8 };

typedef struct {
    float offset_hz; /* From the carrier's centre. Tones a symbol rate apart look alike. */
    float level_db;  /* Relative to the carrier's power. */
} channel_tone;

/* Frequencies are as the samples have them, even if the spectrum is mirrored. */
typedef struct {
    bool is_measured; /* Otherwise the rest means nothing. */

    /* Point i lies (i + 0.5) / CHANNEL_RESPONSE_POINTS - 0.5 symbol rates from the carrier's centre. Both are
     * relative to their mean. */
    float gain_db[CHANNEL_RESPONSE_POINTS];
    float group_delay_symbols[CHANNEL_RESPONSE_POINTS];
    float isi_db; /* The power that it spreads to other symbols, over the symbol's own. At least -60. */

    channel_tone tones[CHANNEL_MAX_TONES]; /* The strongest first. */
    size_t n_tones;

    /* The outermost ring against the innermost. Both are NaN if the constellation has only one. */
    float compression_db; /* How much less gain it has. */
    float am_pm_deg;      /* How much further it is turned. */

    float phase_noise_deg; /* The rms change of phase in one symbol, as a random walk. NaN if unknown. */
} channel_report;
