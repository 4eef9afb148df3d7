/* A link: random messages are encoded, modulated, sent through a channel, decoded and compared.
 *
 * Its code is a block code, that code unwrapped, or the transport block of a 5G NR allocation, which is then
 * the frame. On one back end, a frame's outcome depends only on the settings, the seed, the point, Es/N0 and
 * the frame's number. So any share of the frames may be run anywhere, in any order. */
#pragma once

#include "measure/link/link_settings.h"
#include "measure/link/tally.h"

typedef struct ber_link ber_link; /* Use from one thread at a time. */

enum { LINK_TEXT_BYTES = 256 };

typedef struct {
    const qcrx_code *code; /* NULL for a transport block. */
    char code_name[LINK_TEXT_BYTES];
    uint32_t n_message_bits;
    uint32_t n_sent_bits, n_symbols; /* Of one transmission. */
    uint32_t max_transmissions;      /* Above 1 only with HARQ. */
    double esn0_over_ebn0_db;        /* Eb is one transmission's energy for each message bit. */

    qcrx_decoder_options decoder; /* As they were settled: the back end is never `auto`. */
    const char *device_name;
    size_t min_frames;  /* A run of fewer leaves the device partly idle. */
    size_t max_frames;  /* Of one run; a multiple of step_frames. */
    size_t step_frames; /* A run starts at a multiple of this: 1, but for a convolutional code. */
    bool can_fetch;     /* False for a convolutional code, whose frames cannot be decoded alone. */
} link_facts;

typedef struct {
    uint64_t seed;
    uint32_t point; /* Below 2^31. */
    double esn0_db;
    uint64_t first_frame;
    size_t n_frames;
} link_draw;

/* Opens the code too. `log` hears of guesses and long waits. On failure, *out is NULL. */
qcrx_status link_open(ber_link **out, const link_settings *settings, const qcrx_decoder_options *decoder,
                      const logger *log);
void link_close(ber_link *link); /* Accepts NULL. */

const link_facts *link_get_facts(const ber_link *link);
const char *link_warning(const ber_link *link); /* As qcrx_decoder_warning. */

/* Adds the settings, under their options' names and as those take them, and then the sizes that follow. */
void link_describe(const ber_link *link, record *row);

/* *outcomes gets one for each frame. They are the link's, and last until its next call. */
qcrx_status link_run(ber_link *link, const link_draw *draw, const frame_outcome **outcomes);

/* Draws the frame draw->first_frame again, and copies out its message and the n_sent_bits LLRs of each of
 * max_transmissions, as `qcrx decode` and `qcrx nr decode` read them. Outcomes stay as they are. */
qcrx_status link_fetch_frame(ber_link *link, const link_draw *draw, uint8_t *message, int8_t *llr);
