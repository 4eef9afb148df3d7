/* From the input's samples to those of a block's subchannels, or of one frame, each at a rate equal to its
 * width. If the input is that already, only DC is removed.
 *
 * Both lie on grids that count from the start of the input, so any thread can make any stretch. */
#pragma once

#include "rx/dsp/fft_bank.h"
#include "rx/waveform.h"
#include "rx/wifi/sync/channel.h"
#include "rx/wifi/sync/level.h"

/* At 20 MS/s. A preamble that starts near either end of a block lies within its padding. */
enum { WIFI_BLOCK_SAMPLES = 16384, WIFI_PADDING_BEFORE = 288, WIFI_PADDING_AFTER = 864 };

typedef struct wifi_tuner wifi_tuner; /* Never changes, so threads may share it. */

/* NULL means out of memory. `frontend` is liquid or fast. */
wifi_tuner *wifi_tuner_create(const wifi_channel *channel, frontend_choice frontend);
void wifi_tuner_destroy(wifi_tuner *tuner); /* Accepts NULL. */

tune_result wifi_tuner_cut(const wifi_tuner *tuner);
const fft_bank *wifi_tuner_ffts(const wifi_tuner *tuner);

typedef struct wifi_tuner_scratch wifi_tuner_scratch; /* One thread's. Results last until its next call. */

wifi_tuner_scratch *wifi_tuner_create_scratch(const wifi_tuner *tuner); /* NULL means out of memory. */
void wifi_tuner_destroy_scratch(wifi_tuner_scratch *scratch);           /* Accepts NULL. */

typedef struct {
    int64_t first; /* Of the block's own samples, at 20 MS/s. */
    size_t n_samples;
    const float complex *samples[WIFI_MAX_SUBCHANNELS]; /* From that one, with the padding round them. */
    double mixer_error_hz[WIFI_MAX_SUBCHANNELS];        /* Where each one's true centre lies in them. */
    input_level level;
} subchannel_block;

subchannel_block wifi_tune_block(wifi_tuner_scratch *scratch, const sample_span *block);

typedef struct {
    wifi_width width;
    double start; /* These two are at 20 MS/s. */
    size_t n_samples;
    double offset_hz; /* Of its carrier, above the channel's centre. */
    input_level level;
    uint64_t first_readable, readable_end; /* Other input samples count as zeros. */
} frame_place;

typedef struct {
    const float complex *samples;
    double cfo_hz; /* What is left in them of the offset. */
} tuned_frame;

/* A frame has at most WIFI_MAX_FRAME_SAMPLES + WIFI_PADDING_AFTER samples. */
tuned_frame wifi_tune_frame(wifi_tuner_scratch *scratch, const sample_reader *input,
                            const frame_place *place);
