#include "rx/wifi/demod/prospects.h"

#include "base/arith.h"
#include "rx/wifi/format/ldpc_layout.h"

static const float LIKE_NOISE = 1.5f;    /* Two estimates of one noise rarely differ by more. */
static const float GOOD_CHANNEL = 0.15f; /* With no more of the noise in it, feedback gains little. */
static const float WATERFALL_DB = 0.8f;  /* This far below the needed Es/N0, hardly a long MPDU is left. */
static const float SHORT_FRAME_DB = 3;   /* The most that a frame gains by being short. */
static const float DOUBT_DB = 6.5f;      /* 1.5 standard deviations, for a relative variance of 1. */

float prospects_needed_esn0_db(const wifi_ppdu *ppdu)
{
    static const struct {
        unsigned bits_per_tone;
        wifi_code_rate rate;
        float bcc_db, ldpc_db;
    } modes[] = {
        {1, WIFI_RATE_1_2, 0.6f, -1.4f},  {1, WIFI_RATE_3_4, 3.3f, NAN}, /* QPSK's, less 3 dB. */
        {2, WIFI_RATE_1_2, 3.6f, 1.4f},   {2, WIFI_RATE_3_4, 6.3f, 4.5f},   {4, WIFI_RATE_1_2, 9.2f, 6.8f},
        {4, WIFI_RATE_3_4, 12.6f, 10.6f}, {6, WIFI_RATE_2_3, 16.7f, 14.3f}, {6, WIFI_RATE_3_4, 18.2f, 15.9f},
        {6, WIFI_RATE_5_6, 19.3f, 17.6f}, {8, WIFI_RATE_3_4, 23.6f, 21.0f}, {8, WIFI_RATE_5_6, 24.9f, 23.0f},
        {10, WIFI_RATE_3_4, NAN, 26.1f},  {10, WIFI_RATE_5_6, NAN, 28.3f},
    };
    for (size_t i = 0; i < COUNT_OF(modes); i++)
        if (modes[i].bits_per_tone == ppdu->bits_per_tone && modes[i].rate == ppdu->rate)
            return ppdu->is_ldpc ? modes[i].ldpc_db : modes[i].bcc_db;
    return NAN;
}

/* Shannon's capacity, bent so that it never passes the constellation's bits. It is only compared with itself,
 * and errs in favour of a channel that fades. */
LANE_INLINE float tone_capacity(float snr, float per_point)
{
    return -lane_log2((1 - per_point) / (1 + snr) + per_point);
}

VECTORISED static float mean_capacity(const frame_symbols *frame, float noise, float per_point)
{
    float power[MAX_SLOTS], bits = 0;
    for (int i = 0; i < frame->n_slots; i++)
        power[i] = lane_power(row_get(&frame->channel[0], i));
    for (int i = 0; frame->n_paths > 1 && i < frame->n_slots; i++)
        power[i] += lane_power(row_get(&frame->channel[1], i));
#pragma omp simd reduction(+ : bits)
    for (int i = 0; i < frame->n_slots; i++)
        bits += tone_capacity(power[i] / noise, per_point);
    return bits / (float)frame->n_used;
}

/* Shortening and repetition lower a frame's rate, and with it what it needs. */
static bool falls_short(const frame_symbols *frame, float noise, float by_db)
{
    const wifi_ppdu *ppdu = frame->ppdu;
    const float per_point = 1 / (float)(1u << ppdu->bits_per_tone);
    const float rate = (float)ppdu->n_data_bits / (float)ppdu->n_coded_bits;
    const float mode_rate = (float)ppdu->data_bits_per_symbol / (float)ppdu->coded_bits_per_symbol;
    const float snr =
        frame->signal / frame->bearable_noise * lane_exp2(-by_db / 10 * (float)(M_LN10 / M_LN2));
    return mean_capacity(frame, noise, per_point) <
           tone_capacity(snr, per_point) * lane_min(rate / mode_rate, 1);
}

frame_prospects prospects_judge(const frame_symbols *frame, const channel_estimator *channel)
{
    /* Faults may raise any estimate of the noise. The pilots' is the most exact, unless another is clearly
     * lower. STBC's channels each come from two training symbols. */
    const float of_pilots = frame->noise / (1 + frame->error_share);
    float of_training = frame->ltf_floor;
    if (frame->ppdu->is_stbc)
        of_training = lane_min(of_training, channel->profiles[0].misfit + channel->profiles[1].misfit);
    const bool has_faults =
        of_pilots > LIKE_NOISE * of_training || symbols_clock_leakage(frame) > of_pilots / 10;
    const float noise = has_faults ? lane_min(of_training, of_pilots) : of_pilots;

    const int n_pilots = frame->n_symbols * (frame->n_used - frame->n_data - 1);
    const float n_measured = has_faults ? (float)frame->n_data : (float)(n_pilots + LTF_NOISE_WEIGHT);
    const float n_codewords = (float)frame->ppdu->n_coded_bits / WIFI_MAX_CODEWORD_BITS;
    /* The relative variances of the noise's estimate and of the signal's. */
    const float doubt = 1 / n_measured + 2 * noise / frame->signal / (float)frame->n_used;
    const float margin_db = DOUBT_DB * sqrtf(doubt) + lane_min(1 / n_codewords, SHORT_FRAME_DB);
    if (falls_short(frame, noise, WATERFALL_DB + margin_db))
        return PROSPECTS_HOPELESS;
    const bool is_well_estimated =
        !has_faults && frame->error_share < GOOD_CHANNEL && !channel->models_differ;
    return is_well_estimated && falls_short(frame, noise, 0) ? PROSPECTS_WEAK : PROSPECTS_OPEN;
}
