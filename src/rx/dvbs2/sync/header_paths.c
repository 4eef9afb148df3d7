#include "rx/dvbs2/sync/header_paths.h"

#include <string.h>

#include "base/arith.h"
#include "rx/dvbs2/modcod.h"

enum { N_PATHS = 2 * HEADER_ECHO_SYMBOLS + 1, FRAMES_BEFORE = 3, FRAMES_AFTER = 1 };

static const float LEAST_PATH_RATIO = 0.15f; /* Of scores. A header's own side lobes are lower. */

/* Only `is_partial` takes a header of which some paths are not held. */
static void add_header(float scores[N_PATHS], front_end *front, symbol_range held, int64_t place,
                       const header_match *match, bool is_partial)
{
    const int64_t earliest = place - HEADER_ECHO_SYMBOLS, first = MAX(earliest, (int64_t)held.first);
    const int64_t n_places = MIN(earliest + N_PATHS, (int64_t)held.end - DVBS2_HEADER_SYMBOLS + 1) - first;
    if (n_places < N_PATHS && !is_partial)
        return;
    float complex symbols[N_PATHS + DVBS2_HEADER_SYMBOLS - 1];
    front_end_read(front, false, first, n_places + DVBS2_HEADER_SYMBOLS - 1, symbols);
    header_add_paths(symbols, n_places, match, scores + (first - earliest));
}

/* Where samples were lost or the rate is wrong, other headers lie off the grid. So a path counts only if this
 * header shows it too. */
void header_paths_measure(header_paths *paths, front_end *front, symbol_range held, uint64_t place,
                          const header_match *match)
{
    dvbs2_mode mode;
    dvbs2_mode_of_pls(&mode, match->pls);
    float own[N_PATHS] = {0}, *scores = paths->scores;
    add_header(own, front, held, (int64_t)place, match, true);
    memcpy(scores, own, sizeof own);
    for (int64_t frame = -FRAMES_BEFORE; frame <= FRAMES_AFTER; frame++)
        if (frame != 0)
            add_header(scores, front, held, (int64_t)place + frame * (int64_t)mode.n_symbols, match, false);
    int strongest = HEADER_ECHO_SYMBOLS;
    for (int path = 0; path < N_PATHS; path++) {
        if (own[path] < LEAST_PATH_RATIO * own[HEADER_ECHO_SYMBOLS])
            scores[path] = 0;
        strongest = scores[path] > scores[strongest] ? path : strongest;
    }
    paths->strongest = strongest - HEADER_ECHO_SYMBOLS;
}

bool header_paths_join(const header_paths *paths, uint64_t place, uint64_t other)
{
    const float *scores = paths->scores + HEADER_ECHO_SYMBOLS;
    const int64_t delay = paths->strongest + (int64_t)(other - place);
    return delay >= -HEADER_ECHO_SYMBOLS && delay <= HEADER_ECHO_SYMBOLS &&
           scores[delay] >= LEAST_PATH_RATIO * scores[paths->strongest];
}
