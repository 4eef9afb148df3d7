#include "rx/pipeline/frames/deframer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "rx/pipeline/frames/drift_meter.h"

struct deframer {
    const open_waveform *wave;
    scoreboard *board;
    uint64_t n_packets, n_packet_bytes;
    deframe_counters counters;
    diagnosis diagnosis;
    drift_meter drift;
    double sample_rate_hz;
    uint64_t first_sample; /* Of the latest frame that held anything good. */

    /* The latest frame's packets, each as a waveform_packet and then its bytes. */
    uint8_t *held;
    size_t n_held_bytes, n_taken_bytes, capacity_bytes;
    bool is_out_of_memory, has_run;
};

deframer *deframer_create(const open_waveform *wave, const waveform_options *options, scoreboard *board)
{
    deframer *self = malloc(sizeof *self);
    if (!self)
        return NULL;
    *self = (deframer){.wave = wave, .board = board, .sample_rate_hz = options->sample_rate_hz};
    diagnosis_init(&self->diagnosis, wave, options);
    if (wave->stages->is_packet_radio) {
        /* Its first packet may be long in coming, and a reader at the end of a pipe waits for the header. */
        deframer_make_missing_header(self);
        receiver_status *status = scoreboard_lock(board);
        status->is_packet_radio = true;
        status->deframed = self->counters;
        scoreboard_unlock(board);
    }
    return self;
}

void deframer_destroy(deframer *self)
{
    if (self)
        free(self->held);
    free(self);
}

static bool make_room(deframer *self, size_t n_bytes)
{
    if (n_bytes <= self->capacity_bytes)
        return true;
    uint8_t *grown = realloc(self->held, 2 * n_bytes);
    if (grown) {
        self->held = grown;
        self->capacity_bytes = 2 * n_bytes;
    }
    return grown;
}

static void hold_packet(void *context, const waveform_packet *packet)
{
    deframer *self = context;
    const size_t end = self->n_held_bytes + sizeof *packet + packet->n_bytes;
    if (!make_room(self, end)) {
        self->is_out_of_memory = true;
        self->counters.n_packets_dropped++;
        return;
    }
    memcpy(self->held + self->n_held_bytes, packet, sizeof *packet);
    memcpy(self->held + self->n_held_bytes + sizeof *packet, packet->bytes, packet->n_bytes);
    self->n_held_bytes = end;
    if (!packet->is_file_header) {
        self->n_packets++;
        self->n_packet_bytes += packet->n_bytes;
    }
}

bool deframer_has_packet(const deframer *self)
{
    return self->n_taken_bytes < self->n_held_bytes;
}

received_packet deframer_take_packet(deframer *self)
{
    received_packet packet = {.first_sample = self->first_sample};
    memcpy(&packet.content, self->held + self->n_taken_bytes, sizeof packet.content);
    packet.content.bytes = self->held + self->n_taken_bytes + sizeof packet.content;
    self->n_taken_bytes += sizeof packet.content + packet.content.n_bytes;
    return packet;
}

static void count_codeword(receiver_status *status, bool good, const codeword_history *history)
{
    status->n_frames++;
    status->n_frames_failed += !good;
    status->n_frames_retried += history->n_attempts > 1;
    status->n_iterations += history->n_iterations;
    if (isfinite(history->esn0_db)) {
        status->n_esn0_estimates++;
        status->esn0_sum_db += history->esn0_db;
    }
}

/* The status counts each codeword as a frame, and a frame that has none as one. */
static void count_codewords(receiver_status *status, const open_waveform *wave, const settled_frame *settled)
{
    const waveform_frame *frame = settled->frame;
    if (frame->n_codewords == 0 && (frame->good || !frame->tentative))
        count_codeword(status, frame->good, &(codeword_history){.esn0_db = frame->esn0_db});
    for (size_t i = 0; i < frame->n_codewords; i++) {
        const waveform_codeword *codeword = &frame->codewords[i];
        if (codeword->good || !frame->tentative)
            count_codeword(status, codeword->good, &settled->history[i]);
        if (codeword->good)
            status->n_message_bits += qcrx_code_message_bits(wave->layout.codes[codeword->code]);
    }
}

/* A packet radio's frame counts once. The waveform has counted those that cannot be received. */
static void count_burst(receiver_status *status, const settled_frame *settled, reception_fault fault)
{
    const waveform_frame *frame = settled->frame;
    if (fault == FAULT_UNRELATED || fault == FAULT_UNRECEIVABLE)
        return;
    count_codeword(status, frame->good, &(codeword_history){.esn0_db = frame->esn0_db});
    status->n_frames_retried += settled->was_retried;
    status->n_message_bits += frame->n_good_bits;
    status->n_burst_codewords += frame->n_codewords;
    for (size_t i = 0; i < frame->n_codewords; i++)
        status->n_iterations += settled->history[i].n_iterations;
}

static void count_frame(receiver_status *status, const open_waveform *wave, const settled_frame *settled,
                        reception_fault fault)
{
    const waveform_frame *frame = settled->frame;
    const uint64_t n_before = status->n_frames;
    if (wave->stages->is_packet_radio)
        count_burst(status, settled, fault);
    else
        count_codewords(status, wave, settled);
    if (status->n_frames > n_before) {
        status->ever_locked = true;
        if (n_before == 0)
            status->first_sample_on_air = frame->first_sample;
        status->latest_frame = *frame;
        status->latest_frame.codewords = NULL;
        if (frame->channel.is_measured)
            status->channel = frame->channel;
    }
}

static bool holds_anything_good(const waveform_frame *frame)
{
    bool found = frame->good;
    for (size_t i = 0; i < frame->n_codewords && !found; i++)
        found = frame->codewords[i].good;
    return found;
}

static double measure_drift_hz_per_s(deframer *self, const waveform_frame *frame)
{
    if (self->wave->stages->is_packet_radio) /* Each sender has an offset of its own. */
        return NAN;
    if (holds_anything_good(frame) && isfinite(frame->cfo_hz))
        drift_meter_add(&self->drift, (double)frame->first_sample / self->sample_rate_hz, frame->cfo_hz);
    return drift_meter_hz_per_s(&self->drift);
}

static void post_diagnosis(deframer *self)
{
    scoreboard_lock(self->board)->diagnosed = self->diagnosis.report;
    scoreboard_unlock(self->board);
}

void deframer_end_signal(deframer *self)
{
    const receiver_status *status = scoreboard_lock(self->board);
    const bool locked_without_frames =
        !status->is_packet_radio && status->ever_locked && status->n_frames == 0;
    scoreboard_unlock(self->board);
    diagnosis_end_signal(&self->diagnosis, locked_without_frames);
    post_diagnosis(self);
}

static void hold_file_header(void *context, const waveform_packet *packet)
{
    if (packet->is_file_header)
        hold_packet(context, packet);
}

bool deframer_make_missing_header(deframer *self)
{
    const open_waveform *wave = self->wave;
    if (!self->has_run)
        wave->stages->deframe(wave->state, &(waveform_frame){.kind = FRAME_BREAK},
                              &(packet_writer){hold_file_header, self}, &self->counters);
    self->has_run = true;
    return deframer_has_packet(self);
}

static reception_fault diagnose(deframer *self, const settled_frame *settled, bool has_data)
{
    const open_waveform *wave = self->wave;
    if (!has_data)
        diagnosis_break(&self->diagnosis);
    if (!has_data || !wave->stages->diagnose || settled->was_abandoned)
        return FAULT_UNRELATED;
    const reception_fault fault =
        settled->is_merely_weak ? FAULT_WEAK_SIGNAL : wave->stages->diagnose(wave->state, settled->frame);
    diagnosis_add(&self->diagnosis, settled->frame, fault);
    return fault;
}

qcrx_status deframer_run(deframer *self, const settled_frame *settled)
{
    const open_waveform *wave = self->wave;
    waveform_frame *frame = settled->frame;
    if (frame->kind == FRAME_IDLE || frame->kind == FRAME_RESERVED) {
        diagnosis_add(&self->diagnosis, frame,
                      frame->kind == FRAME_IDLE ? FAULT_DUMMY_FRAMES : FAULT_RESERVED_FRAMES);
        post_diagnosis(self);
        return QCRX_OK;
    }
    const bool has_data = frame->kind == FRAME_DATA;
    if (!settled->was_checked)
        frame->kind = FRAME_BREAK;
    /* A packet that a break or a failed frame lets go was completed by the frame before. */
    if (holds_anything_good(frame) || (has_data && wave->stages->is_packet_radio))
        self->first_sample = frame->first_sample;

    self->has_run = true;
    self->n_held_bytes = self->n_taken_bytes = 0;
    const double began_s = stage_begin(self->board);
    wave->stages->deframe(wave->state, frame, &(packet_writer){hold_packet, self}, &self->counters);
    const reception_fault fault = diagnose(self, settled, has_data);
    if (has_data)
        frame->drift_hz_per_s = measure_drift_hz_per_s(self, frame);
    else
        self->drift = (drift_meter){0};
    stage_end(self->board, STAGE_DEFRAME, began_s);

    receiver_status *status = scoreboard_lock(self->board);
    if (has_data)
        count_frame(status, wave, settled, fault);
    status->n_packets = self->n_packets;
    status->n_packet_bytes = self->n_packet_bytes;
    status->deframed = self->counters;
    status->diagnosed = self->diagnosis.report;
    scoreboard_unlock(self->board);
    return self->is_out_of_memory ? FAIL_OUT_OF_MEMORY() : QCRX_OK;
}
