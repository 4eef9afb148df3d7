#include "rx/dsp/demod/work_space.h"

#include <stdlib.h>

#include "rx/dsp/demod/noisy/noisy_carrier.h"

size_t demodulator_arena_bytes(size_t max_symbols)
{
    demodulator unused;
    arena counted = {0};
    demodulator_lay_out(&unused, &counted, max_symbols);
    return counted.n_bytes;
}

demodulator *demodulator_create(size_t max_symbols)
{
    demodulator *self = calloc(1, sizeof *self);
    arena memory = {.n_bytes = demodulator_arena_bytes(max_symbols)};
    if (!self || !arena_allocate(&memory)) {
        free(self);
        return NULL;
    }
    self->own_memory = memory.memory;
    demodulator_lay_out(self, &memory, max_symbols);
    phase_tracker_tabulate(&self->tracker);
    self->noisy = noisy_carrier_create(&self->cells, max_symbols);
    if (self->noisy)
        return self;
    demodulator_destroy(self);
    return NULL;
}

void demodulator_destroy(demodulator *self)
{
    if (!self)
        return;
    noisy_carrier_destroy(self->noisy);
    free(self->own_memory);
    free(self);
}

float demodulator_decided_esn0_db(const demodulator *self)
{
    float sum = 0, count = 0;
    for (size_t cell = 0; cell < self->cells.n_cells; cell += CHUNK_CELLS / 2) {
        sum += self->cells.cell_precision[cell];
        count += self->cells.cell_precision[cell] > 0 ? 1.0f : 0.0f;
    }
    return 10 * log10f(sum / count);
}
