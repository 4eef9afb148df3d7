#include "rx/framed/format.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc/shared_code.h"
#include "rx/dsp/crc.h"

enum { MIN_SYNC_DIGITS = 4, MAX_SYNC_DIGITS = FRAMED_MAX_SYNC_SYMBOLS / 4 };

/* The two sequences of CCSDS 131.0-B, one bit in each byte. This one is x^8 + x^7 + x^5 + x^3 + 1. */
static void fill_short_sequence(uint8_t *bit, size_t count)
{
    for (size_t i = 0; i < count; i++)
        bit[i] = i < 8 ? 1 : bit[i - 1] ^ bit[i - 3] ^ bit[i - 5] ^ bit[i - 8];
}

/* x^17 + x^14 + 1 */
static void fill_long_sequence(uint8_t *bit, size_t count)
{
    static const char start[] = "00011100011100011";
    for (size_t i = 0; i < count; i++)
        bit[i] = i < 17 ? start[i] - '0' : bit[i - 3] ^ bit[i - 17];
}

static qcrx_status make_randomiser(framed_format *format, const framed_options *options)
{
    const size_t n_bits = format->n_data_symbols * format->constellation.n_bits;
    format->is_randomised = options->randomizer || options->long_randomizer;
    format->has_long_randomiser = options->long_randomizer;
    format->flips = calloc(n_bits, 1);
    if (!format->flips)
        return FAIL_OUT_OF_MEMORY();
    if (options->long_randomizer)
        fill_long_sequence(format->flips, n_bits);
    else if (options->randomizer)
        fill_short_sequence(format->flips, n_bits);
    return QCRX_OK;
}

static qcrx_status choose_modulation(framed_format *format, const char *name)
{
    format->offset_quadrature = strcasecmp(name, "oqpsk") == 0;
    /* liquid-dsp's qam4, unlike its qpsk, has the first bit on I. */
    return constellation_from_liquid(&format->constellation, format->offset_quadrature ? "qam4" : name);
}

/* Known symbols are the data's own if those are BPSK or a kind of QPSK, as CCSDS has it. */
static qcrx_status choose_known_points(constellation *known, const constellation *data)
{
    bool is_psk = true;
    for (size_t i = 0; i < constellation_size(data); i++)
        is_psk &= fabsf(cabsf(data->points[i]) - 1) < 1e-3f;
    *known = *data;
    return is_psk && data->n_bits <= 2 ? QCRX_OK : constellation_from_liquid(known, "qpsk");
}

static qcrx_status map_sync_word(framed_format *format, const constellation *known, const char *text)
{
    static const char digits[] = "0123456789abcdef";
    const char *hex = strncasecmp(text, "0x", 2) == 0 ? text + 2 : text;
    const size_t n_digits = strlen(hex);
    if (n_digits < MIN_SYNC_DIGITS || n_digits > MAX_SYNC_DIGITS ||
        strspn(hex, "0123456789abcdefABCDEF") != n_digits)
        return FAIL(QCRX_ERR_ARGUMENT, "the sync word \"%s\" is not %d to %d hexadecimal digits", text,
                    MIN_SYNC_DIGITS, MAX_SYNC_DIGITS);
    for (; *hex; hex++) {
        const size_t digit = strchr(digits, tolower((unsigned char)*hex)) - digits;
        for (unsigned n_left = 4; n_left > 0; n_left -= known->n_bits)
            format->sync[format->n_sync_symbols++] =
                known->points[digit >> (n_left - known->n_bits) & (constellation_size(known) - 1)];
    }
    return QCRX_OK;
}

/* True for QPSK with one bit on I and the other on Q, each with the same sign. */
static bool has_a_bit_on_each_rail(const constellation *table)
{
    const float complex *points = table->points;
    return table->n_bits == 2 && cabsf(points[0] + points[3]) < 1e-3f &&
           cabsf(points[1] + points[2]) < 1e-3f && cabsf(points[0] * points[0] - I) < 1e-3f &&
           cabsf(points[1] * points[1] + I) < 1e-3f;
}

/* A word whose rails change too seldom, or too regularly, looks the same early and late. */
static bool shows_lateness(const framed_format *format)
{
    float in_phase = 0, quadrature = 0;
    for (size_t i = 1; i < format->n_sync_symbols; i++) {
        in_phase += 2 * crealf(format->sync[i - 1]) * crealf(format->sync[i]);
        quadrature += 2 * cimagf(format->sync[i - 1]) * cimagf(format->sync[i]);
    }
    return fmaxf(fabsf(in_phase), fabsf(quadrature)) < 0.5f * (float)format->n_sync_symbols;
}

/* OQPSK needs none of this: a bit late, it is its own mirror image. Pilots are symbols, and fix the pairing.
 */
static void map_late_sync_word(framed_format *format)
{
    const constellation *table = &format->constellation;
    format->first_bit_is_on_q =
        table->n_bits == 2 && fabsf(crealf(table->points[2] - table->points[0])) < 1e-3f;
    format->may_start_late = has_a_bit_on_each_rail(table) && !format->offset_quadrature &&
                             format->n_pilots == 0 && shows_lateness(format);
    for (size_t i = 1; i < format->n_sync_symbols; i++) {
        const float complex before = format->sync[i - 1], after = format->sync[i];
        format->late_sync[i - 1] = format->first_bit_is_on_q ? cimagf(after) + I * crealf(before)
                                                             : cimagf(before) + I * crealf(after);
    }
}

static void map_pilots(framed_format *format, const constellation *known)
{
    uint8_t sequence[2 * FRAMED_PILOT_PERIOD];
    fill_short_sequence(sequence, sizeof sequence);
    for (size_t pilot = 0; pilot < FRAMED_PILOT_PERIOD; pilot++) {
        const unsigned label =
            known->n_bits == 1 ? sequence[pilot] : 2 * sequence[2 * pilot] + sequence[2 * pilot + 1];
        format->pilots[pilot] = known->points[label];
    }
}

static qcrx_status lay_out(framed_format *format, const framed_options *options)
{
    const size_t n_message_bits = qcrx_code_message_bits(format->code),
                 n_crc_bytes = options->crc ? CRC32_BYTES : 0;
    if (n_message_bits / 8 <= n_crc_bytes)
        return FAIL(QCRX_ERR_ARGUMENT, "the %zu message bits of %s leave no room for a packet",
                    n_message_bits, options->code.name);
    format->packet_bytes = n_message_bits / 8 - n_crc_bytes;
    format->n_codewords = MAX(options->n_codewords, 1);
    format->filled_codeword_bits = qcrx_code_sent_bits(format->code) + options->n_fill_bits;
    format->n_data_symbols =
        divide_up(format->n_codewords * format->filled_codeword_bits, format->constellation.n_bits);
    if (format->n_data_symbols > FRAMED_MAX_DATA_SYMBOLS)
        return FAIL(QCRX_ERR_ARGUMENT, "%zu codewords of %s take %zu symbols; a frame holds at most %d",
                    format->n_codewords, options->code.name, format->n_data_symbols, FRAMED_MAX_DATA_SYMBOLS);
    format->pilot_spacing = options->pilot_spacing;
    format->n_pilots = format->pilot_spacing ? format->n_data_symbols / format->pilot_spacing : 0;
    format->n_symbols = format->n_sync_symbols + format->n_data_symbols + format->n_pilots;
    return QCRX_OK;
}

qcrx_status framed_format_open(framed_format *format, const framed_options *options)
{
    *format = (framed_format){.crc = options->crc};
    if (options->open_code)
        format->code = ldpc_code_retain(options->open_code);
    else
        TRY(code_settings_open(&format->code, &options->code));
    TRY(choose_modulation(format, options->modulation ? options->modulation : FRAMED_DEFAULT_MODULATION));

    constellation known;
    TRY(choose_known_points(&known, &format->constellation));
    TRY(map_sync_word(format, &known, options->sync_word ? options->sync_word : FRAMED_DEFAULT_SYNC_WORD));
    map_pilots(format, &known);
    TRY(lay_out(format, options));
    map_late_sync_word(format);
    return make_randomiser(format, options);
}

void framed_format_close(framed_format *format)
{
    qcrx_code_close(format->code);
    free(format->flips);
}
