#include "rx/dvbs2/sync/header_detector.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/lane_math.h"

enum {
    CENTRE_LANE = HEADER_LANES / 2,
    SLICE_PLACES = 256,
    MEASURE_PASSES = 2,
};

static const double LANE_SPACING = 0.0035; /* At worst this loses 0.35 dB. */
/* The start of frame's correlation over its energy. Noise passes 1.5% of the time, and a header at -2.15 dB
 * 98%. */
static const float SOF_GATE = 4;
static const float LEAST_ESTIMATE_RATIO = 0.7f; /* Of estimate_power to a header's true power. */
/* However little noise there is: what phase noise of 0.3 degrees a symbol does to a header's frequency. */
static const double LEAST_FREQUENCY_ERROR = 1e-4;

typedef float lanes __attribute__((vector_size(HEADER_LANES * sizeof(float)), aligned(4), may_alias));
typedef int lane_mask __attribute__((vector_size(HEADER_LANES * sizeof(int)), aligned(4)));

/* A complex value for each lane. */
typedef struct {
    lanes real, imaginary;
} complex_lanes;

static void fill_lane(header_bank *bank, int lane, const float complex *blank, unsigned first_pls,
                      double offset)
{
    bank->first_pls[lane] = (uint8_t)first_pls;
    bank->offset[lane] = offset;
    float complex header[DVBS2_HEADER_SYMBOLS];
    dvbs2_header_symbols(header, first_pls);
    for (int i = 0; i < DVBS2_HEADER_SYMBOLS; i++) {
        const double complex turn = conjf(header[i] * blank[i]) * phasor_of_cycles(-offset * i);
        bank->turn_real[i][lane] = (float)creal(turn);
        bank->turn_imaginary[i][lane] = (float)cimag(turn);
    }
    for (unsigned i = 0; i < DVBS2_FIRST_S2X_PLS; i++) {
        dvbs2_mode mode;
        bank->is_allowed[i][lane] = dvbs2_mode_of_pls(&mode, first_pls + i);
    }
}

void header_detector_init(header_detector *detector)
{
    dvbs2_header_symbols(detector->blank, 0);
    for (int i = 0; i < DVBS2_HEADER_SYMBOLS; i++)
        detector->blank[i] = conjf(detector->blank[i]);
    for (int lane = 0; lane < HEADER_LANES; lane++) {
        const double offset = (lane - CENTRE_LANE) * LANE_SPACING;
        fill_lane(&detector->reading, lane, detector->blank, lane % 2 * DVBS2_FIRST_S2X_PLS, 0);
        fill_lane(&detector->searching[0], lane, detector->blank, 0, offset);
        fill_lane(&detector->searching[1], lane, detector->blank, DVBS2_FIRST_S2X_PLS, offset);
    }
}

static inline void butterfly(complex_lanes *a, complex_lanes *b)
{
    const complex_lanes sum = {a->real + b->real, a->imaginary + b->imaginary};
    *b = (complex_lanes){a->real - b->real, a->imaginary - b->imaginary};
    *a = sum;
}

/* With PLS 0's header taken off, a header's 64 code symbols are a row of a Hadamard matrix, or its negative.
 * The row's lowest bit is the pilots flag, and the PLS's five highest bits follow, the highest first. */
static inline int pls_of_row(int row)
{
    return (row & 1) | (row & 2) << 5 | (row & 4) << 3 | (row & 8) << 1 | (row & 16) >> 1 | (row & 32) >> 3;
}

/* Turns the symbols back as each lane has it, and sums the start of frame. */
LANE_INLINE void turn_in_lanes(const header_bank *bank, const float complex *stripped, complex_lanes *start,
                               complex_lanes rows[DVBS2_PLS_SYMBOLS])
{
    *start = (complex_lanes){0};
    for (int i = 0; i < DVBS2_HEADER_SYMBOLS; i++) {
        const lanes real = *(const lanes *)bank->turn_real[i];
        const lanes imaginary = *(const lanes *)bank->turn_imaginary[i];
        const complex_lanes turned = {crealf(stripped[i]) * real - cimagf(stripped[i]) * imaginary,
                                      crealf(stripped[i]) * imaginary + cimagf(stripped[i]) * real};
        if (i < DVBS2_SOF_SYMBOLS)
            *start = (complex_lanes){start->real + turned.real, start->imaginary + turned.imaginary};
        else
            rows[i - DVBS2_SOF_SYMBOLS] = turned;
    }
}

/* The fast Walsh-Hadamard transform, two stages at a time. */
LANE_INLINE void transform(complex_lanes rows[DVBS2_PLS_SYMBOLS])
{
    for (ptrdiff_t span = 1; span < DVBS2_PLS_SYMBOLS; span *= 4)
        for (ptrdiff_t first = 0; first < DVBS2_PLS_SYMBOLS; first += 4 * span)
            for (complex_lanes *row = rows + first; row < rows + first + span; row++) {
                complex_lanes a = row[0], b = row[span], c = row[2 * span], d = row[3 * span];
                butterfly(&a, &b);
                butterfly(&c, &d);
                butterfly(&a, &c);
                butterfly(&b, &d);
                row[0] = a;
                row[span] = b;
                row[2 * span] = c;
                row[3 * span] = d;
            }
}

/* Nearly the greatest squared correlation with any header of either standard, at any frequency of DVB-S2's
 * bank, for a third of the work. The code symbols count only with the start of frame's phase. */
VECTORISED static float estimate_power(const header_bank *bank, const float complex *stripped)
{
    complex_lanes start, rows[DVBS2_PLS_SYMBOLS];
    turn_in_lanes(bank, stripped, &start, rows);
    for (int i = 0; i < DVBS2_PLS_SYMBOLS; i++)
        rows[i] = (complex_lanes){rows[i].real * start.real + rows[i].imaginary * start.imaginary,
                                  (rows[i].imaginary * start.real - rows[i].real * start.imaginary) *
                                      header_s2x_sign(i)};
    transform(rows);
    float code[HEADER_LANES] = {0}, power = 0;
    for (int i = 0; i < DVBS2_PLS_SYMBOLS; i++) {
        const float *real = (const float *)&rows[i].real, *imaginary = (const float *)&rows[i].imaginary;
#pragma omp simd
        for (int lane = 0; lane < HEADER_LANES; lane++)
            code[lane] = lane_max(lane_max(fabsf(real[lane]), fabsf(imaginary[lane])), code[lane]);
    }
    const lanes start_power = start.real * start.real + start.imaginary * start.imaginary;
    for (int lane = 0; lane < HEADER_LANES; lane++)
        power = lane_max(header_power_in_phase(start_power[lane], code[lane]), power);
    return power;
}

/* For each lane, the greatest squared correlation and the low 7 bits of its PLS.
 *
 *     turn the symbols back by the lane's frequency and its standard's first header, and sum the start of
 * frame take the Walsh-Hadamard transform of the 64 code symbols for each row and each sign: power = |start
 * of frame +- row|^2; keep the greatest */
VECTORISED static void correlate(const header_bank *bank, const float complex *stripped, lanes *powers,
                                 lane_mask *codes)
{
    complex_lanes start, rows[DVBS2_PLS_SYMBOLS];
    turn_in_lanes(bank, stripped, &start, rows);
    transform(rows);

    lanes best = {0};
    lane_mask best_code = {0};
    for (int row = 0; row < DVBS2_PLS_SYMBOLS; row++) {
        complex_lanes signs[2] = {start, rows[row]};
        butterfly(&signs[0], &signs[1]);
        for (int is_short = 0; is_short < 2; is_short++) {
            const int pls = pls_of_row(row) | is_short << 1;
            const complex_lanes sum = signs[is_short];
            const lanes power =
                (sum.real * sum.real + sum.imaginary * sum.imaginary) * *(const lanes *)bank->is_allowed[pls];
            const lane_mask wins = power > best;
            best = (lanes)((wins & (lane_mask)power) | (~wins & (lane_mask)best));
            best_code = (wins & pls) | (~wins & best_code);
        }
    }
    *powers = best;
    *codes = best_code;
}

static float energy_over(const float complex *symbols, int n_symbols)
{
    float energy = 0;
#pragma omp simd reduction(+ : energy)
    for (int i = 0; i < n_symbols; i++)
        energy += energy_of_sample(symbols[i]);
    return energy;
}

/* Turns symbol i by i * step_cycles. */
VECTORISED static void turn_header(float complex *restrict out, const float complex *in, float step_cycles)
{
#pragma omp simd
    for (int i = 0; i < DVBS2_HEADER_SYMBOLS; i++)
        lane_set(out, i, lane_times(lane_get(in, i), lane_phasor(step_cycles * (float)i)));
}

void header_hypothesis_init(header_hypothesis *guess, const header_detector *detector, double frequency,
                            bool inverted)
{
    guess->frequency = frequency;
    guess->inverted = inverted;
    turn_header(guess->factors, detector->blank, (float)(inverted ? frequency : -frequency));
}

static void strip(float complex *stripped, const header_hypothesis *guess, const float complex *symbols)
{
    for (int i = 0; i < DVBS2_HEADER_SYMBOLS; i++)
        stripped[i] = (guess->inverted ? conjf(symbols[i]) : symbols[i]) * guess->factors[i];
}

static bool may_score(const header_detector *detector, const header_hypothesis *guess,
                      const float complex *symbols, float least_score)
{
    float complex stripped[DVBS2_HEADER_SYMBOLS];
    strip(stripped, guess, symbols);
    const float power = estimate_power(&detector->searching[0], stripped) / LEAST_ESTIMATE_RATIO;
    return header_score(power, energy_over(symbols, DVBS2_HEADER_SYMBOLS)) >= least_score;
}

static header_match test_hypothesis(const header_bank *banks, size_t n_banks, const header_hypothesis *guess,
                                    const float complex *symbols)
{
    float complex stripped[DVBS2_HEADER_SYMBOLS];
    strip(stripped, guess, symbols);
    header_match best = {.inverted = guess->inverted, .frequency = guess->frequency};
    float best_power = 0;
    for (const header_bank *bank = banks; bank < banks + n_banks; bank++) {
        lanes powers;
        lane_mask codes;
        correlate(bank, stripped, &powers, &codes);
        for (int lane = 0; lane < HEADER_LANES; lane++)
            if (powers[lane] > best_power) {
                best_power = powers[lane];
                best.pls = (uint8_t)(bank->first_pls[lane] + codes[lane]);
                best.frequency = guess->frequency + (guess->inverted ? -1 : 1) * bank->offset[lane];
            }
    }
    best.score = header_score(best_power, energy_over(symbols, DVBS2_HEADER_SYMBOLS));
    return best;
}

header_match header_read(const header_detector *detector, const float complex *symbols, double frequency,
                         bool inverted)
{
    header_hypothesis guess;
    header_hypothesis_init(&guess, detector, frequency, inverted);
    return test_hypothesis(&detector->reading, 1, &guess, symbols);
}

typedef struct {
    float real[SLICE_PLACES + DVBS2_SOF_SYMBOLS], imaginary[SLICE_PLACES + DVBS2_SOF_SYMBOLS];
} slice;

/* Marks the places where a start of frame may be. Inversion flips every other symbol of pi/2-BPSK, so the
 * sums over the even and the odd symbols serve for both. */
VECTORISED static void gate_slice(const slice *symbols, const float complex *factors, int n_places,
                                  int passes[restrict 2][SLICE_PLACES])
{
    for (int place = 0; place < n_places; place++) {
        float real[2] = {0}, imaginary[2] = {0}, energy = 0;
#pragma GCC unroll 26
        for (int i = 0; i < DVBS2_SOF_SYMBOLS; i++) {
            const float x = symbols->real[place + i], y = symbols->imaginary[place + i];
            real[i % 2] += x * crealf(factors[i]) - y * cimagf(factors[i]);
            imaginary[i % 2] += x * cimagf(factors[i]) + y * crealf(factors[i]);
            energy += x * x + y * y;
        }
        const float common =
            real[0] * real[0] + real[1] * real[1] + imaginary[0] * imaginary[0] + imaginary[1] * imaginary[1];
        const float cross = 2 * (real[0] * real[1] + imaginary[0] * imaginary[1]);
        passes[false][place] = common + cross > SOF_GATE * energy;
        passes[true][place] = common - cross > SOF_GATE * energy;
    }
}

/* Updates *first and *match if it finds a header before *first, or a better one there. */
static void search_slice(const header_detector *detector, const header_hypothesis guesses[2],
                         const float complex *symbols, const slice *split, int n_places, float least_score,
                         int *first, header_match *match)
{
    int passes[2][SLICE_PLACES];
    gate_slice(split, guesses[false].factors, n_places, passes);
    for (int place = 0; place < n_places && place <= *first; place++) {
        for (int inverted = 0; inverted < 2; inverted++) {
            if (!passes[inverted][place] ||
                !may_score(detector, &guesses[inverted], symbols + place, least_score))
                continue;
            header_match found = test_hypothesis(detector->searching, COUNT_OF(detector->searching),
                                                 &guesses[inverted], symbols + place);
            if (found.score < least_score)
                continue;
            /* The code symbols alone fit either way round. */
            const header_match mirrored = test_hypothesis(detector->searching, COUNT_OF(detector->searching),
                                                          &guesses[!inverted], symbols + place);
            found = mirrored.score > found.score ? mirrored : found;
            *match = place < *first || found.score > match->score ? found : *match;
            *first = place;
        }
    }
}

/*     for each slice of places, and each group of frequencies in the range:
 *         correlate every place with the start of frame alone, which is cheap
 *         where that passes, estimate the best correlation
 *         where that may be enough, correlate with all the headers, inverted and not
 *     stop at the first place that scores enough */
size_t header_search(const header_detector *detector, const float complex *symbols, size_t n_places,
                     double frequency, double range, float least_score, header_match *match)
{
    const double step = (HEADER_LANES - 1) * LANE_SPACING;
    const int n_steps = (int)ceil(range / step - 0.5);
    for (size_t done = 0; done < n_places; done += SLICE_PLACES) {
        const int n_here = (int)MIN(n_places - done, SLICE_PLACES);
        slice split;
        for (int i = 0; i < n_here + DVBS2_SOF_SYMBOLS; i++) {
            split.real[i] = crealf(symbols[done + i]);
            split.imaginary[i] = cimagf(symbols[done + i]);
        }
        int first = n_here;
        for (int i = -n_steps; i <= n_steps; i++) {
            header_hypothesis guesses[2];
            header_hypothesis_init(&guesses[false], detector, frequency + i * step, false);
            header_hypothesis_init(&guesses[true], detector, frequency + i * step, true);
            search_slice(detector, guesses, symbols + done, &split, n_here, least_score, &first, match);
        }
        if (first < n_here)
            return done + first;
    }
    return n_places;
}

void header_add_paths(const float complex *symbols, size_t n_places, const header_match *match, float *scores)
{
    float complex header[DVBS2_HEADER_SYMBOLS], factors[DVBS2_HEADER_SYMBOLS];
    dvbs2_header_symbols(header, match->pls);
    for (int i = 0; i < DVBS2_HEADER_SYMBOLS && !match->inverted; i++)
        header[i] = conjf(header[i]);
    turn_header(factors, header, (float)-match->frequency);
    for (size_t place = 0; place < n_places; place++) {
        float complex sum = 0;
        for (int i = 0; i < DVBS2_HEADER_SYMBOLS; i++)
            sum += symbols[place + i] * factors[i];
        scores[place] +=
            header_score(energy_of_sample(sum), energy_over(symbols + place, DVBS2_HEADER_SYMBOLS));
    }
}

header_match header_read_as(const float complex *symbols, header_match match, uint8_t pls)
{
    match.pls = pls;
    match.score = 0;
    header_add_paths(symbols, 1, &match, &match.score);
    return match;
}

frequency_measurement header_measure(const float complex *symbols, const header_match *match)
{
    const double n = DVBS2_HEADER_SYMBOLS, spread = n * (n * n - 1) / 12; /* The sum of squared times. */
    float complex tone[DVBS2_HEADER_SYMBOLS];
    dvbs2_header_symbols(tone, match->pls);
    for (int i = 0; i < DVBS2_HEADER_SYMBOLS; i++)
        tone[i] = symbols[i] * (match->inverted ? tone[i] : conjf(tone[i]));

    /* Each pass takes off what is known so far, and fits a straight line to the phase that is left.
     * The variance is the Cramer-Rao bound for a tone (Rife and Boorstyn, 1974). */
    double frequency = 0, step = match->frequency, power = 0;
    for (int pass = 0; pass < MEASURE_PASSES; pass++) {
        frequency += step;
        float complex turned[DVBS2_HEADER_SYMBOLS], sum = 0, moment = 0;
        turn_header(turned, tone, (float)-frequency);
        for (int i = 0, j = DVBS2_HEADER_SYMBOLS - 1; i < j; i++, j--) {
            sum += turned[j] + turned[i];
            moment += (turned[j] - turned[i]) * ((float)(j - i) / 2);
        }
        const double complex mean = sum / n;
        power = energy_of(mean);
        step = cimag(moment * conj(mean)) / (2 * M_PI * power * spread);
    }
    const double noise = energy_over(symbols, DVBS2_HEADER_SYMBOLS) / n - power;
    const double variance = fmax(noise, 0) / (8 * M_PI * M_PI * spread * power);
    return (frequency_measurement){frequency + step,
                                   variance + LEAST_FREQUENCY_ERROR * LEAST_FREQUENCY_ERROR};
}
