#include "rx/dvbs2/vlsnr/frame_clock.h"

#include "rx/dsp/complex_math.h"

enum { MIDDLE_SYMBOL = VLSNR_HEADER_SYMBOLS / 2, MAX_REACH = 127 };

static const double ERROR_SIGMAS = 4;
static const double LARGEST_ERROR = 500e-6;   /* More would blur a header. */
static const double WANDER = 1e-17;           /* Variance gained each symbol: 0.6 ppm in a frame. */
static const double LEAST_ERROR = 0.25;       /* Periods. */
static const double HARMLESS_DEVIATION = 0.1; /* Periods, at a frame's end. It costs 0.05 dB. */
static const double TRIAL_PERIODS = 0.25;     /* The same. */
static const double PILOT_VARIANCE = 5;       /* There too, over that of a header's instant. */
static const double CLEAR_DEVIATIONS = 6;

frame_clock frame_clock_start(double step, bool is_exact)
{
    return (frame_clock){step, is_exact ? 0 : pow(LARGEST_ERROR / ERROR_SIGMAS, 2)};
}

static double variance_after(const frame_clock *clock, double n_symbols)
{
    return clock->variance > 0 ? clock->variance + WANDER * n_symbols : 0;
}

double frame_clock_error(const frame_clock *clock, const vlsnr_sighting *header, double n_symbols)
{
    return LEAST_ERROR + ERROR_SIGMAS * sqrt(variance_after(clock, n_symbols) * n_symbols * n_symbols +
                                             2 * vlsnr_instant_variance(header));
}

/* Over so many symbols, the instants came `miss` periods late. */
static void update(frame_clock *clock, double miss, double miss_variance, double n_symbols)
{
    const double variance = variance_after(clock, n_symbols);
    const double weight = variance / (variance + miss_variance / (n_symbols * n_symbols));
    clock->step += weight * miss / n_symbols;
    clock->variance = (1 - weight) * variance;
}

void frame_clock_link(frame_clock *clock, const vlsnr_sighting *header, const vlsnr_sighting *later,
                      double n_symbols)
{
    update(clock, later->instant - header->instant - n_symbols * clock->step,
           vlsnr_instant_variance(header) + vlsnr_instant_variance(later), n_symbols);
}

/* A header's instant was measured in its middle. */
double frame_clock_instant(const frame_clock *clock, const vlsnr_sighting *header, double symbol)
{
    return header->instant + MIDDLE_SYMBOL + (symbol - MIDDLE_SYMBOL) * clock->step;
}

/* The power of a block's correlation, over what noise would give. */
static float pilot_power(const symbol_sampler *sampler, double instant, const float complex *sent,
                         size_t count)
{
    float complex symbols[DVBS2_PILOT_SYMBOLS];
    sampler->read(sampler->source, instant, count, symbols);
    const float energy = crealf(inner_product(symbols, symbols, count));
    return energy > 0 ? energy_of_sample(inner_product(symbols, sent, count)) / energy : 0;
}

/* Tries straight lines through the header's instant, and adds up the blocks' powers along each. */
void frame_clock_follow_pilots(frame_clock *clock, const symbol_sampler *sampler,
                               const vlsnr_sighting *header, double drift, const uint8_t *quarter_turns)
{
    vlsnr_pilots blocks[VLSNR_MAX_PILOT_BLOCKS];
    const size_t n_blocks = vlsnr_list_pilots(blocks, header->row);
    const double length = (double)blocks[n_blocks - 1].first - MIDDLE_SYMBOL;
    if (sqrt(clock->variance) * length < HARMLESS_DEVIATION)
        return;
    const int reach = (int)fmin(frame_clock_error(clock, header, length) / TRIAL_PERIODS + 1, MAX_REACH);
    float powers[2 * MAX_REACH + 1] = {0};
    for (const vlsnr_pilots *block = blocks; block < blocks + n_blocks; block++) {
        const double distance = (double)block->first - MIDDLE_SYMBOL;
        float complex sent[DVBS2_PILOT_SYMBOLS];
        for (size_t i = 0; i < block->n_symbols; i++)
            sent[i] = vlsnr_scrambling(quarter_turns[block->first + i] * (header->inverted ? 3 : 1));
        turn_values(sent, sent, (long)block->n_symbols, 0, header->frequency + drift * distance);
        const double instant = frame_clock_instant(clock, header, (double)block->first);
        for (int i = 0; i <= 2 * reach; i++)
            powers[i] += pilot_power(sampler, instant + (i - reach) * TRIAL_PERIODS * distance / length, sent,
                                     block->n_symbols);
    }
    int best = 1;
    for (int i = 2; i < 2 * reach; i++)
        best = powers[i] > powers[best] ? i : best;
    const double trials = best - reach + parabola_peak(powers[best - 1], powers[best], powers[best + 1]);
    if (powers[best] > (double)n_blocks + CLEAR_DEVIATIONS * sqrt((double)n_blocks))
        update(clock, trials * TRIAL_PERIODS, PILOT_VARIANCE * vlsnr_instant_variance(header), length);
}
