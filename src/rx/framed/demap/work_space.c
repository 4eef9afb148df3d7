#include "rx/framed/demap/work_space.h"

#include <math.h>
#include <stdlib.h>

#define GAP_TO_CAPACITY 1.4f        /* About what a good code needs, over Shannon's limit. */
#define NEGLIGIBLE_QUADRATURE 1e-3f /* Of I. */

static bool lacks_quadrature(const float complex *values, size_t count)
{
    float in_phase = 0, quadrature = 0;
    for (size_t i = 0; i < count; i++) {
        in_phase += fabsf(crealf(values[i]));
        quadrature += fabsf(cimagf(values[i]));
    }
    return quadrature < NEGLIGIBLE_QUADRATURE * in_phase;
}

static bool is_real(const constellation *table)
{
    return lacks_quadrature(table->points, constellation_size(table));
}

bool framed_is_real(const framed_demapper *self, const framed_frame *frame)
{
    return is_real(self->layout.constellation) &&
           lacks_quadrature(frame->samples,
                            2 * framed_margin_samples(self->word->format) + sync_word_samples(self->word));
}

float framed_least_esn0(const framed_format *format)
{
    const constellation *table = &format->constellation;
    const float n_bits = (float)(table->n_bits * qcrx_code_message_bits(format->code)) /
                         (float)qcrx_code_sent_bits(format->code);
    return is_real(table) ? (exp2f(2 * n_bits) - 1) / 2 : exp2f(n_bits) - 1;
}

static void describe_layout(framed_demapper *self, demapper_choice choice)
{
    const framed_format *format = self->word->format;
    known_run *run = self->known;
    *run++ = (known_run){0, format->n_sync_symbols, format->sync};
    for (size_t pilot = 0; pilot < format->n_pilots; pilot++)
        *run++ = (known_run){framed_pilot_place(format, pilot), 1, framed_pilot(format, pilot)};
    *run = (known_run){format->n_symbols, format->n_sync_symbols, format->sync};
    self->late_known[0] = self->late_known[1] = framed_sync_run(format, true);
    self->late_known[1].first = format->n_symbols;
    self->layout = (symbol_frame){
        .symbols = self->padded_symbols + LMS_REACH,
        .n_symbols = format->n_symbols + format->n_sync_symbols,
        .known = self->known,
        .n_known_runs = format->n_pilots + 2,
        .constellation = &format->constellation,
        .order = llr_order_as_sent(format->constellation.n_bits),
        .needed_esn0 = GAP_TO_CAPACITY * framed_least_esn0(format),
        .liquid_soft_bits = choice == DEMAPPER_LIQUID,
    };
}

framed_demapper *framed_demapper_create(const sync_word *word, const fft_bank *ffts, demapper_choice choice)
{
    const framed_format *format = word->format;
    const size_t max_symbols = format->n_symbols + format->n_sync_symbols;
    framed_demapper *self = calloc(1, sizeof *self);
    if (!self)
        return NULL;
    self->word = word;
    self->known = malloc((format->n_pilots + 2) * sizeof *self->known);
    self->demodulator = demodulator_create(max_symbols);
    self->corrector = corrector_create(ffts, max_symbols);
    self->padded_symbols = malloc((max_symbols + 2 * (size_t)LMS_REACH) * sizeof(float complex));
    self->llr = malloc(max_symbols * format->constellation.n_bits);
    self->restorer = restorer_create(&format->constellation);
    self->polarity = polarity_source_of(format);
    if (format->offset_quadrature) {
        self->offset = offset_carrier_create(max_symbols);
        self->steady_samples = malloc(framed_kept_samples(format) * sizeof(float complex));
        self->quadrature = malloc(max_symbols * sizeof(float complex));
    } else {
        self->lms = lms_equaliser_create();
    }
    if (!self->known || !self->demodulator || !self->corrector || !self->padded_symbols || !self->llr ||
        !self->restorer || !(self->lms || (self->offset && self->steady_samples && self->quadrature))) {
        framed_demapper_destroy(self);
        return NULL;
    }
    describe_layout(self, choice);
    return self;
}

void framed_demapper_destroy(framed_demapper *self)
{
    if (!self)
        return;
    demodulator_destroy(self->demodulator);
    corrector_destroy(self->corrector);
    lms_equaliser_destroy(self->lms);
    offset_carrier_destroy(self->offset);
    restorer_destroy(self->restorer);
    free(self->known);
    free(self->padded_symbols);
    free(self->steady_samples);
    free(self->quadrature);
    free(self->llr);
    free(self);
}
