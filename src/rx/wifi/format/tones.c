#include "rx/wifi/format/tones.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "rx/wifi/format/scrambler.h"

typedef struct {
    unsigned n_fft;
    int lowest, highest;
    int upper_pilots[WIFI_MAX_PILOTS / 2]; /* The others mirror them. */
    const char *pilot_pattern;             /* It repeats if there are more pilots. */
    unsigned bcc_columns, ldpc_distance;
} plan_recipe;

enum { LEGACY_PLAN, FIRST_VHT_PLAN, FIRST_HE_PLAN = FIRST_VHT_PLAN + WIFI_N_WIDTHS };

static const plan_recipe recipes[] = {
    [LEGACY_PLAN] = {64, 1, 26, {7, 21}, "+++-", 16, 1},
    [FIRST_VHT_PLAN] = {64, 1, 28, {7, 21}, "+++-", 13, 4},
    {128, 2, 58, {11, 25, 53}, "+++--+", 18, 6},
    {256, 2, 122, {11, 39, 75, 103}, "+++--+++", 26, 9},
    [FIRST_HE_PLAN] = {256, 2, 122, {22, 48, 90, 116}, "+++--+++", 26, 9},
    {512, 3, 244, {10, 36, 78, 104, 144, 170, 212, 238}, "+++--+++", 0, 12},
    {1024, 3, 500, {24, 92, 158, 226, 266, 334, 400, 468}, "+++--+++", 0, 20},
};

/* HT's pilot patterns for two space-time streams. */
static const char *const stbc_pilot_patterns[][2] = {
    [WIFI_20_MHZ] = {"++--", "+--+"},
    [WIFI_40_MHZ] = {"++----", "+++-++"},
};

static wifi_tone_plan plans[COUNT_OF(recipes)];
static int16_t mapped_tones[COUNT_OF(recipes)][WIFI_MAX_DATA_TONES];

static bool is_pilot(const plan_recipe *recipe, int k)
{
    for (size_t i = 0; i < COUNT_OF(recipe->upper_pilots); i++)
        if (recipe->upper_pilots[i] == abs(k))
            return true;
    return false;
}

static void make_plan(const plan_recipe *recipe, wifi_tone_plan *plan)
{
    *plan = (wifi_tone_plan){.n_fft = recipe->n_fft,
                             .lowest = recipe->lowest,
                             .highest = recipe->highest,
                             .bcc_columns = recipe->bcc_columns,
                             .ldpc_distance = recipe->ldpc_distance};
    for (int k = -recipe->highest; k <= recipe->highest; k++) {
        if (abs(k) < recipe->lowest)
            continue;
        if (is_pilot(recipe, k))
            plan->pilots[plan->n_pilots++] = (int16_t)k;
        else
            plan->data[plan->n_data++] = (int16_t)k;
    }
    for (unsigned i = 0; i < plan->n_pilots; i++)
        plan->pilot_pattern[i] = wifi_sign(recipe->pilot_pattern[i % strlen(recipe->pilot_pattern)]);
}

/* The tone mapper puts successive points ldpc_distance data tones apart. */
static void map_tones(const wifi_tone_plan *plan, int16_t *tones)
{
    const unsigned n_in_sweep = plan->n_data / plan->ldpc_distance;
    for (unsigned point = 0; point < plan->n_data; point++)
        tones[point] = plan->data[plan->ldpc_distance * (point % n_in_sweep) + point / n_in_sweep];
}

static void make_plans(void)
{
    for (size_t i = 0; i < COUNT_OF(recipes); i++) {
        make_plan(&recipes[i], &plans[i]);
        map_tones(&plans[i], mapped_tones[i]);
    }
}

const wifi_tone_plan *wifi_tones(wifi_format format, wifi_width width)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plans);
    if (format == WIFI_LEGACY)
        return &plans[LEGACY_PLAN];
    return &plans[(format == WIFI_HE ? FIRST_HE_PLAN : FIRST_VHT_PLAN) + (int)width];
}

const int16_t *wifi_point_tones(const wifi_ppdu *ppdu)
{
    const wifi_tone_plan *plan = wifi_tones(ppdu->format, ppdu->width);
    return ppdu->is_ldpc && ppdu->format >= WIFI_VHT ? mapped_tones[plan - plans] : plan->data;
}

void wifi_sig_pilots(unsigned symbol, int8_t *pilots)
{
    const wifi_tone_plan *plan = wifi_tones(WIFI_LEGACY, WIFI_20_MHZ);
    const int polarity = wifi_pilot_polarity(symbol);
    for (unsigned i = 0; i < plan->n_pilots; i++)
        pilots[i] = (int8_t)(plan->pilot_pattern[i] * polarity);
}

void wifi_data_pilots(const wifi_ppdu *ppdu, unsigned symbol, unsigned path, int8_t *pilots)
{
    if (ppdu->format == WIFI_LEGACY) {
        wifi_sig_pilots(1 + symbol, pilots);
        return;
    }
    const unsigned n_sig_symbols = ppdu->format == WIFI_HT ? 3 : 4;
    const int polarity = wifi_pilot_polarity(n_sig_symbols + symbol);
    const wifi_tone_plan *plan = wifi_tones(ppdu->format, ppdu->width);
    unsigned place = symbol % plan->n_pilots; /* The pattern turns by one pilot in each symbol. */
    for (unsigned i = 0; i < plan->n_pilots; i++) {
        const int sign = ppdu->is_stbc ? wifi_sign(stbc_pilot_patterns[ppdu->width][path][place])
                                       : plan->pilot_pattern[place];
        pilots[i] = (int8_t)(sign * polarity);
        place = place + 1 < plan->n_pilots ? place + 1 : 0;
    }
}
