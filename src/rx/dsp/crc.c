/* A register of any width sits at the top of 32 bits, and takes eight bytes a step, by slicing-by-8
 * (Kounavis and Berry, 2005). */
#include "rx/dsp/crc.h"

#include <pthread.h>

#include "base/bytes.h"

enum { STEP_BYTES = 8 };
enum { DVB_PERIOD_BYTES = 93, DVB_FOLDED_BYTES = 96 }; /* DVB's polynomial divides x^93 + 1. */

/* after[i][b]: the register that byte b and then i zero bytes leave. */
typedef struct {
    uint32_t after[STEP_BYTES][256];
} crc_table;

static crc_table dvb_table, mpeg_table, ieee_table;
static pthread_once_t tables_once = PTHREAD_ONCE_INIT;

static void fill_table(crc_table *table, uint32_t polynomial)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte << 24;
        for (int i = 0; i < STEP_BYTES; i++) {
            for (int bit = 0; bit < 8; bit++)
                crc = crc << 1 ^ (crc >> 31 ? polynomial : 0);
            table->after[i][byte] = crc;
        }
    }
}

/* For a register that shifts down, as it takes each byte's lowest bit first. */
static void fill_reflected_table(crc_table *table, uint32_t polynomial)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int i = 0; i < STEP_BYTES; i++) {
            for (int bit = 0; bit < 8; bit++)
                crc = crc >> 1 ^ (crc & 1 ? polynomial : 0);
            table->after[i][byte] = crc;
        }
    }
}

static void fill_tables(void)
{
    fill_table(&dvb_table, 0xD5000000);
    fill_table(&mpeg_table, 0x04C11DB7);
    fill_reflected_table(&ieee_table, 0xEDB88320);
}

static uint32_t run(const crc_table *table, uint32_t crc, const uint8_t *bytes, size_t n_bytes)
{
    pthread_once(&tables_once, fill_tables);
    for (; n_bytes >= STEP_BYTES; n_bytes -= STEP_BYTES, bytes += STEP_BYTES) {
        /* Only half of the look-ups wait for the step before. */
        const uint32_t early = (uint32_t)load_be(bytes, 4) ^ crc, late = (uint32_t)load_be(bytes + 4, 4);
        crc = 0;
        for (int i = 0; i < 4; i++)
            crc ^= table->after[i][late >> 8 * i & 0xFF] ^ table->after[4 + i][early >> 8 * i & 0xFF];
    }
    for (size_t i = 0; i < n_bytes; i++)
        crc = crc << 8 ^ table->after[0][crc >> 24 ^ bytes[i]];
    return crc;
}

/* Bytes a period apart weigh the same, so they are summed first. That halves a transport packet. */
uint8_t crc8_dvb(const uint8_t *bytes, size_t n_bytes)
{
    uint8_t folded[DVB_FOLDED_BYTES] = {0};
    if (n_bytes > sizeof folded) {
        const size_t n_odd_bytes = n_bytes % DVB_PERIOD_BYTES;
        for (size_t first = n_odd_bytes; first < n_bytes; first += DVB_PERIOD_BYTES)
            for (size_t i = 0; i < DVB_PERIOD_BYTES; i++)
                folded[sizeof folded - DVB_PERIOD_BYTES + i] ^= bytes[first + i];
        for (size_t i = 0; i < n_odd_bytes; i++)
            folded[sizeof folded - n_odd_bytes + i] ^= bytes[i];
        bytes = folded;
        n_bytes = sizeof folded;
    }
    return (uint8_t)(run(&dvb_table, 0, bytes, n_bytes) >> 24);
}

uint32_t crc32_mpeg(const uint8_t *bytes, size_t n_bytes)
{
    return run(&mpeg_table, UINT32_MAX, bytes, n_bytes);
}

uint32_t crc32_ieee(const uint8_t *bytes, size_t n_bytes)
{
    pthread_once(&tables_once, fill_tables);
    uint32_t crc = UINT32_MAX;
    for (; n_bytes >= STEP_BYTES; n_bytes -= STEP_BYTES, bytes += STEP_BYTES) {
        const uint32_t early = (uint32_t)load_le(bytes, 4) ^ crc, late = (uint32_t)load_le(bytes + 4, 4);
        crc = 0;
        for (int i = 0; i < 4; i++)
            crc ^= ieee_table.after[3 - i][late >> 8 * i & 0xFF] ^
                   ieee_table.after[7 - i][early >> 8 * i & 0xFF];
    }
    for (size_t i = 0; i < n_bytes; i++)
        crc = crc >> 8 ^ ieee_table.after[0][(crc ^ bytes[i]) & 0xFF];
    return ~crc;
}
