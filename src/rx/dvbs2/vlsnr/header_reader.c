#include "rx/dvbs2/vlsnr/header_reader.h"

#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/lane_math.h"

enum {
    GROUP_SYMBOLS = 8, /* Added up before the frequency is searched. */
    GROUPS_IN_RUN = VLSNR_RUN_SYMBOLS / GROUP_SYMBOLS,
    N_GROUPS = VLSNR_N_RUNS * GROUPS_IN_RUN,
};

/* Midway between two steps, each loses about 0.2 dB. */
static const double RUN_FREQUENCY_STEP = 0.004, HEADER_FREQUENCY_STEP = 2.5e-4, INSTANT_STEP = 0.25;
static const float MOST_SHARE = 0.9999f;
/* Beyond it, the errors come from the parabolas and from the channel, and not from noise. */
static const double BEST_ESN0 = 3;

/* Symbols with header 0 and a carrier taken off. */
typedef struct {
    float re[N_GROUPS], im[N_GROUPS];
    float energy;
} symbol_groups;

void vlsnr_reader_init(vlsnr_reader *reader)
{
    float complex header[VLSNR_HEADER_SYMBOLS];
    vlsnr_header_symbols(header, &vlsnr_rows[0]);
    memcpy(reader->runs, header + VLSNR_FIRST_RUN, sizeof reader->runs);
    for (size_t run = 0; run < VLSNR_N_RUNS; run++)
        for (size_t i = 0; i < VLSNR_N_HEADERS; i++)
            reader->signs[run][i] = vlsnr_inverts_run(&vlsnr_rows[i], run) ? -1 : 1;
}

/* The conjugate of pi/2-BPSK is the same signal half a symbol rate away. */
VECTORISED static void load_groups(symbol_groups *groups, const vlsnr_reader *reader,
                                   const symbol_sampler *sampler, const vlsnr_sighting *guess)
{
    float complex symbols[VLSNR_RUNS_SYMBOLS];
    sampler->read(sampler->source, guess->instant + VLSNR_FIRST_RUN, VLSNR_RUNS_SYMBOLS, symbols);
    const float frequency = (float)(guess->frequency + (guess->inverted ? 0.5 : 0));
    float re[VLSNR_RUNS_SYMBOLS], im[VLSNR_RUNS_SYMBOLS], energy = 0;
#pragma omp simd reduction(+ : energy)
    for (int i = 0; i < VLSNR_RUNS_SYMBOLS; i++) {
        const lane_complex sent = lane_times(lane_get(reader->runs, i), lane_phasor(frequency * (float)i));
        split_set((split_complex){re, im}, i, lane_times(lane_get(symbols, i), lane_conjugate(sent)));
        energy += lane_power(lane_get(symbols, i));
    }
    *groups = (symbol_groups){.energy = energy};
    for (int i = 0; i < GROUP_SYMBOLS; i++)
        for (int group = 0; group < N_GROUPS; group++) {
            groups->re[group] += re[group * GROUP_SYMBOLS + i];
            groups->im[group] += im[group * GROUP_SYMBOLS + i];
        }
}

VECTORISED static void sum_runs(lane_complex sums[VLSNR_N_RUNS], const symbol_groups *groups, float offset)
{
    lane_complex turned[N_GROUPS];
#pragma omp simd
    for (int i = 0; i < N_GROUPS; i++)
        turned[i] = lane_times((lane_complex){groups->re[i], groups->im[i]},
                               lane_phasor(-offset * (float)(i * GROUP_SYMBOLS)));
    for (int run = 0; run < VLSNR_N_RUNS; run++) {
        sums[run] = turned[run * GROUPS_IN_RUN];
        for (int i = 1; i < GROUPS_IN_RUN; i++)
            sums[run] = lane_plus(sums[run], turned[run * GROUPS_IN_RUN + i]);
    }
}

float vlsnr_glance(const vlsnr_reader *reader, const symbol_sampler *sampler, vlsnr_sighting *guess,
                   double range)
{
    symbol_groups groups;
    load_groups(&groups, reader, sampler, guess);
    const double middle = guess->frequency;
    const int n_steps = (int)ceil(range / RUN_FREQUENCY_STEP);
    float best = 0;
    for (int step = -n_steps; step <= n_steps; step++) {
        lane_complex sums[VLSNR_N_RUNS];
        sum_runs(sums, &groups, (float)(step * RUN_FREQUENCY_STEP));
        float power = 0;
        for (size_t run = 0; run < VLSNR_N_RUNS; run++)
            power += lane_power(sums[run]);
        if (power > best) {
            best = power;
            guess->frequency = middle + step * RUN_FREQUENCY_STEP;
        }
    }
    return best > 0 ? best * VLSNR_N_RUNS / groups.energy : 0;
}

/* The share of the symbols' energy that each header explains. */
VECTORISED static void correlate_headers(float shares[VLSNR_N_HEADERS], const vlsnr_reader *reader,
                                         const symbol_groups *groups, double offset)
{
    lane_complex sums[VLSNR_N_RUNS];
    sum_runs(sums, groups, (float)offset);
    float re[VLSNR_N_HEADERS] = {0}, im[VLSNR_N_HEADERS] = {0};
    for (int run = 0; run < VLSNR_N_RUNS; run++)
#pragma omp simd
        for (int i = 0; i < VLSNR_N_HEADERS; i++) {
            re[i] += reader->signs[run][i] * sums[run].re;
            im[i] += reader->signs[run][i] * sums[run].im;
        }
    const float scale = groups->energy > 1e-20f ? 1 / (VLSNR_RUNS_SYMBOLS * groups->energy) : 0;
    for (int i = 0; i < VLSNR_N_HEADERS; i++)
        shares[i] = (re[i] * re[i] + im[i] * im[i]) * scale;
}

static float score_of(float share)
{
    return -VLSNR_RUNS_SYMBOLS * log1pf(-fminf(share, MOST_SHARE));
}

static vlsnr_sighting read_at_instant(const vlsnr_reader *reader, const symbol_sampler *sampler,
                                      vlsnr_sighting guess, double range)
{
    symbol_groups groups;
    load_groups(&groups, reader, sampler, &guess);
    const int n_steps = (int)ceil(range / HEADER_FREQUENCY_STEP);
    float shares[VLSNR_N_HEADERS], best = 0;
    double offset = 0;
    size_t header = 0;
    for (int step = -n_steps; step <= n_steps; step++) {
        correlate_headers(shares, reader, &groups, step * HEADER_FREQUENCY_STEP);
        for (size_t i = 0; i < VLSNR_N_HEADERS; i++)
            if (shares[i] > best) {
                best = shares[i];
                offset = step * HEADER_FREQUENCY_STEP;
                header = i;
            }
    }
    float below[VLSNR_N_HEADERS], above[VLSNR_N_HEADERS];
    correlate_headers(below, reader, &groups, offset - HEADER_FREQUENCY_STEP);
    correlate_headers(above, reader, &groups, offset + HEADER_FREQUENCY_STEP);
    offset += HEADER_FREQUENCY_STEP * parabola_peak(sqrtf(below[header]), sqrtf(best), sqrtf(above[header]));
    correlate_headers(shares, reader, &groups, offset);
    guess.frequency += offset;
    guess.row = &vlsnr_rows[header];
    guess.score = score_of(shares[header]);
    return guess;
}

/* The size of a header's correlation, at its own frequency and some way from its instant. */
static float size_beside(const vlsnr_reader *reader, const symbol_sampler *sampler, vlsnr_sighting header,
                         double distance)
{
    header.instant += distance;
    symbol_groups groups;
    load_groups(&groups, reader, sampler, &header);
    float shares[VLSNR_N_HEADERS];
    correlate_headers(shares, reader, &groups, 0);
    return sqrtf(shares[header.row - vlsnr_rows]);
}

vlsnr_sighting vlsnr_read(const vlsnr_reader *reader, const symbol_sampler *sampler, vlsnr_sighting guess,
                          double instant_range, double frequency_range)
{
    if (sampler->holds_symbols)
        return read_at_instant(reader, sampler, guess, frequency_range);
    const int n_steps = (int)(instant_range / INSTANT_STEP);
    vlsnr_sighting best = {.score = -1};
    for (int step = -n_steps; step <= n_steps; step++) {
        vlsnr_sighting moved = guess;
        moved.instant += step * INSTANT_STEP;
        moved = read_at_instant(reader, sampler, moved, frequency_range);
        best = step == -n_steps || moved.score > best.score ? moved : best;
    }
    best.instant += INSTANT_STEP * parabola_peak(size_beside(reader, sampler, best, -INSTANT_STEP),
                                                 size_beside(reader, sampler, best, 0),
                                                 size_beside(reader, sampler, best, INSTANT_STEP));
    return read_at_instant(reader, sampler, best, 0);
}

/* Their squares are a tone, half a symbol rate from twice the carrier. */
bool vlsnr_is_plain_bpsk(const symbol_sampler *sampler, double instant, double frequency)
{
    enum { N_PIECES = 8, PIECE_SYMBOLS = 64 };
    const double least_power = 3 * N_PIECES; /* Anything else: once in 20,000. BPSK: from about -3 dB. */
    double power = 0;
    for (size_t piece = 0; piece < N_PIECES; piece++) {
        float complex symbols[PIECE_SYMBOLS];
        sampler->read(sampler->source, instant + (double)(piece * PIECE_SYMBOLS), PIECE_SYMBOLS, symbols);
        turn_values(symbols, symbols, PIECE_SYMBOLS, 0, -frequency - 0.25);
        double complex sum = 0;
        double energy = 0;
        for (size_t i = 0; i < PIECE_SYMBOLS; i++) {
            sum += symbols[i] * symbols[i];
            energy += energy_of(symbols[i] * symbols[i]);
        }
        power += energy > 0 ? energy_of(sum) / energy : 0;
    }
    return power > least_power;
}

double vlsnr_esn0(const vlsnr_sighting *header)
{
    return expm1((double)header->score / VLSNR_RUNS_SYMBOLS);
}

static double total_esn0(const vlsnr_sighting *header)
{
    return VLSNR_RUNS_SYMBOLS * fmin(vlsnr_esn0(header), BEST_ESN0);
}

frequency_measurement vlsnr_frequency(const vlsnr_sighting *header)
{
    const double radians = 2 * M_PI * VLSNR_RUNS_SYMBOLS;
    return (frequency_measurement){header->frequency, 6 / (total_esn0(header) * radians * radians)};
}

double vlsnr_instant_variance(const vlsnr_sighting *header)
{
    return 6 / (total_esn0(header) * 4 * M_PI * M_PI);
}
