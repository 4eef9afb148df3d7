#include "rx/dvbs2/vlsnr/format.h"

#include "rx/dvbs2/plheader.h"

const vlsnr_row vlsnr_rows[VLSNR_N_HEADERS] = {
    {0x0000, 1, -2.85f, "qpsk-2/9", "dvbs2x-64800-2/9", 2, 1, 0, 15, 3240},
    {0x5555, 1, -6.85f, "bpsk-1/5", "dvbs2x-32400-1/5", 1, 1, 640, 25, 980},
    {0x3333, 1, -5.5f, "bpsk-11/45", "dvbs2x-32400-11/45", 1, 1, 0, 15, 1620},
    {0x6666, 1, -4.0f, "bpsk-1/3", "dvbs2x-32400-1/3", 1, 1, 0, 13, 1620},
    {0x0F0F, 1, -9.9f, "bpsk-s-1/5", "dvbs2-16200-1/4", 1, 2, 560, 30, 250},
    {0x6969, 1, -8.3f, "bpsk-s-11/45", "dvbs2x-16200-11/45", 1, 2, 0, 15, 810},
    {.inverted_runs = 0x33CC, .set = 1},
    {.inverted_runs = 0x6699, .set = 1},
    {.inverted_runs = 0x0FF0, .set = 1},
    {0x3C3C, 2, -6.1f, "bpsk-1/5", "dvbs2-16200-1/4", 1, 1, 0, 10, 1224},
    {0x5A5A, 2, -4.9f, "bpsk-4/15", "dvbs2x-16200-4/15", 1, 1, 0, 8, 1224},
    {0xFF00, 2, -3.72f, "bpsk-1/3", "dvbs2-16200-1/3", 1, 1, 0, 8, 1224},
    {.inverted_runs = 0x55AA, .set = 2, .name = "vlsnr-dummy"},
    {.inverted_runs = 0x5AA5, .set = 2},
    {.inverted_runs = 0x3CC3, .set = 2},
    {.inverted_runs = 0x6996, .set = 2},
};

/* Those of header 0. Bits are sent from the highest down. */
static const uint64_t runs[VLSNR_N_RUNS] = {
    0xFBF23E837F9BC4, 0x98708E0B39345E, 0xF6A2C9FE1B1737, 0x8418D95A6F997A,
    0x7B7D7B3E9FC9EA, 0x5E78BA03A6D51A, 0x279CC26543ECD0, 0x342B0498BF3D7D,
    0xADD036E9D5312F, 0x1061C6DF826237, 0x72D3E0907384C7, 0x3BD5ACEE25E2C9,
    0x59087D82615ADA, 0xE9AF0172CF9DA7, 0x3F4835A4063F07, 0x23C9AEECF2ED41};

void vlsnr_header_symbols(float complex symbols[VLSNR_HEADER_SYMBOLS], const vlsnr_row *row)
{
    for (size_t i = 0; i < VLSNR_HEADER_SYMBOLS; i++)
        symbols[i] = vlsnr_bpsk_zero(i);
    for (size_t run = 0; run < VLSNR_N_RUNS; run++)
        for (size_t i = 0; i < VLSNR_RUN_SYMBOLS; i++)
            if ((runs[run] >> (VLSNR_RUN_SYMBOLS - 1 - i) & 1) != vlsnr_inverts_run(row, run))
                symbols[VLSNR_FIRST_RUN + run * VLSNR_RUN_SYMBOLS + i] *= -1;
}

/* DVB-S2's blocks keep their places, and one more lies midway between each two. The first so many of those
 * are shorter, so that the data fill the frame. */
size_t vlsnr_list_pilots(vlsnr_pilots blocks[VLSNR_MAX_PILOT_BLOCKS], const vlsnr_row *row)
{
    static const struct {
        size_t n_blocks, n_short_blocks, short_symbols;
    } sets[] = {{VLSNR_MAX_PILOT_BLOCKS, 18, 34}, {21, 9, 32}};
    const size_t spacing = (DVBS2_SYMBOLS_BETWEEN_PILOTS + DVBS2_PILOT_SYMBOLS) / 2, set = row->set - 1;
    for (size_t i = 0; i < sets[set].n_blocks; i++) {
        const bool is_short = i % 2 == 1 && i / 2 < sets[set].n_short_blocks;
        const size_t n_symbols = is_short ? sets[set].short_symbols : DVBS2_PILOT_SYMBOLS;
        blocks[i] = (vlsnr_pilots){
            DVBS2_SYMBOLS_BETWEEN_PILOTS + i * spacing + (DVBS2_PILOT_SYMBOLS - n_symbols) / 2, n_symbols};
    }
    return sets[set].n_blocks;
}

bool vlsnr_is_punctured(const vlsnr_row *row, size_t parity_bit)
{
    return parity_bit % row->puncture_period == 0 && parity_bit / row->puncture_period < row->n_punctured;
}
