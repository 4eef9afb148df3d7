/* Lanes must all weigh the same point, so the symbols are sorted until neighbours share a tile.
 *
 *     sort the symbols along a path that winds over the plane in strips
 *     for each tile of them:
 *         list the points that could matter anywhere in the box round the tile
 *         add each one's weight to a sum for each digit of its label
 *         for each bit: LLR = log(its digit's sums where it is 0 / those where it is 1) */
#include "rx/dsp/demod/pruned_demapper.h"

#include "base/arith.h"
#include "base/cpu.h"
#include "rx/dsp/demod/symbol_tile.h"

#define NEGLIGIBLE_NATS 21.0f /* Under the likeliest point: 5 more than the largest LLR. */
#define PLANE_REACH 1.6f      /* Symbols further out join the strips' ends, or the outer strips. */
#define LEAST_WEIGHT 1e-12f

enum {
    MOST_SORTED = 12288, /* Symbols at once. */
    N_STRIPS = 13,
    STRIP_PLACES = 64,
    ERASED_KEY = N_STRIPS * STRIP_PLACES,

    DIGIT_BITS = 3,
    DIGIT_VALUES = 1 << DIGIT_BITS,
    N_DIGITS = (CONSTELLATION_MAX_BITS + DIGIT_BITS - 1) / DIGIT_BITS,
};

LANE_INLINE int bin_along(float coordinate, int n_bins)
{
    const float place = (coordinate + PLANE_REACH) * ((float)n_bins / (2 * PLANE_REACH));
    return (int)lane_min(lane_max(place, 0), (float)(n_bins - 1));
}

/* A counting sort. Returns how many it listed, which leaves out the erased. */
VECTORISED static size_t sort_along_strips(uint16_t *restrict order, noisy_symbols symbols)
{
    uint16_t keys[MOST_SORTED], next[ERASED_KEY + 2] = {0};
    for (size_t i = 0; i < symbols.count; i++) {
        const int strip = bin_along(symbols.values.im[i], N_STRIPS);
        const int place = bin_along(symbols.values.re[i], STRIP_PLACES);
        const int key = strip * STRIP_PLACES + (strip % 2 ? STRIP_PLACES - 1 - place : place);
        keys[i] = (uint16_t)(symbols.precision[i] > 0 ? key : ERASED_KEY);
    }
    for (size_t i = 0; i < symbols.count; i++)
        next[keys[i] + 1]++;
    for (size_t key = 1; key <= ERASED_KEY; key++)
        next[key] += next[key - 1];
    const size_t n_usable = next[ERASED_KEY];
    for (size_t i = 0; i < symbols.count; i++)
        order[next[keys[i]]++] = (uint16_t)i;
    return n_usable;
}

typedef struct {
    lane_complex centre, reach;
    float least_scale;
} tile_bounds;

LANE_INLINE tile_bounds bounds_of(const symbol_tile *tile)
{
    float left = INFINITY, right = -INFINITY, bottom = INFINITY, top = -INFINITY, scale = INFINITY;
#pragma omp simd reduction(min : left, bottom, scale) reduction(max : right, top)
    for (int i = 0; i < TILE_LANES; i++) {
        left = lane_min(tile->re[i], left);
        right = lane_max(tile->re[i], right);
        bottom = lane_min(tile->im[i], bottom);
        top = lane_max(tile->im[i], top);
        scale = lane_min(tile->scale[i], scale);
    }
    return (tile_bounds){
        {(left + right) / 2, (bottom + top) / 2}, {(right - left) / 2, (top - bottom) / 2}, scale};
}

typedef struct {
    float complex points[CONSTELLATION_MAX_POINTS];
    uint8_t labels[CONSTELLATION_MAX_POINTS];
    size_t count;
} point_list;

/* A point is left out if one rival beats it by far throughout the box. The difference of their fits is linear
 * in the symbol, so it is least at a corner. */
LANE_INLINE void list_nearby(point_list *nearby, const constellation *table, tile_bounds box)
{
    const int n_points = (int)constellation_size(table);
    float distance[CONSTELLATION_MAX_POINTS], least = INFINITY; /* Squared, from the centre. */
#pragma omp simd reduction(min : least)
    for (int label = 0; label < n_points; label++) {
        distance[label] = lane_power(lane_minus(lane_get(table->points, label), box.centre));
        least = lane_min(distance[label], least);
    }
    int nearest = 0;
    for (int label = 0; label < n_points; label++)
        nearest = MAX(nearest, distance[label] == least ? label : 0);

    const lane_complex rival = lane_get(table->points, nearest);
    int is_near[CONSTELLATION_MAX_POINTS];
    for (int label = 0; label < n_points; label++) {
        const lane_complex apart = lane_minus(lane_get(table->points, label), rival);
        const float lead =
            (distance[label] - least) / 2 - fabsf(apart.re) * box.reach.re - fabsf(apart.im) * box.reach.im;
        is_near[label] = !(lead * box.least_scale > NEGLIGIBLE_NATS * LOG2_E);
    }
    size_t count = 0;
    for (int label = 0; label < n_points; label++) {
        nearby->labels[count] = (uint8_t)label;
        count += is_near[label];
    }
    for (size_t i = 0; i < count; i++)
        nearby->points[i] = table->points[nearby->labels[i]];
    nearby->count = count;
}

/* By a digit's place in the label, from the lowest, and its value: the weights of such labels. */
typedef tile_row digit_sums[N_DIGITS][DIGIT_VALUES];

LANE_INLINE void add_point(digit_sums sums, const symbol_tile *tile, lane_complex point, unsigned label)
{
    float *low = sums[0][label % DIGIT_VALUES], *middle = sums[1][(label >> DIGIT_BITS) % DIGIT_VALUES];
    float *high = sums[2][label >> 2 * DIGIT_BITS];
#pragma omp simd
    for (int i = 0; i < TILE_LANES; i++) {
        const float weight = weight_of(tile, i, point);
        low[i] += weight;
        middle[i] += weight;
        high[i] += weight;
    }
}

LANE_INLINE void demap_bit_of_digit(int8_t *restrict llr, tile_row *of_value, unsigned place)
{
    const unsigned mask = 1U << place;
    const tile_row *rows[DIGIT_VALUES / 2]; /* Of the values in which the bit is 0. */
    for (unsigned value = 0, n_rows = 0; value < DIGIT_VALUES; value++)
        if (!(value & mask))
            rows[n_rows++] = (const tile_row *)&of_value[value];
#pragma omp simd
    for (int i = 0; i < TILE_LANES; i++) {
        float zero = LEAST_WEIGHT, one = LEAST_WEIGHT;
        for (int row = 0; row < DIGIT_VALUES / 2; row++) {
            zero += rows[row][0][i];
            one += rows[row][mask][i];
        }
        llr[i] = llr_of_weights(zero, one);
    }
}

/* A tile that is not full repeats its last symbol. */
VECTORISED static void demap_neighbours(int8_t *restrict llr, size_t plane_length, const constellation *table,
                                        const noisy_symbols *symbols, const uint16_t *order, size_t count)
{
    alignas(64) symbol_tile tile;
    uint16_t places[TILE_LANES];
    for (int i = 0; i < TILE_LANES; i++) {
        places[i] = order[MIN((size_t)i, count - 1)];
        load_lane(&tile, i, symbols, places[i]);
    }
    point_list nearby;
    list_nearby(&nearby, table, bounds_of(&tile));
    find_best_fits(&tile, nearby.points, nearby.count);

    alignas(64) digit_sums sums = {0};
    for (size_t i = 0; i < nearby.count; i++)
        add_point(sums, &tile, lane_get(nearby.points, i), nearby.labels[i]);
    for (unsigned place = table->n_bits; place-- > 0; llr += plane_length) {
        int8_t sorted[TILE_LANES];
        demap_bit_of_digit(sorted, sums[place / DIGIT_BITS], place % DIGIT_BITS);
        for (int i = 0; i < TILE_LANES; i++)
            llr[places[i]] = sorted[i];
    }
}

void demap_pruned(int8_t *llr, const constellation *table, const noisy_symbols *symbols)
{
    memset(llr, 0, table->n_bits * symbols->count);
    for (size_t first = 0; first < symbols->count; first += MOST_SORTED) {
        const noisy_symbols part = {split_from(symbols->values, first), symbols->precision + first,
                                    MIN(symbols->count - first, MOST_SORTED)};
        uint16_t order[MOST_SORTED];
        const size_t n_usable = sort_along_strips(order, part);
        for (size_t done = 0; done < n_usable; done += TILE_LANES)
            demap_neighbours(llr + first, symbols->count, table, &part, order + done, n_usable - done);
    }
}
