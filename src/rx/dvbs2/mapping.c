#include "rx/dvbs2/mapping.h"

#include <math.h>

#include "base/arith.h"
#include "rx/dvbs2/modes/table.h"

static float complex point_of(const modcod_row *row, size_t label)
{
    const dvbs2_shape *shape = &dvbs2_shapes[row->shape];
    if (shape->in_plane)
        return (float)shape->in_plane[label].i + I * (float)shape->in_plane[label].q;
    const ring_point *point = &shape->on_rings[label];
    const float radius = point->ring > 1 ? row->ring_ratios[point->ring - 2] : 1;
    return (float complex)(radius * cexp(I * M_PI * point->numerator / point->denominator));
}

void dvbs2_constellation(constellation *table, const dvbs2_mode *mode)
{
    *table = (constellation){.n_bits = mode->bits_per_symbol};
    for (size_t label = 0; label < constellation_size(table); label++)
        table->points[label] = point_of(dvbs2_row_of(mode->modcod), label);
    constellation_normalise(table);
}

llr_order dvbs2_llr_order(const dvbs2_mode *mode)
{
    const char *columns = dvbs2_row_of(mode->modcod)->columns;
    if (!*columns)
        return llr_order_as_sent(mode->bits_per_symbol);
    const size_t n_rows = divide_up(mode->n_code_bits, mode->bits_per_symbol);
    llr_order order = {.symbol_stride = 1};
    for (unsigned bit = 0; bit < mode->bits_per_symbol; bit++) {
        const size_t first = (size_t)(columns[bit] - '0') * n_rows;
        order.first_of_bit[bit] = first;
        order.n_padding[bit] = (uint8_t)(mode->n_data_symbols - MIN(n_rows, mode->n_code_bits - first));
    }
    return order;
}

/* 128APSK's codeword does not fill its slots. Zeros complete the interleaver's last column, and symbols of
 * all ones follow its last row. */
void dvbs2_map(float complex *symbols, const dvbs2_mode *mode, const uint8_t *codeword)
{
    constellation table;
    dvbs2_constellation(&table, mode);
    const size_t n_rows = divide_up(mode->n_code_bits, mode->bits_per_symbol);
    const llr_order order = dvbs2_llr_order(mode);
    for (size_t symbol = 0; symbol < n_rows; symbol++) {
        unsigned label = 0;
        for (unsigned bit = 0; bit < mode->bits_per_symbol; bit++) {
            const size_t place = order.first_of_bit[bit] + symbol * order.symbol_stride;
            label = label << 1 | (place < mode->n_code_bits && get_bit(codeword, place));
        }
        symbols[symbol] = table.points[label];
    }
    for (size_t symbol = n_rows; symbol < mode->n_data_symbols; symbol++)
        symbols[symbol] = table.points[constellation_size(&table) - 1];
}
