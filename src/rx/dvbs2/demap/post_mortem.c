#include "rx/dvbs2/demap/post_mortem.h"

#include <stdio.h>

#include "rx/dsp/complex_math.h"
#include "rx/dvbs2/plheader.h"
#include "rx/dvbs2/scrambling/descramblers.h"

enum { HEADER_PARTS = 3, PART_SYMBOLS = DVBS2_HEADER_SYMBOLS / HEADER_PARTS };

static const float ENOUGH_MARGIN_DB = 0.5f; /* Every mode decodes there, on a clean carrier. */
static const double MEMORY = 0.95;
static const double FOREIGN_COHERENCE = 0.3; /* Of the header's. Random pilots have 1/36. */
static const double SAME_LEVEL_RATIO = 1.5;
static const double UNSTEADY_RATIO = 3, HARMLESS_SCATTER_RAD2 = 0.005;

/* Mean powers of runs of known symbols: of each run's mean, and in all. */
typedef struct {
    double coherent, total;
} run_power;

static double power_of_run(const dvbs2_frame *frame, size_t first, size_t n_symbols)
{
    double energy = 0;
    for (size_t i = 0; i < n_symbols; i++)
        energy += energy_of_sample(frame->symbols[first + i]);
    return energy / (double)n_symbols;
}

static double complex mean_of_run(const dvbs2_frame *frame, size_t first, const float complex *known,
                                  size_t n_symbols)
{
    float complex turned[DVBS2_HEADER_SYMBOLS];
    const double frequency = frame->carrier.frequency;
    turn_values(turned, frame->symbols + first, (long)n_symbols, -frequency * (double)first, -frequency);
    double complex sum = 0;
    for (size_t i = 0; i < n_symbols; i++)
        sum += turned[i] * conjf(known[i]);
    return sum / (double)n_symbols;
}

typedef struct {
    run_power power;
    double esn0;
    double phase_scatter; /* The variance of its parts' phases. */
} header_reading;

static header_reading read_header(const dvbs2_frame *frame)
{
    float complex known[DVBS2_HEADER_SYMBOLS];
    dvbs2_header_symbols(known, frame->mode.pls);
    header_reading header = {.power.total = power_of_run(frame, 0, DVBS2_HEADER_SYMBOLS)};
    double complex parts[HEADER_PARTS], whole = 0;
    for (size_t i = 0; i < HEADER_PARTS; i++) {
        whole += parts[i] = mean_of_run(frame, i * PART_SYMBOLS, known + i * PART_SYMBOLS, PART_SYMBOLS);
        header.power.coherent += energy_of(parts[i]) / HEADER_PARTS;
    }
    for (size_t i = 0; i < HEADER_PARTS; i++)
        header.phase_scatter += pow(carg(parts[i] * conj(whole)), 2) / (HEADER_PARTS - 1);
    const double noise = (header.power.total - header.power.coherent) * PART_SYMBOLS / (PART_SYMBOLS - 1);
    header.esn0 = (header.power.total - noise) / fmax(noise, 1e-6 * header.power.total);
    return header;
}

/* The pilots are as strong as the header, but do not add up. */
static bool has_foreign_pilots(const dvbs2_frame *frame, run_power header)
{
    static const float complex quarter_turns[] = {1, I, -1, -I};
    const size_t n_blocks = frame->mode.n_pilot_blocks;
    run_power pilots = {0};
    for (size_t block = 0; block < n_blocks; block++) {
        const size_t first = dvbs2_pilot_block_start(block);
        float complex known[DVBS2_PILOT_SYMBOLS];
        for (size_t i = 0; i < DVBS2_PILOT_SYMBOLS; i++)
            known[i] =
                DVBS2_PILOT *
                quarter_turns[frame->descrambler->scrambler.quarter_turns[first - DVBS2_HEADER_SYMBOLS + i]];
        pilots.coherent +=
            energy_of(mean_of_run(frame, first, known, DVBS2_PILOT_SYMBOLS)) / (double)n_blocks;
        pilots.total += power_of_run(frame, first, DVBS2_PILOT_SYMBOLS) / (double)n_blocks;
    }
    const double level = pilots.total / header.total;
    return level > 1 / SAME_LEVEL_RATIO && level < SAME_LEVEL_RATIO &&
           pilots.coherent < FOREIGN_COHERENCE * header.coherent;
}

static bool is_weak(const dvbs2_frame *frame)
{
    return !(frame->base.esn0_db >= frame->mode.ideal_esn0_db + ENOUGH_MARGIN_DB);
}

void post_mortem_correct_esn0(dvbs2_frame *frame)
{
    if (!frame->mode.has_pilots || !is_weak(frame))
        return;
    const header_reading header = read_header(frame);
    if (header.esn0 > 0 && has_foreign_pilots(frame, header.power))
        frame->base.esn0_db = (float)(10 * log10(header.esn0));
}

/* Its symbols are no longer as they came, so it goes by what demap found. */
static reception_fault examine_vlsnr(post_mortem *self, const dvbs2_frame *frame)
{
    if (is_weak(frame))
        return FAULT_WEAK_SIGNAL;
    self->gold = frame->gold;
    self->n_frames = MEMORY * self->n_frames + 1;
    self->n_with_pilots = MEMORY * self->n_with_pilots + 1;
    self->n_with_foreign_pilots =
        MEMORY * self->n_with_foreign_pilots + (!self->has_decoded && frame->has_foreign_pilots);
    return FAULT_UNDECODABLE;
}

reception_fault post_mortem_examine(post_mortem *self, const dvbs2_frame *frame)
{
    if (frame->mode.vlsnr)
        return examine_vlsnr(self, frame);
    const header_reading header = read_header(frame);
    /* Noise that has taken the place of a frame's body is no scrambling code. */
    const bool is_foreign = !self->has_decoded && has_foreign_pilots(frame, header.power);
    if (!(header.esn0 > 0) || !isfinite(frame->base.esn0_db) || (is_weak(frame) && !is_foreign))
        return FAULT_WEAK_SIGNAL;
    self->gold = frame->gold;
    self->n_frames = MEMORY * self->n_frames + 1;
    self->n_unlinked = MEMORY * self->n_unlinked + !frame->has_next_header;
    self->n_with_pilots = MEMORY * self->n_with_pilots + frame->mode.has_pilots;
    self->n_with_foreign_pilots = MEMORY * self->n_with_foreign_pilots + is_foreign;
    self->phase_scatter = MEMORY * self->phase_scatter + header.phase_scatter;
    self->noise_scatter = MEMORY * self->noise_scatter + 1 / (2 * PART_SYMBOLS * header.esn0);
    return FAULT_UNDECODABLE;
}

void post_mortem_note_decoded(post_mortem *self)
{
    self->has_decoded = true;
    self->n_frames = self->n_unlinked = self->n_with_pilots = self->n_with_foreign_pilots = 0;
    self->phase_scatter = self->noise_scatter = 0;
}

void post_mortem_explain(const post_mortem *self, char *text, size_t capacity)
{
    /* No header follows a recording's last frame, so one is no sign. */
    if (self->n_unlinked > fmax(1, self->n_frames / 2))
        snprintf(text, capacity,
                 "no header is where the one before says, so samples are being lost; check the source");
    else if (self->n_with_foreign_pilots > self->n_with_pilots / 2)
        snprintf(text, capacity, "its pilots show that the scrambling code is not %u; %s", self->gold.code,
                 self->gold.source == GOLD_GIVEN ? "try `gold = auto`"
                                                 : "no other has been found to fit them");
    else if (self->phase_scatter > UNSTEADY_RATIO * self->noise_scatter &&
             self->phase_scatter > HARMLESS_SCATTER_RAD2 * self->n_frames)
        snprintf(text, capacity, "the carrier has too much phase noise; check the oscillators");
    else if (!self->has_decoded && self->gold.source != GOLD_FOUND &&
             self->n_with_pilots < self->n_frames / 2)
        snprintf(text, capacity, "the scrambling code is probably not %u%s, or else look for phase noise",
                 self->gold.code,
                 self->gold.source == GOLD_GIVEN ? "; try `gold = auto` if the carrier has dummy frames"
                                                 : ", and no pilots or dummy frames show which it is; try "
                                                   "`gold` or `root` with its listed code");
    else
        snprintf(text, capacity, "look for interference, distortion or phase noise");
}
