/* What qcrx tx --waveform wifi takes as its payload: a pcap file, or any other bytes. */
#include <string.h>

#include "base/arith.h"
#include "fuzz.h"
#include "rx/wifi/bits/mpdu.h"
#include "rx/wifi/transmit/mpdu_source.h"

typedef struct {
    const uint8_t *bytes;
    size_t n_left;
} memory_file;

static qcrx_status read_memory(void *context, uint8_t *bytes, size_t n_bytes, size_t *n_read)
{
    memory_file *file = context;
    *n_read = MIN(n_bytes, file->n_left);
    memcpy(bytes, file->bytes, *n_read);
    file->bytes += *n_read;
    file->n_left -= *n_read;
    return QCRX_OK;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t n_bytes)
{
    memory_file file = {bytes, n_bytes};
    const transmitter_options options = {.input = {read_memory, &file}};
    mpdu_source *source;
    REQUIRE(mpdu_source_create(&source, &options, (wifi_range){WIFI_MIN_MADE_MPDU_BYTES, 200}) == QCRX_OK);
    for (wifi_source_mpdu mpdu; mpdu_source_peek(source, &mpdu) == QCRX_OK && mpdu.bytes;
         mpdu_source_take(source))
        REQUIRE(mpdu.n_bytes >= WIFI_MIN_MPDU_BYTES && wifi_fcs_holds(mpdu.bytes, mpdu.n_bytes));
    mpdu_source_destroy(source);
    return 0;
}
