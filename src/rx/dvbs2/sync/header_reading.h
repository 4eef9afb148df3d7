/* How frame_sync reads the PLHEADER at one place, and what its score is worth. */
#pragma once

#include "rx/dvbs2/sync/pass.h"

/* A search tries about e^8 headers and frequencies at each place, and a reading e^5.5. */
#define CANDIDATE_SCORE 20.0f
#define SURE_SCORE 45.0f     /* Locks alone. Noise: once in 10^16 symbols. */
#define LAST_SCORE 28.0f     /* For a run's last frame, which nothing can confirm. */
#define EXPECTED_SCORE 12.0f /* Noise: once in 700 readings. Missed at -2.15 dB: once in 10^6. */
#define EARLIER_SCORE 14.0f
#define BLURRED_SCORE_RATIO 0.6f

#define STEP_RANGE 0.11 /* The largest step in frequency that is followed, in cycles a symbol. */

typedef struct {
    float complex symbols[DVBS2_HEADER_SYMBOLS];
} received_header;

typedef struct {
    uint64_t place;
    header_match match;
} placed_header;

/* In lock, these are the only symbols that track makes. */
received_header interpolate_header(const pass *run, uint64_t place);

/* The header at `place`, on the carrier of another that the model has not learnt from. */
header_match read_header_beside(const pass *run, const placed_header *known, uint64_t place);

/* Also gives the header's symbols. */
header_match read_header_at(const pass *run, uint64_t place, received_header *header);

/* A step in frequency blurs a header, or makes it read as another. Returns a far clearer reading if there is
 * one. */
header_match read_header_past_step(const pass *run, const received_header *header, header_match match);

/* Echoes leave a header weaker than its frame, once that is equalised. So a doubtful one is also read as
 * being of its neighbour's mode. */
header_match favour_header_mode(const received_header *header, header_match match, uint8_t pls);

/* Each header counts once, though a chain that was walked back is read again on the way forward. */
void learn_from_header(const pass *run, uint64_t place, const received_header *header,
                       const header_match *match);
