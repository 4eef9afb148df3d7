#include "rx/pipeline/status/diagnosis.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    FEW_FRAMES = 4,     /* Make a spell before any output, and at the end. */
    MANY_FRAMES = 8,    /* Make one amid good output. */
    MEMORY_FRAMES = 64, /* Weights halve after so many, so that a new cause can take over. */
    TAKEOVER_RATIO = 2, /* What it needs once the old one has been told. */
};

static const double ORDINARY_SPELL_S = 2, LEAST_QUIET_S = 10, MOST_QUIET_S = 3600;

/* A frame that failed may have been the one that was wanted, so it outweighs those that only lack packets. */
static const struct {
    const char *name;
    double weight;
    bool is_ordinary; /* A healthy carrier has such frames too, so only time makes them a cause. */
} faults[N_FAULTS] = {
    [FAULT_NO_LOCK] = {"no_lock", 0, false},
    [FAULT_NO_WHOLE_FRAME] = {"no_whole_frame", 0, false},
    [FAULT_DUMMY_FRAMES] = {"dummy_frames", 1, true},
    [FAULT_RESERVED_FRAMES] = {"reserved_frames", 2, true},
    [FAULT_WEAK_SIGNAL] = {"weak_signal", 128, false},
    [FAULT_UNDECODABLE] = {"undecodable", 128, false},
    [FAULT_FRAME_CHECK] = {"frame_check", 128, false},
    [FAULT_OTHER_STREAM] = {"other_stream", 8, true},
    [FAULT_OTHER_PAYLOAD] = {"other_payload", 64, true},
    [FAULT_NO_WHOLE_PACKET] = {"no_whole_packet", 4, true},
    [FAULT_PACKETS_FLAGGED] = {"packets_flagged", 256, false},
    [FAULT_PACKETS_DROPPED] = {"packets_dropped", 64, false},
    [FAULT_UNRECEIVABLE] = {"unreceivable_frames", 64, true},
};

const char *fault_name(reception_fault fault)
{
    return faults[fault].name;
}

void diagnosis_init(diagnosis *self, const open_waveform *wave, const waveform_options *options)
{
    *self = (diagnosis){.wave = wave, .sample_rate_hz = options->sample_rate_hz, .log = options->log};
}

/* Counting. */

static void note_level(fault_tally *tally, const waveform_frame *frame)
{
    if (tally->n_frames == 1 || frame->needed_esn0_db < tally->needed_esn0_db ||
        ++tally->n_frames_since_mode > MEMORY_FRAMES) {
        memcpy(tally->mode, frame->mode, sizeof tally->mode);
        tally->needed_esn0_db = frame->needed_esn0_db;
        tally->esn0_sum_db = tally->n_esn0_estimates = tally->n_frames_since_mode = 0;
    }
    if (isfinite(frame->esn0_db) && frame->needed_esn0_db == tally->needed_esn0_db) {
        tally->esn0_sum_db += frame->esn0_db;
        tally->n_esn0_estimates++;
    }
}

static void count_fault(spell *now, const waveform_frame *frame, reception_fault fault)
{
    if (++now->n_frames % MEMORY_FRAMES == 0)
        for (size_t i = 0; i < N_FAULTS; i++)
            now->of[i].weight /= 2;
    fault_tally *tally = &now->of[fault];
    tally->n_frames++;
    tally->weight += faults[fault].weight;
    note_level(tally, frame);
    const fault_tally *cause = &now->of[now->cause];
    if (tally->weight > (cause->is_told ? TAKEOVER_RATIO : 1) * cause->weight)
        now->cause = fault;
}

static bool has_lasted(const diagnosis *self, uint64_t n_least_frames)
{
    const spell *now = &self->spell;
    const fault_tally *tally = &now->of[now->cause];
    /* An ACM carrier has runs of frames that are meant for a larger dish. */
    const bool is_for_others =
        now->cause == FAULT_WEAK_SIGNAL && self->has_output && tally->needed_esn0_db > self->output_needs_db;
    /* A packet radio also hears distant senders, and collisions. */
    const bool is_shared = self->wave->stages->is_packet_radio;
    const bool is_ordinary =
        faults[now->cause].is_ordinary || is_for_others || (is_shared && self->has_output);
    return tally->n_frames >= n_least_frames && (!is_ordinary || now->seconds >= ORDINARY_SPELL_S);
}

/* Wording. */

static void word_reason(diagnosis *self)
{
    const reception_fault cause = self->report.fault = self->spell.cause;
    const fault_tally *tally = &self->spell.of[cause];
    const double esn0_db = tally->n_esn0_estimates ? tally->esn0_sum_db / tally->n_esn0_estimates : NAN;
    char *text = self->report.reason;
    const size_t capacity = sizeof self->report.reason;
    size_t n_used = 0;
    if (cause == FAULT_NO_WHOLE_FRAME)
        snprintf(text, capacity, "the input ended before a frame was whole");
    else if (cause == FAULT_DUMMY_FRAMES)
        snprintf(text, capacity, "the carrier holds only dummy frames: its sender has no data");
    else if (cause == FAULT_RESERVED_FRAMES)
        snprintf(text, capacity, "the carrier's frames are in modes that the standard reserves");
    else if (cause == FAULT_WEAK_SIGNAL && isnan(esn0_db))
        snprintf(text, capacity, "the frames of %s are silent; check the source", tally->mode);
    else if (cause == FAULT_WEAK_SIGNAL)
        snprintf(text, capacity, "%s: Es/N0 is %.1f dB, and %s needs about %.1f dB",
                 esn0_db < tally->needed_esn0_db ? "the signal is too weak" : "the margin is too small",
                 esn0_db, tally->mode, tally->needed_esn0_db);
    else if (cause == FAULT_UNDECODABLE)
        n_used = (size_t)snprintf(text, capacity,
                                  "%s does not decode, at an Es/N0 of %.1f dB where it needs about %.1f dB: ",
                                  tally->mode, esn0_db, tally->needed_esn0_db);
    if (cause >= FAULT_UNDECODABLE)
        self->wave->stages->explain(self->wave->state, cause, text + n_used, capacity - n_used);
}

static void tell(diagnosis *self, bool is_last_word)
{
    const reception_fault cause = self->spell.cause;
    const double now_s = (double)self->latest_sample / self->sample_rate_hz;
    if (self->spell.of[cause].is_told || (now_s < self->quiet[cause].until_s && !is_last_word))
        return;
    self->spell.of[cause].is_told = true;
    const bool waveform_has_told = cause == FAULT_OTHER_PAYLOAD && self->quiet[cause].next_s == 0;
    self->quiet[cause].until_s = now_s + self->quiet[cause].next_s;
    self->quiet[cause].next_s = fmin(fmax(2 * self->quiet[cause].next_s, LEAST_QUIET_S), MOST_QUIET_S);
    if (waveform_has_told)
        return;
    self->has_warned = true;
    log_line(&self->log, "%s, but %s", self->wave->stages->is_packet_radio ? "frames are heard" : "locked",
             self->report.reason);
}

static void end_spell(diagnosis *self)
{
    if (self->spell.cause != FAULT_NONE)
        memset(self->spell.of, 0, sizeof self->spell.of);
    self->spell.cause = FAULT_NONE;
    self->spell.seconds = self->spell.n_frames = 0;
    self->has_warned = false;
}

void diagnosis_add(diagnosis *self, const waveform_frame *frame, reception_fault fault)
{
    if (self->follows_frame && frame->first_sample > self->latest_sample)
        self->spell.seconds += (double)(frame->first_sample - self->latest_sample) / self->sample_rate_hz;
    self->latest_sample = frame->first_sample;
    self->follows_frame = true;
    if (fault == FAULT_UNRELATED)
        return;
    self->report.fault = FAULT_NONE;
    self->report.reason[0] = '\0';
    if (fault == FAULT_NONE) {
        if (self->has_warned)
            log_line(&self->log, "good packets are coming out");
        self->has_output = true;
        self->output_needs_db = frame->needed_esn0_db;
        end_spell(self);
        return;
    }
    count_fault(&self->spell, frame, fault);
    const bool is_due = has_lasted(self, self->has_output ? MANY_FRAMES : FEW_FRAMES);
    if (is_due || !self->has_output)
        word_reason(self);
    if (is_due)
        tell(self, false);
}

void diagnosis_break(diagnosis *self)
{
    self->follows_frame = false;
}

void diagnosis_end_signal(diagnosis *self, bool locked_without_frames)
{
    if (locked_without_frames && self->spell.cause == FAULT_NONE)
        self->spell.cause = FAULT_NO_WHOLE_FRAME;
    if (self->spell.cause != FAULT_NONE && (!self->has_output || has_lasted(self, FEW_FRAMES))) {
        word_reason(self);
        tell(self, true);
    }
    end_spell(self);
    self->has_output = false;
    memset(self->quiet, 0, sizeof self->quiet);
}
