#include "rx/wifi/frame.h"

#include <math.h>

#include "base/arith.h"

enum { LONGEST_HE_LSIG_LENGTH = 4093 };

/* The largest is HE in its densest mode, for as long as L-SIG allows. */
void wifi_frame_limits(wifi_width width, waveform_layout *layout)
{
    wifi_ppdu largest = {.format = WIFI_HE,
                         .width = width,
                         .mcs = wifi_n_mcs(WIFI_HE, width, true) - 1,
                         .guard = WIFI_GUARD,
                         .he_ltf_size = 2,
                         .is_ldpc = true,
                         .is_ampdu = true,
                         .lsig_length = LONGEST_HE_LSIG_LENGTH,
                         .last_quarters = 4};
    wifi_ppdu_from_header(&largest);
    layout->max_codewords = wifi_count_codewords(&largest);
    layout->max_borrowed_bytes = wifi_psdu_bytes(&largest);
}

static void plan_demapping(wifi_frame *frame)
{
    wifi_ppdu *ppdu = &frame->reception.ppdu;
    frame->with_other_count = *ppdu;
    frame->has_other_count = wifi_ppdu_follow_lsig(ppdu);
    frame->first_attempt = 0;
    frame->place.n_samples = MAX(ppdu->n_samples, frame->with_other_count.n_samples) + WIFI_DEMOD_MARGIN;
    frame->base.n_borrowed_codewords = wifi_count_codewords(ppdu);
    frame->base.n_borrowed_bytes = MAX(wifi_psdu_bytes(ppdu), wifi_psdu_bytes(&frame->with_other_count));
}

void wifi_frame_describe(wifi_frame *frame, const tracked_frame *tracked)
{
    const wifi_header *header = &tracked->header;
    frame->base.kind = FRAME_DATA;
    frame->base.first_sample = tracked->first_sample;
    frame->base.cfo_hz = header->cfo_hz;
    frame->base.tentative = header->is_doubtful || header->kind != WIFI_KIND_RECEIVABLE;
    frame->place = (frame_place){.width = header->ppdu.width,
                                 .start = header->start,
                                 .offset_hz = header->offset_hz + header->cfo_hz,
                                 .level = header->level,
                                 .first_readable = tracked->first_readable,
                                 .readable_end = tracked->readable_end};
    frame->reception = (wifi_reception){
        .kind = header->kind,
        .ppdu = header->ppdu,
        .is_cut = tracked->is_cut,
        .offset_hz = header->offset_hz,
        .signal_dbfs = 10 * log10f(header->power) - 20 * log10f(header->level.gain),
    };
    if (header->kind == WIFI_KIND_RECEIVABLE)
        plan_demapping(frame);
}

static const int8_t *demodulate(wifi_frame *frame, const wifi_frame_tools *tools, unsigned attempt)
{
    const wifi_reception *reception = &frame->reception;
    if (attempt == WIFI_DEMOD_ATTEMPTS)
        return NULL;
    const tuned_frame tuned = wifi_tune_frame(tools->tuner, &frame->base.input, &frame->place);
    wifi_demod_input input = {.ppdu = &reception->ppdu, .samples = tuned.samples, .cfo_hz = tuned.cfo_hz};
    if (attempt > 0) {
        input.n_known = wifi_psdu_known_bits(reception->psdu, tools->codes, &frame->base, tools->known_signs);
        input.known_signs = tools->known_signs;
    }
    const int8_t *llr = wifi_demodulate(tools->demodulator, &input, attempt, &frame->history, &frame->base);
    if (llr) /* The demodulator knows only what the mixer left. */
        frame->base.cfo_hz += frame->place.offset_hz - reception->offset_hz - tuned.cfo_hz;
    return llr;
}

bool wifi_frame_demap(wifi_frame *frame, const wifi_frame_tools *tools, unsigned attempt)
{
    wifi_reception *reception = &frame->reception;
    if (reception->kind != WIFI_KIND_RECEIVABLE)
        return attempt == 0; /* So it reaches deframe as data, to be counted. */
    if (attempt == 0) {
        reception->psdu = wifi_psdu_place(frame->base.borrowed_memory, &reception->ppdu);
        wifi_ppdu_describe(&reception->ppdu, frame->base.mode, sizeof frame->base.mode);
    }
    const int8_t *llr = demodulate(frame, tools, attempt - frame->first_attempt);
    if (!llr && attempt > 0 && frame->has_other_count && wifi_psdu_harvest(reception->psdu)->n_good == 0) {
        frame->has_other_count = false;
        frame->first_attempt = attempt;
        reception->ppdu = frame->with_other_count;
        llr = demodulate(frame, tools, 0);
    }
    if (llr)
        wifi_psdu_load(reception->psdu, &reception->ppdu, llr, &frame->base);
    return llr || attempt == 0; /* One that cannot be demodulated is counted too. */
}

bool wifi_frame_check(wifi_frame *frame)
{
    return frame->reception.psdu && wifi_psdu_check(frame->reception.psdu, &frame->base);
}
