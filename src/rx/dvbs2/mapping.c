#include "rx/dvbs2/mapping.h"

#include <math.h>

#include "base/arith.h"

enum { INNER, MIDDLE, OUTER, N_RINGS };

typedef struct {
    uint8_t ring;
    float angle_deg;
} polar_point;

/* Figures 9 to 12, by label. */
static const polar_point qpsk[] = {
    {INNER, 45},
    {INNER, -45},
    {INNER, 135},
    {INNER, -135},
};
static const polar_point psk8[] = {
    {INNER, 45}, {INNER, 0},   {INNER, 180}, {INNER, -135},
    {INNER, 90}, {INNER, -45}, {INNER, 135}, {INNER, -90},
};
static const polar_point apsk16[] = {
    {OUTER, 45},  {OUTER, -45},  {OUTER, 135}, {OUTER, -135}, {OUTER, 15},  {OUTER, -15},
    {OUTER, 165}, {OUTER, -165}, {OUTER, 75},  {OUTER, -75},  {OUTER, 105}, {OUTER, -105},
    {INNER, 45},  {INNER, -45},  {INNER, 135}, {INNER, -135},
};
static const polar_point apsk32[] = {
    {MIDDLE, 45},   {MIDDLE, 75},   {MIDDLE, -45},    {MIDDLE, -75},    {MIDDLE, 135},   {MIDDLE, 105},
    {MIDDLE, -135}, {MIDDLE, -105}, {OUTER, 22.5f},   {OUTER, 67.5f},   {OUTER, -45},    {OUTER, -90},
    {OUTER, 135},   {OUTER, 90},    {OUTER, -157.5f}, {OUTER, -112.5f}, {MIDDLE, 15},    {INNER, 45},
    {MIDDLE, -15},  {INNER, -45},   {MIDDLE, 165},    {INNER, 135},     {MIDDLE, -165},  {INNER, -135},
    {OUTER, 0},     {OUTER, 45},    {OUTER, -22.5f},  {OUTER, -67.5f},  {OUTER, 157.5f}, {OUTER, 112.5f},
    {OUTER, 180},   {OUTER, -135},
};

/* Tables 9 and 10: each ring's radius over the inner one's. */
static const float apsk16_radii[DVBS2_N_RATES][N_RINGS] = {
    [DVBS2_RATE_2_3] = {1, 0, 3.15f}, [DVBS2_RATE_3_4] = {1, 0, 2.85f}, [DVBS2_RATE_4_5] = {1, 0, 2.75f},
    [DVBS2_RATE_5_6] = {1, 0, 2.70f}, [DVBS2_RATE_8_9] = {1, 0, 2.60f}, [DVBS2_RATE_9_10] = {1, 0, 2.57f},
};
static const float apsk32_radii[DVBS2_N_RATES][N_RINGS] = {
    [DVBS2_RATE_3_4] = {1, 2.84f, 5.27f},  [DVBS2_RATE_4_5] = {1, 2.72f, 4.87f},
    [DVBS2_RATE_5_6] = {1, 2.64f, 4.64f},  [DVBS2_RATE_8_9] = {1, 2.54f, 4.33f},
    [DVBS2_RATE_9_10] = {1, 2.53f, 4.30f},
};

static float ring_radius(const dvbs2_mode *mode, unsigned ring)
{
    if (mode->modulation == DVBS2_16APSK)
        return apsk16_radii[mode->rate][ring];
    return mode->modulation == DVBS2_32APSK ? apsk32_radii[mode->rate][ring] : 1;
}

void dvbs2_constellation(constellation *table, const dvbs2_mode *mode)
{
    static const polar_point *const shapes[] = {qpsk, psk8, apsk16, apsk32};
    *table = (constellation){.n_bits = mode->bits_per_symbol};
    for (size_t label = 0; label < constellation_size(table); label++) {
        const polar_point *point = &shapes[mode->modulation][label];
        table->points[label] =
            (float complex)(ring_radius(mode, point->ring) * cexp(I * M_PI / 180 * point->angle_deg));
    }
    constellation_normalise(table);
}

size_t dvbs2_interleaved_bit(const dvbs2_mode *mode, size_t symbol, unsigned bit)
{
    if (mode->modulation == DVBS2_QPSK)
        return 2 * symbol + bit;
    const bool columns_reversed = mode->modulation == DVBS2_8PSK && mode->rate == DVBS2_RATE_3_5;
    return (columns_reversed ? 2 - bit : bit) * mode->n_data_symbols + symbol;
}

void dvbs2_map(float complex *symbols, const dvbs2_mode *mode, const uint8_t *codeword)
{
    constellation table;
    dvbs2_constellation(&table, mode);
    for (size_t symbol = 0; symbol < mode->n_data_symbols; symbol++) {
        unsigned label = 0;
        for (unsigned bit = 0; bit < mode->bits_per_symbol; bit++)
            label = label << 1 | get_bit(codeword, dvbs2_interleaved_bit(mode, symbol, bit));
        symbols[symbol] = table.points[label];
    }
}
