/* The receiver's last stage: frames to a radiotap pcap, to counts by kind, and to a diagnosis. */
#pragma once

#include "rx/wifi/bits/psdu.h"
#include "rx/wifi/format/sig.h"

/* What the last stage needs of a frame beyond its waveform_frame, whose first_sample is the L-STF's first. */
typedef struct {
    wifi_kind kind;
    wifi_ppdu ppdu;
    wifi_psdu *psdu;   /* NULL unless it is receivable. */
    bool is_cut;       /* By the start or the end of the input, or by a gap. */
    double offset_hz;  /* Its centre above frequency_offset_hz: not 0 if it is narrower than the channel. */
    float signal_dbfs; /* Mean power against a full-scale sample's, or NaN. */
} wifi_reception;

typedef struct {
    uint64_t ns;        /* Of the first sample, since 1970. */
    bool follows_clock; /* It is when the samples arrive. */
} wifi_start_time;

/* What the samples do not tell. All zeros: nothing is known. */
typedef struct {
    double center_frequency_hz;
    wifi_start_time start_time;
} wifi_capture_facts;

typedef struct wifi_output wifi_output;

wifi_output *wifi_output_create(const waveform_options *options,
                                const wifi_capture_facts *facts); /* NULL means out of memory. */
void wifi_output_destroy(wifi_output *output);                    /* Accepts NULL. */

/* For deframe, with every frame. `reception` is NULL for a break that track did not emit as data. */
void wifi_output_deframe(wifi_output *output, const waveform_frame *frame, const wifi_reception *reception,
                         const packet_writer *packets, deframe_counters *counters);

/* For diagnose and explain. The fault is that of the latest frame. */
reception_fault wifi_output_diagnose(const wifi_output *output);
void wifi_output_explain(const wifi_output *output, reception_fault fault, char *text, size_t capacity);
