#include "rx/dsp/equalise/known_pieces.h"

#include "base/arith.h"
#include "rx/dsp/complex_math.h"

enum { MOST_DELAY = 4, SHORT_SYMBOLS = 18 };

static double frequency_at(const symbol_frame *frame, size_t place)
{
    return frame->carrier.frequency + frame->carrier.drift * ((double)place - (double)frame->n_symbols / 2);
}

void expect_known(float complex *expected, const symbol_frame *frame, const known_run *piece)
{
    static const float complex quarter_turns[] = {1, I, -1, -I};
    turn_values(expected, piece->values, (long)piece->n_symbols, 0, frequency_at(frame, piece->first));
    for (size_t i = 0; i < piece->n_symbols && piece->first + i < frame->n_scrambled; i++)
        expected[i] *= quarter_turns[frame->quarter_turns[piece->first + i]];
}

known_misfit known_pieces_misfit(const symbol_frame *frame, const float complex *symbols)
{
    const float tiny = 1e-6f;
    float explained = tiny, energy = tiny, count = 0;
    for (const known_run *run = frame->known; run < frame->known + frame->n_known_runs; run++) {
        for (size_t first = 0; first + SHORT_SYMBOLS <= run->n_symbols; first += SHORT_SYMBOLS) {
            const known_run piece = piece_of(run, first, SHORT_SYMBOLS);
            const float complex *received = symbols + piece.first;
            float complex expected[SHORT_SYMBOLS];
            expect_known(expected, frame, &piece);
            explained += energy_of_sample(inner_product(received, expected, SHORT_SYMBOLS)) /
                         (crealf(inner_product(expected, expected, SHORT_SYMBOLS)) + tiny);
            energy += crealf(inner_product(received, received, SHORT_SYMBOLS));
            count += SHORT_SYMBOLS;
        }
    }
    return (known_misfit){energy / explained - 1, count};
}

int known_pieces_delay(const symbol_frame *frame, const float complex *symbols)
{
    float energies[2 * MOST_DELAY + 1] = {0}, *energy_at = energies + MOST_DELAY;
    for (const known_run *run = frame->known; run < frame->known + frame->n_known_runs; run++) {
        for (size_t first = MOST_DELAY; first + LEAST_PIECE_SYMBOLS + MOST_DELAY <= run->n_symbols;
             first += MOST_PIECE_SYMBOLS) {
            const known_run piece =
                piece_of(run, first, MIN(run->n_symbols - MOST_DELAY - first, MOST_PIECE_SYMBOLS));
            float complex expected[MOST_PIECE_SYMBOLS];
            expect_known(expected, frame, &piece);
            for (int delay = -MOST_DELAY; delay <= MOST_DELAY; delay++)
                energy_at[delay] +=
                    energy_of_sample(inner_product(symbols + piece.first + delay, expected, piece.n_symbols));
        }
    }
    int best = 0;
    for (int delay = -MOST_DELAY; delay <= MOST_DELAY; delay++)
        best = energy_at[delay] > energy_at[best] ? delay : best;
    return best;
}

/* From the turn between each piece and the next. */
double known_pieces_frequency(const symbol_frame *frame)
{
    double complex turn = 0;
    for (const known_run *run = frame->known; run < frame->known + frame->n_known_runs; run++) {
        double complex foreseen = 0;
        for (size_t first = 0; first + SHORT_SYMBOLS <= run->n_symbols; first += SHORT_SYMBOLS) {
            const known_run piece = piece_of(run, first, SHORT_SYMBOLS);
            float complex expected[SHORT_SYMBOLS];
            expect_known(expected, frame, &piece);
            const double complex found = inner_product(frame->symbols + piece.first, expected, SHORT_SYMBOLS);
            turn += found * conj(foreseen);
            foreseen = found * phasor_of_cycles(frequency_at(frame, piece.first) * SHORT_SYMBOLS);
        }
    }
    return turn != 0 ? cycles_of(turn) / SHORT_SYMBOLS : 0;
}
