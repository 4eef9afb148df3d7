#include "rx/wifi/transmit/feint.h"

#include "base/arith.h"
#include "rx/wifi/format/sig_fields.h"

enum { RESERVED_HT_MCS = 127, RESERVED_MCS = 15, FIRST_TWO_STREAM_MCS = 8 };

/* A kind takes every edit that is listed for it. */
static const struct {
    wifi_format format;
    wifi_kind kind;
    const sig_field *field; /* NULL: wifi_feign does it. */
    unsigned value;
} edits[] = {
    {WIFI_HT, WIFI_KIND_STREAMS, &ht_sig.mcs, FIRST_TWO_STREAM_MCS},
    {WIFI_HT, WIFI_KIND_HT_DUPLICATE, &ht_sig.mcs, HT_DUPLICATE_MCS},
    {WIFI_HT, WIFI_KIND_SOUNDING, &ht_sig.length, 0},
    {WIFI_HT, WIFI_KIND_SOUNDING, &ht_sig.not_sounding, 0},
    {WIFI_HT, WIFI_KIND_INVALID, &ht_sig.mcs, RESERVED_HT_MCS},
    {WIFI_VHT, WIFI_KIND_STREAMS, &vht_sig_a.more_streams, 1},
    {WIFI_VHT, WIFI_KIND_MULTI_USER, &vht_sig_a.group_id, 1},
    {WIFI_VHT, WIFI_KIND_160_MHZ, &vht_sig_a.width, SIG_WIDTH_160_MHZ},
    {WIFI_VHT, WIFI_KIND_STBC, &vht_sig_a.stbc, 1},
    {WIFI_VHT, WIFI_KIND_STBC, &vht_sig_a.more_streams, 1},
    {WIFI_VHT, WIFI_KIND_SOUNDING, NULL, 0},
    {WIFI_VHT, WIFI_KIND_INVALID, &vht_sig_a.mcs, RESERVED_MCS},
    {WIFI_HE, WIFI_KIND_STREAMS, &he_sig_a.more_streams, 1},
    {WIFI_HE, WIFI_KIND_MULTI_USER, NULL, 0},
    {WIFI_HE, WIFI_KIND_EXTENDED_RANGE, NULL, 0},
    {WIFI_HE, WIFI_KIND_160_MHZ, &he_sig_a.width, SIG_WIDTH_160_MHZ},
    {WIFI_HE, WIFI_KIND_STBC, &he_sig_a.stbc, 1},
    {WIFI_HE, WIFI_KIND_STBC, &he_sig_a.more_streams, 1},
    {WIFI_HE, WIFI_KIND_DCM, &he_sig_a.dcm, 1},
    {WIFI_HE, WIFI_KIND_MIDAMBLES, &he_sig_a.doppler, 1},
    {WIFI_HE, WIFI_KIND_HE_1X_LTF, &he_sig_a.ltf_and_guard, HE_1X_GUARD_16},
    {WIFI_HE, WIFI_KIND_SOUNDING, NULL, 0},
    {WIFI_HE, WIFI_KIND_INVALID, &he_sig_a.mcs, RESERVED_MCS},
};

bool wifi_can_feign(wifi_format format, wifi_kind kind)
{
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        if (edits[i].format == format && edits[i].kind == kind)
            return true;
    return false;
}

void wifi_feign(wifi_outgoing *frame, wifi_kind kind)
{
    wifi_ppdu *ppdu = &frame->ppdu;
    if (kind == WIFI_KIND_SOUNDING) {
        ppdu->n_symbols = 0;
        ppdu->n_samples = ppdu->data_start;
        ppdu->lsig_length = wifi_spoofed_length(ppdu);
    }
    if (ppdu->format == WIFI_HE && (kind == WIFI_KIND_MULTI_USER || kind == WIFI_KIND_EXTENDED_RANGE))
        ppdu->lsig_length++;
    frame->is_extended_range = kind == WIFI_KIND_EXTENDED_RANGE;
    if (ppdu->format == WIFI_HE && (kind == WIFI_KIND_STBC || kind == WIFI_KIND_DCM)) {
        sig_set(&frame->sig, he_sig_a.stbc, 0); /* Together they would name a guard interval. */
        sig_set(&frame->sig, he_sig_a.dcm, 0);
    }
    for (size_t i = 0; i < COUNT_OF(edits); i++)
        if (edits[i].format == ppdu->format && edits[i].kind == kind && edits[i].field)
            sig_set(&frame->sig, *edits[i].field, edits[i].value);
    frame->sig = wifi_seal_sig(ppdu->format, frame->sig);
}
