#include "rx/wifi/bits/output.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/bytes.h"
#include "rx/wifi/bits/radiotap.h"

/* The counters' places: each kind but WIFI_KIND_RECEIVABLE has the one below its number. */
enum { CUT_PLACE = WIFI_N_KINDS - 1, N_PLACES };
_Static_assert((int)N_PLACES < (int)MAX_UNRECEIVABLE_KINDS, "every kind must have its place");

static const double SAME_START_S = 1e-6;

/* So far above what a mode needs, noise no longer explains a failure. */
static const float USUAL_LOSS_DB = 3;

/* A wide transmitter may send a legacy frame in each of its subchannels, and each copy is received. */
typedef struct {
    uint64_t first_sample;
    size_t n_bytes;
    bool is_good;
    uint64_t fcs;
} legacy_frame;

struct wifi_output {
    double sample_rate_hz, offset_hz;
    wifi_capture_facts facts;
    bool has_started;
    uint32_t n_ampdus;
    legacy_frame recent[1 << WIFI_80_MHZ]; /* The latest, in a ring. */
    size_t n_legacy_frames;
    reception_fault fault;
    uint64_t n_since_packet[N_PLACES];
    uint8_t record[WIFI_MAX_RECORD_BYTES];
};

wifi_output *wifi_output_create(const waveform_options *options, const wifi_capture_facts *facts)
{
    wifi_output *output = calloc(1, sizeof *output);
    if (!output)
        return NULL;
    output->sample_rate_hz = options->sample_rate_hz;
    output->facts = *facts;
    output->offset_hz = options->frequency_offset_hz;
    return output;
}

void wifi_output_destroy(wifi_output *output)
{
    free(output);
}

static void start(wifi_output *output, const packet_writer *packets, deframe_counters *counters)
{
    wifi_write_file_header(packets);
    for (wifi_kind kind = WIFI_KIND_BAD_CRC; kind < WIFI_N_KINDS; kind++)
        counters->unreceivable_kinds[kind - 1] = wifi_kind_key(kind);
    counters->unreceivable_kinds[CUT_PLACE] = "cut_short";
    output->has_started = true;
}

static reception_fault count_unreceivable(wifi_output *output, size_t place, deframe_counters *counters)
{
    counters->n_unreceivable[place]++;
    output->n_since_packet[place]++;
    return FAULT_UNRECEIVABLE;
}

/* A frame that failed is taken for a copy if its start and its length agree. Remembers any other that counts.
 */
static bool is_copy(wifi_output *output, const waveform_frame *frame, const wifi_reception *reception)
{
    if (reception->ppdu.format != WIFI_LEGACY)
        return false;
    const wifi_harvest *harvest = wifi_psdu_harvest(reception->psdu);
    legacy_frame ours = {.first_sample = frame->first_sample,
                         .n_bytes = reception->ppdu.psdu_bytes,
                         .is_good = harvest->n_good > 0};
    if (ours.is_good)
        ours.fcs =
            load_le(harvest->clear + harvest->good->first + ours.n_bytes - WIFI_FCS_BYTES, WIFI_FCS_BYTES);
    for (const legacy_frame *other = output->recent; other < output->recent + COUNT_OF(output->recent);
         other++) {
        const double apart_s =
            fabs((double)ours.first_sample - (double)other->first_sample) / output->sample_rate_hz;
        if (apart_s <= SAME_START_S && other->n_bytes == ours.n_bytes &&
            (!ours.is_good || (other->is_good && other->fcs == ours.fcs)))
            return true;
    }
    if (ours.is_good || !frame->tentative)
        output->recent[output->n_legacy_frames++ % COUNT_OF(output->recent)] = ours;
    return false;
}

static uint64_t elapsed_ns(const wifi_output *output, const run_origin *run, uint64_t sample)
{
    const long double ns = 1e9L * ((long double)sample + run->n_lost) / output->sample_rate_hz;
    return (uint64_t)llroundl(fminl(ns, 0x1p62L));
}

/* A gap may have been longer than was told, so the clock is read anew for each run. Time never steps back. */
static void follow_clock(wifi_output *output, const run_origin *run)
{
    const uint64_t start_ns =
        run->arrival_ns - MIN(elapsed_ns(output, run, run->first_sample), run->arrival_ns);
    output->facts.start_time.ns = MAX(output->facts.start_time.ns, start_ns);
}

static void write_mpdus(wifi_output *output, const waveform_frame *frame, const wifi_reception *reception,
                        const packet_writer *packets)
{
    const wifi_harvest *harvest = wifi_psdu_harvest(reception->psdu);
    if (output->facts.start_time.follows_clock)
        follow_clock(output, &frame->run);
    const double centre_hz = output->facts.center_frequency_hz;
    wifi_record_info info = {
        .ppdu = &reception->ppdu,
        .elapsed_ns = elapsed_ns(output, &frame->run, frame->first_sample),
        .frequency_hz = centre_hz != 0 ? centre_hz + output->offset_hz + reception->offset_hz : 0,
        .has_levels = isfinite(reception->signal_dbfs) && isfinite(frame->esn0_db),
        .ampdu_number = output->n_ampdus,
    };
    info.time_ns = output->facts.start_time.ns + info.elapsed_ns;
    /* What was measured is their sum. */
    info.noise_dbfs = reception->signal_dbfs - 10 * log10f(1 + powf(10, frame->esn0_db / 10));
    info.signal_dbfs = info.noise_dbfs + frame->esn0_db;
    for (size_t i = 0; i < harvest->n_good; i++) {
        const bool is_last_good = i + 1 == harvest->n_good;
        info.knows_last = !is_last_good || harvest->n_lost == 0;
        info.is_last = is_last_good && info.knows_last;
        wifi_write_record(packets, &info, harvest->clear + harvest->good[i].first, harvest->good[i].n_bytes,
                          output->record);
    }
    output->n_ampdus += reception->ppdu.is_ampdu;
    memset(output->n_since_packet, 0, sizeof output->n_since_packet);
}

static reception_fault deliver(wifi_output *output, const waveform_frame *frame,
                               const wifi_reception *reception, const packet_writer *packets,
                               deframe_counters *counters)
{
    if (reception->kind == WIFI_KIND_BAD_CRC && reception->is_cut)
        return count_unreceivable(output, CUT_PLACE, counters);
    if (reception->kind != WIFI_KIND_RECEIVABLE)
        return count_unreceivable(output, reception->kind - 1, counters);
    if (!reception->psdu || is_copy(output, frame, reception))
        return FAULT_UNRELATED;
    const wifi_harvest *harvest = wifi_psdu_harvest(reception->psdu);
    if (harvest->n_good > 0) {
        write_mpdus(output, frame, reception, packets);
        counters->n_packets_dropped += harvest->n_lost;
        return FAULT_NONE;
    }
    if (frame->tentative)
        return FAULT_UNRELATED;
    if (reception->is_cut)
        return count_unreceivable(output, CUT_PLACE, counters);
    counters->n_packets_dropped += MAX(harvest->n_lost, 1);
    if (wifi_psdu_has_wrong_content(reception->psdu))
        return FAULT_FRAME_CHECK;
    return frame->esn0_db >= frame->needed_esn0_db + USUAL_LOSS_DB ? FAULT_UNDECODABLE : FAULT_WEAK_SIGNAL;
}

void wifi_output_deframe(wifi_output *output, const waveform_frame *frame, const wifi_reception *reception,
                         const packet_writer *packets, deframe_counters *counters)
{
    if (!output->has_started)
        start(output, packets, counters);
    output->fault = reception ? deliver(output, frame, reception, packets, counters) : FAULT_UNRELATED;
}

reception_fault wifi_output_diagnose(const wifi_output *output)
{
    return output->fault;
}

static void explain_unreceivable(const wifi_output *output, char *text, size_t capacity)
{
    size_t commonest = 0;
    for (size_t place = 0; place < N_PLACES; place++)
        if (output->n_since_packet[place] > output->n_since_packet[commonest])
            commonest = place;
    const wifi_kind kind = (wifi_kind)(commonest + 1);
    if (commonest == CUT_PLACE)
        snprintf(text, capacity, "they are cut short, by gaps or by the input's ends");
    else if (kind == WIFI_KIND_BAD_CRC)
        snprintf(text, capacity,
                 "their headers cannot be read: the signal is too weak, or `sample-rate` is a little wrong");
    else if (kind == WIFI_KIND_TOO_WIDE)
        snprintf(text, capacity,
                 "they are wider than the channel received: check `bandwidth`, `sample-rate` and "
                 "`frequency-offset`");
    else
        snprintf(text, capacity, "they are of a kind that cannot be received: %s", wifi_kind_name(kind));
}

void wifi_output_explain(const wifi_output *output, reception_fault fault, char *text, size_t capacity)
{
    if (fault == FAULT_UNRECEIVABLE)
        explain_unreceivable(output, text, capacity);
    else if (fault == FAULT_FRAME_CHECK)
        snprintf(text, capacity, "no FCS holds, though their codewords decode: the sender may add none");
    else
        snprintf(text, capacity,
                 "no FCS holds; suspect collisions, lost samples, overload, or a sender that adds none");
}
