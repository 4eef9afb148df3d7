#include "rx/framed/demap/lms_equaliser.h"

#include <liquid/liquid.h>
#include <stdlib.h>

#include "base/arith.h"
#include "rx/dsp/complex_math.h"

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* liquid.h 1.5 marks the type by mistake. */

enum { N_TAPS = 2 * LMS_REACH + 1, TRAINING_SYMBOLS = 512, DECIDED_SYMBOLS = 2048 };

static const float training_rate = 0.2f, decision_rates[] = {0.1f, 0.03f, 0.01f};
static const float phase_gain = 0.04f, frequency_gain = 0.0004f;

struct lms_equaliser {
    eqlms_cccf filter;
};

lms_equaliser *lms_equaliser_create(void)
{
    lms_equaliser *self = malloc(sizeof *self);
    float complex taps[N_TAPS] = {[LMS_REACH] = 1};
    if (self)
        self->filter = eqlms_cccf_create(taps, N_TAPS);
    return self;
}

void lms_equaliser_destroy(lms_equaliser *self)
{
    if (self)
        eqlms_cccf_destroy(self->filter);
    free(self);
}

static void rewind_filter(lms_equaliser *self, const float complex *symbols)
{
    for (ptrdiff_t i = -LMS_REACH; i < LMS_REACH; i++)
        eqlms_cccf_push(self->filter, symbols[i]);
}

static float complex filter_symbol(lms_equaliser *self, const float complex *symbol)
{
    float complex out;
    eqlms_cccf_push(self->filter, symbol[LMS_REACH]);
    eqlms_cccf_execute(self->filter, &out);
    return out;
}

/* Takes off the carrier, and the gain and phase that the sync word shows. */
static void normalise(const symbol_frame *layout, float complex *symbols)
{
    float complex *all = symbols - LMS_REACH;
    const size_t count = layout->n_symbols + 2 * (size_t)LMS_REACH;
    turn_values(all, all, (long)count, 0, -layout->carrier.frequency);
    const known_run *sync = layout->known;
    double complex sum = 0;
    for (size_t i = 0; i < sync->n_symbols; i++)
        sum += symbols[i] * conjf(sync->values[i]);
    const float complex gain = sum != 0 ? (double)sync->n_symbols / sum : 0;
    for (size_t i = 0; i < count; i++)
        all[i] *= gain;
}

static void train(lms_equaliser *self, const known_run *sync, const float complex *symbols)
{
    eqlms_cccf_set_bw(self->filter, training_rate);
    for (size_t n_seen = 0; n_seen < TRAINING_SYMBOLS; n_seen += sync->n_symbols) {
        rewind_filter(self, symbols);
        for (size_t i = 0; i < sync->n_symbols; i++)
            eqlms_cccf_step(self->filter, sync->values[i], filter_symbol(self, symbols + i));
    }
}

/* Decision-directed LMS. A second-order phase-locked loop follows what is left of the carrier, so that the
 * weights need not. */
static void learn_from_decisions(lms_equaliser *self, const symbol_frame *layout,
                                 const float complex *symbols)
{
    const known_run *run = layout->known, *last_run = run + layout->n_known_runs - 1;
    const constellation *table = layout->constellation;
    float phase = 0, frequency = 0;
    rewind_filter(self, symbols);
    for (size_t i = 0; i < MIN(layout->n_symbols, DECIDED_SYMBOLS); i++) {
        run += run < last_run && i == run[1].first;
        const float complex carrier = cexpf(I * phase), out = filter_symbol(self, symbols + i);
        const float complex sent =
            i - run->first < run->n_symbols
                ? run->values[i - run->first]
                : table->points[constellation_nearest_label(table, out * conjf(carrier))];
        eqlms_cccf_step(self->filter, sent * carrier, out);
        const float error = cimagf(out * conjf(sent * carrier));
        frequency += frequency_gain * error;
        phase += frequency + phase_gain * error;
    }
}

void lms_equaliser_run(lms_equaliser *self, const symbol_frame *layout, float complex *symbols)
{
    normalise(layout, symbols);
    eqlms_cccf_reset(self->filter);
    train(self, layout->known, symbols);
    for (size_t pass = 0; pass < COUNT_OF(decision_rates); pass++) {
        eqlms_cccf_set_bw(self->filter, decision_rates[pass]);
        learn_from_decisions(self, layout, symbols);
    }
    rewind_filter(self, symbols);
    for (size_t i = 0; i < layout->n_symbols; i++) {
        const float complex out = filter_symbol(self, symbols + i);
        /* A filter that has run away, as on silence, must leave nothing that is not finite. */
        symbols[i] = isfinite(energy_of_sample(out)) ? out : 0;
    }
}
