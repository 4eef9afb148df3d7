#include "rx/wifi/transmit/aggregator.h"

#include <inttypes.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/waveform.h"
#include "rx/wifi/bits/mpdu.h"

/* Where an MPDU would start, after n_used bytes. */
static size_t place_after(const wifi_ppdu *mode, size_t n_used)
{
    return mode->is_ampdu ? round_up(n_used, WIFI_DELIMITER_BYTES) + WIFI_DELIMITER_BYTES : 0;
}

static bool fits(const wifi_ppdu *mode, size_t n_used, size_t n_bytes)
{
    const size_t most = mode->format == WIFI_HT ? WIFI_MAX_HT_AGGREGATED_BYTES : WIFI_MAX_AGGREGATED_BYTES;
    wifi_ppdu trial = *mode;
    return (!mode->is_ampdu || n_bytes <= most) &&
           wifi_ppdu_for_payload(&trial, place_after(mode, n_used) + n_bytes);
}

size_t wifi_most_mpdu_bytes(const wifi_ppdu *mode)
{
    size_t most = 0;
    for (size_t step = 1 << 16; step > 0; step /= 2)
        most += fits(mode, 0, most + step) ? step : 0;
    return most;
}

static qcrx_status refuse_mpdu(const wifi_ppdu *mode, const wifi_source_mpdu *mpdu)
{
    char name[FRAME_MODE_BYTES];
    wifi_ppdu_describe(mode, name, sizeof name);
    return FAIL(QCRX_ERR_INPUT, "MPDU %" PRIu64 " has %zu bytes, but a frame of %s holds at most %zu",
                mpdu->number, mpdu->n_bytes, name, wifi_most_mpdu_bytes(mode));
}

static void append(wifi_sent_psdu *psdu, const wifi_ppdu *mode, const wifi_source_mpdu *mpdu)
{
    const size_t first = place_after(mode, psdu->n_used_bytes);
    memset(psdu->bytes + psdu->n_used_bytes, 0, first - psdu->n_used_bytes);
    memcpy(psdu->bytes + first, mpdu->bytes, mpdu->n_bytes);
    psdu->mpdus[psdu->n_mpdus].first = first;
    psdu->mpdus[psdu->n_mpdus++].n_bytes = mpdu->n_bytes;
    psdu->n_used_bytes = first + mpdu->n_bytes;
}

/* VHT and HE mark an MPDU that comes alone as the end of the frame, and fill the frame with empty delimiters.
 */
static void write_delimiters(wifi_sent_psdu *psdu, const wifi_ppdu *ppdu)
{
    const bool is_single = ppdu->format >= WIFI_VHT && psdu->n_mpdus == 1;
    for (size_t i = 0; i < psdu->n_mpdus; i++)
        wifi_write_delimiter(psdu->bytes + psdu->mpdus[i].first - WIFI_DELIMITER_BYTES,
                             psdu->mpdus[i].n_bytes, is_single);
    memset(psdu->bytes + psdu->n_used_bytes, 0, ppdu->psdu_bytes - psdu->n_used_bytes);
    for (size_t end = place_after(ppdu, psdu->n_used_bytes); end <= ppdu->psdu_bytes;
         end += WIFI_DELIMITER_BYTES)
        wifi_write_delimiter(psdu->bytes + end - WIFI_DELIMITER_BYTES, 0, true);
}

qcrx_status wifi_aggregate(wifi_sent_psdu *psdu, wifi_ppdu *ppdu, mpdu_source *source, size_t n_most)
{
    psdu->n_mpdus = psdu->n_used_bytes = 0;
    while (psdu->n_mpdus < (ppdu->is_ampdu ? n_most : 1)) {
        wifi_source_mpdu mpdu;
        TRY(mpdu_source_peek(source, &mpdu));
        if (!mpdu.bytes)
            break;
        if (!fits(ppdu, psdu->n_used_bytes, mpdu.n_bytes)) {
            if (psdu->n_mpdus == 0)
                return refuse_mpdu(ppdu, &mpdu);
            break;
        }
        append(psdu, ppdu, &mpdu);
        mpdu_source_take(source);
    }
    if (wifi_ppdu_for_payload(ppdu, psdu->n_used_bytes) && ppdu->is_ampdu)
        write_delimiters(psdu, ppdu);
    return QCRX_OK;
}
