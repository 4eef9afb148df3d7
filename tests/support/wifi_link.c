#include "support/wifi_link.h"

#include <stdlib.h>
#include <time.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "base/random.h"
#include "rx/dsp/complex_math.h"
#include "rx/dsp/fft_bank.h"
#include "rx/transmitter.h"
#include "rx/wifi/bits/mpdu.h"
#include "rx/wifi/bits/psdu.h"
#include "rx/wifi/transmit/coder.h"
#include "rx/wifi/transmit/modulator.h"
#include "support/harness.h"

enum { PAD = 512, SINC_REACH = 8, SINC_PHASES = 1024, N_RAYLEIGH_PATHS = 32, PATH_NS = 25 };
enum { PAYLOAD, PATHS, PHASES, NOISE, BURST, BEAMS };

typedef struct {
    const wifi_link_case *link;
    wifi_outgoing frame;
    random_sequence random;
    double rate_hz, cfo_hz;
    long n_fine,
        n_samples; /* At the modulator's rate, and at the receiver's. Each has PAD before the frame. */
    float complex *fine, *echoed, *samples, *noise;
    float sinc[SINC_PHASES + 1][2 * SINC_REACH];

    wifi_coder *coder;
    wifi_synthesiser *synthesiser;
    wifi_demodulator *demodulator;
    wifi_codes codes;
    qcrx_decoder *decoder;
    uint8_t *payload, *messages;
    int8_t *llr, *known;
    void *psdu;
    waveform_codeword *codewords;
} testbench;

static float complex gaussian(const testbench *self, uint32_t purpose, uint32_t index)
{
    const random_normals normals =
        random_normal_block((random_sequence){self->random.seed, self->random.frame, purpose}, index);
    return (normals.value[0] + I * normals.value[1]) * (float)M_SQRT1_2;
}

static void modulate(testbench *self)
{
    const wifi_ppdu *ppdu = &self->frame.ppdu;
    const size_t n_bytes = self->link->n_bytes - (ppdu->is_ampdu ? WIFI_DELIMITER_BYTES : 0);
    uint8_t *mpdu = self->payload + self->link->n_bytes - n_bytes;
    random_fill_bytes(mpdu, n_bytes, self->random);
    store_le(mpdu + n_bytes - WIFI_FCS_BYTES, wifi_fcs(mpdu, n_bytes - WIFI_FCS_BYTES), WIFI_FCS_BYTES);
    if (ppdu->is_ampdu)
        wifi_write_delimiter(self->payload, n_bytes, true);
    for (size_t at = round_up(self->link->n_bytes, 4); at + 4 <= ppdu->psdu_bytes; at += 4)
        wifi_write_delimiter(self->payload + at, 0, true);
    assert_ok(
        wifi_code_frame(self->coder, ppdu, 1 + self->random.frame % 127, self->payload, &self->frame.mapped));
    self->frame.paths[0] = ppdu->is_stbc ? 0.8f : 1;
    self->frame.paths[1] = 0.6f * (float complex)phasor_of_cycles(0.37 * (double)self->random.frame);
    memset(self->fine, 0, (size_t)self->n_fine * sizeof *self->fine);
    const size_t first = PAD - WIFI_WINDOW_REACH * wifi_n_subchannels(ppdu->width);
    wifi_modulate(self->synthesiser, &self->frame, self->fine + first * TRANSMITTER_OVERSAMPLING);
}

/* Remakes each symbol from the LTF on. */
static void steer(testbench *self)
{
    const wifi_ppdu *ppdu = &self->frame.ppdu;
    const size_t unit = TRANSMITTER_OVERSAMPLING * wifi_n_subchannels(ppdu->width), n_fft = WIFI_FFT * unit;
    fft_bank *ffts = fft_bank_create(n_fft);
    float complex *in = fft_buffer(n_fft), *out = fft_buffer(n_fft);
    for (size_t start = ppdu->ltf_start; start < ppdu->n_samples; start += WIFI_SYMBOL) {
        float complex *symbol = self->fine + PAD * TRANSMITTER_OVERSAMPLING + start * unit;
        memcpy(in, symbol + WIFI_GUARD * unit / 2, n_fft * sizeof *in);
        fft_forward(ffts, n_fft, in, out);
        for (size_t k = 0; k < n_fft; k++)
            in[k] = conjf(out[k] * cexpf(I * cargf(gaussian(self, BEAMS, (uint32_t)k / 4)))) / (float)n_fft;
        fft_forward(ffts, n_fft, in, out);
        for (size_t i = 0; i < WIFI_SYMBOL * unit; i++)
            symbol[i] = conjf(out[(i + n_fft - WIFI_GUARD * unit / 2) % n_fft]);
    }
    free(in);
    free(out);
    fft_bank_destroy(ffts);
}

/* The paths have a power of 1 together. Returns the strongest one's delay, in the receiver's samples. */
static long add_echoes(testbench *self)
{
    const wifi_link_case *link = self->link;
    float complex paths[N_RAYLEIGH_PATHS] = {1};
    paths[(int)link->echo_ns / PATH_NS] +=
        link->echo * (float complex)phasor_of_cycles(0.23 * (double)self->random.frame);
    for (int i = 0; link->rms_delay_ns > 0 && i < N_RAYLEIGH_PATHS; i++)
        paths[i] = gaussian(self, PATHS, (uint32_t)i) * expf((float)(-i * PATH_NS) / link->rms_delay_ns / 2);
    const float scale = 1 / sqrtf(crealf(inner_product(paths, paths, N_RAYLEIGH_PATHS)));
    const long step = lround(PATH_NS * 1e-9 * self->rate_hz * TRANSMITTER_OVERSAMPLING);
    int strongest = 0;
    memset(self->echoed, 0, (size_t)self->n_fine * sizeof *self->echoed);
    for (int i = 0; i < N_RAYLEIGH_PATHS; i++) {
        strongest = cabsf(paths[i]) > cabsf(paths[strongest]) ? i : strongest;
        for (long n = i * step; paths[i] != 0 && n < self->n_fine; n++)
            self->echoed[n] += scale * paths[i] * self->fine[n - i * step];
    }
    return strongest * step / TRANSMITTER_OVERSAMPLING;
}

static void make_sinc(testbench *self)
{
    for (int phase = 0; phase <= SINC_PHASES; phase++)
        for (int i = 0; i < 2 * SINC_REACH; i++) {
            const double x = M_PI * (i - SINC_REACH + 1 - (double)phase / SINC_PHASES) + 1e-9,
                         w = x / SINC_REACH;
            self->sinc[phase][i] = (float)(sin(x) / x * (0.42 + 0.5 * cos(w) + 0.08 * cos(2 * w)));
        }
}

static void resample(testbench *self)
{
    const double fraction = fmod(0.618 * (double)self->random.frame, 1) - 0.5;
    for (long n = 0; n < self->n_samples; n++) {
        const double time =
            (PAD + ((double)n - PAD + fraction) * (1 + 1e-6 * self->link->ppm)) * TRANSMITTER_OVERSAMPLING;
        const long first = (long)floor(time) - SINC_REACH + 1;
        const float *taps = self->sinc[lround((time - floor(time)) * SINC_PHASES)];
        float complex sum = 0;
        if (first >= 0 && first + 2 * SINC_REACH <= self->n_fine)
            for (int i = 0; i < 2 * SINC_REACH; i++)
                sum += taps[i] * self->echoed[first + i];
        self->samples[n] = sum;
    }
}

static void turn_and_droop(testbench *self)
{
    const wifi_link_case *link = self->link;
    const long period = (long)WIFI_SYMBOL * wifi_n_subchannels(link->mode.width);
    double walk = 0;
    for (long first = PAD % period, index = 0; first < self->n_samples; first += period, index++) {
        const float complex draw = gaussian(self, PHASES, (uint32_t)index) * (float)M_SQRT2;
        const double step = link->phase_walk_rad * cimagf(draw) / (2 * M_PI),
                     cfo = self->cfo_hz / self->rate_hz;
        const double jump = link->phase_jump_rad * crealf(draw) / (2 * M_PI);
        const float gain = powf(10, -link->droop_db / 20 * (float)first / (float)self->n_samples);
        const long count = MIN(period, self->n_samples - first);
        turn_values(self->samples + first, self->samples + first, count, cfo * (double)first + walk + jump,
                    cfo + step / (double)period);
        for (long n = first; n < first + count; n++)
            self->samples[n] *= gain;
        walk += step;
    }
}

/* The modulator's tones would have a power of 1 if they filled the band, so N0 is the power of the noise. */
static void disturb(testbench *self)
{
    const wifi_link_case *link = self->link;
    const float noise_rms = powf(10, -link->esn0_db / 20) * (float)M_SQRT1_2,
                level = powf(10, link->level_db / 20);
    random_fill_normals((float *)self->noise, 2 * (size_t)self->n_samples,
                        (random_sequence){self->random.seed, self->random.frame, NOISE});
    for (long n = 0; link->burst > 0 && n < lround(4e-6 * self->rate_hz); n++)
        self->samples[self->n_samples / 2 + n] += link->burst * gaussian(self, BURST, (uint32_t)n);
    for (long n = 0; n < self->n_samples; n++) {
        float complex sample = self->samples[n] + noise_rms * self->noise[n];
        if (n > self->n_samples / 2 && (link->is_cut || link->collision > 0))
            sample = link->is_cut ? 0 : sample + link->collision * gaussian(self, BURST, (uint32_t)n);
        if (link->tone > 0)
            sample += link->tone * (float complex)phasor_of_cycles(link->tone_hz / self->rate_hz * (double)n);
        self->samples[n] = level * (sample + link->image * conjf(sample));
    }
}

static double information_in(const int8_t *llr, const uint8_t *bits, size_t count)
{
    size_t counts[256] = {0};
    for (size_t i = 0; i < count; i++)
        counts[128 + (bits[i] ? -llr[i] : llr[i])]++;
    double lost = 0;
    for (int i = 0; i < 256; i++)
        lost += (double)counts[i] * log2(1 + exp((128.0 - i) / QCRX_LLR_STEPS_PER_UNIT));
    return 1 - lost / (double)count;
}

static void decode(testbench *self, waveform_frame *frame)
{
    for (size_t i = 0; i < frame->n_codewords; i++) {
        waveform_codeword *word = &frame->codewords[i];
        qcrx_batch batch = QCRX_BATCH_INIT;
        batch.n_frames = 1;
        batch.code_of = &word->code;
        batch.llr = word->llr;
        batch.messages = word->message;
        batch.results = &word->decoded;
        if (!word->good)
            assert_ok(qcrx_decoder_run(self->decoder, &batch));
    }
}

static double cpu_time_s(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* Returns the attempt at which the frame was good, or WIFI_DEMOD_ATTEMPTS. */
static unsigned receive(testbench *self, long start, wifi_link_result *result)
{
    const wifi_ppdu *ppdu = &self->frame.ppdu;
    wifi_demod_input input = {ppdu, self->samples + start, self->cfo_hz + self->link->cfo_error_hz,
                              self->known, 0};
    wifi_demod_history history;
    waveform_frame frame = {.codewords = self->codewords};
    wifi_psdu *psdu = wifi_psdu_place(self->psdu, ppdu);
    for (size_t i = 0; i < wifi_count_codewords(ppdu); i++)
        self->codewords[i] = (waveform_codeword){.llr = self->llr + i * WIFI_MAX_CODEWORD_BITS,
                                                 .message = self->messages + i * WIFI_MAX_CODEWORD_BITS / 8};
    for (unsigned attempt = 0; attempt < WIFI_DEMOD_ATTEMPTS; attempt++) {
        const double before_s = cpu_time_s();
        const int8_t *llr = wifi_demodulate(self->demodulator, &input, attempt, &history, &frame);
        result->demod_s[attempt] += cpu_time_s() - before_s;
        if (!llr && attempt == 0)
            continue;
        if (!llr)
            break;
        result->n_tried[attempt]++;
        result->information[attempt] +=
            (information_in(llr, self->frame.mapped, ppdu->n_coded_bits) - result->information[attempt]) /
            result->n_tried[attempt];
        if (attempt == 0) {
            result->esn0_db += (double)frame.esn0_db / result->n_frames;
            result->cfo_error_hz += fabs(frame.cfo_hz - self->cfo_hz) / result->n_frames;
        }
        wifi_psdu_load(psdu, ppdu, llr, &frame);
        decode(self, &frame);
        if (wifi_psdu_check(psdu, &frame))
            return attempt;
        input.n_known = wifi_psdu_known_bits(psdu, &self->codes, &frame, self->known);
    }
    return WIFI_DEMOD_ATTEMPTS;
}

static void open_ends(testbench *self)
{
    const wifi_width width = self->frame.ppdu.width;
    waveform_layout layout;
    qcrx_decoder_options options = QCRX_DECODER_OPTIONS_INIT;
    options.backend = QCRX_BACKEND_CPU;
    options.n_threads = 1;
    assert_ok(wifi_codes_open(&self->codes, &(waveform_options){0}, &layout));
    assert_ok(qcrx_decoder_create(&self->decoder, layout.codes, layout.n_codes, &options));
    assert_ok(wifi_coder_create(&self->coder));
    assert_ok(wifi_synthesiser_create(&self->synthesiser, width));
    self->demodulator = wifi_demodulator_create(width);
    ck_assert_ptr_nonnull(self->demodulator);
}

static testbench *testbench_create(const wifi_link_case *link, uint64_t seed)
{
    testbench *self = calloc(1, sizeof *self);
    wifi_ppdu *ppdu = &self->frame.ppdu;
    *ppdu = link->mode;
    ppdu->is_ampdu = ppdu->format >= WIFI_VHT;
    ppdu->may_smooth = !link->is_beamformed;
    ck_assert(wifi_ppdu_for_payload(ppdu, link->n_bytes));
    self->link = link;
    self->frame.channel = ppdu->width;
    self->random = (random_sequence){seed, 0, PAYLOAD};
    self->rate_hz = WIFI_BASE_RATE_HZ * wifi_n_subchannels(ppdu->width);
    self->cfo_hz = 5.8e3 * link->ppm;
    self->n_samples = (long)ppdu->n_samples * wifi_n_subchannels(ppdu->width) + 2L * PAD;
    self->n_fine = self->n_samples * TRANSMITTER_OVERSAMPLING;
    self->fine = fft_buffer((size_t)self->n_fine);
    self->echoed = fft_buffer((size_t)self->n_fine);
    self->samples = fft_buffer((size_t)self->n_samples);
    self->noise = fft_buffer((size_t)self->n_samples);
    const size_t n_words = wifi_count_codewords(ppdu) + 1;
    self->payload = calloc(ppdu->psdu_bytes, 1);
    self->messages = calloc(n_words, WIFI_MAX_CODEWORD_BITS / 8);
    self->llr = calloc(n_words, WIFI_MAX_CODEWORD_BITS);
    self->codewords = calloc(n_words, sizeof *self->codewords);
    self->known = calloc(ppdu->n_symbols, ppdu->coded_bits_per_symbol);
    self->psdu = malloc(wifi_psdu_bytes(ppdu));
    make_sinc(self);
    open_ends(self);
    return self;
}

static void testbench_destroy(testbench *self)
{
    wifi_demodulator_destroy(self->demodulator);
    wifi_synthesiser_destroy(self->synthesiser);
    wifi_coder_destroy(self->coder);
    qcrx_decoder_destroy(self->decoder);
    wifi_codes_close(&self->codes);
    void *buffers[] = {self->fine, self->echoed, self->samples,   self->noise, self->payload, self->messages,
                       self->llr,  self->known,  self->codewords, self->psdu,  self};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        free(buffers[i]);
}

/* With no LLRs, a shortened codeword decodes to zeros. */
static bool is_solved(const waveform_codeword *word)
{
    static const uint8_t zeros[16];
    return word->decoded.parity_ok && memcmp(word->message, zeros, sizeof zeros) != 0;
}

wifi_link_result wifi_link_run(const wifi_link_case *link, int n_frames, uint64_t seed)
{
    testbench *self = testbench_create(link, seed);
    wifi_link_result result = {.n_frames = n_frames,
                               .n_samples = (size_t)(self->n_samples - 2L * PAD) * (size_t)n_frames};
    for (; self->random.frame < (uint64_t)n_frames; self->random.frame++) {
        modulate(self);
        if (link->is_beamformed)
            steer(self);
        const long delay = add_echoes(self) + link->late_samples * (long)wifi_n_subchannels(link->mode.width);
        resample(self);
        turn_and_droop(self);
        disturb(self);
        for (unsigned i = receive(self, PAD + delay, &result); i < WIFI_DEMOD_ATTEMPTS; i++)
            result.n_good[i]++;
        const size_t n_words = wifi_count_codewords(&self->frame.ppdu);
        for (size_t i = 0; i < n_words; i++)
            result.solved_share += is_solved(&self->codewords[i]) / (double)n_words / n_frames;
    }
    testbench_destroy(self);
    return result;
}
