/* A kind of receiver does the work and never waits; receiver_calls.c adds the waiting. */
#pragma once

#include "base/sample_format.h"
#include "rx/pipeline/frames/deframer.h"
#include "rx/pipeline/sample_ring.h"

typedef enum {
    CARRIERS_ONE,       /* That at the signal's frequency offset. */
    CARRIERS_STRONGEST, /* One too, wherever it lies. */
    CARRIERS_LISTED,
    CARRIERS_ALL,
} carrier_choice;

enum { MAX_CARRIERS = 256 }; /* On the air at once. */

typedef struct {
    carrier_choice choice;
    size_t n_offsets;
    double offsets_hz[MAX_CARRIERS];
} carrier_selection;

static inline bool takes_several(const carrier_selection *carriers)
{
    return carriers->choice == CARRIERS_LISTED || carriers->choice == CARRIERS_ALL;
}

/* A receiver that works for another wakes that one's threads. */
typedef struct {
    doorbell *has_room, *has_output;
} receiver_bells;

typedef struct {
    const waveform *waveform;
    waveform_options signal; /* What its `own` points to must outlive the receiver. */
    carrier_selection carriers;
    sample_format format;
    size_t memory_bytes; /* For the queues; 0 for the default. */
    bool times_stages;
    receiver_bells owner; /* NULLs for one that works for nobody. */
} receiver_options;

typedef enum {
    PULLED_PACKET,  /* Its bytes are valid until the next pull. */
    PULLED_NOTHING, /* The deadline has passed. */
    PULLED_FLUSH,
} pull_outcome;

typedef struct receiver receiver;

/* As the functions of the same names in receiver_calls.h. */
typedef struct {
    void *(*room)(receiver *rx, size_t *max_samples);
    void (*copy_in)(receiver *rx, void *room, const void *from, size_t n_bytes);
    void (*commit)(receiver *rx, size_t n_samples);
    void (*mark_gap)(receiver *rx, uint64_t n_lost);
    void (*end_signal)(receiver *rx);
    void (*flush)(receiver *rx);
    bool (*has_room)(receiver *rx);

    qcrx_status (*pull)(receiver *rx, received_packet *packet, pull_outcome *outcome);
    bool (*has_output)(receiver *rx); /* A pull would do something. */

    qcrx_status (*failure)(const receiver *rx);
    bool (*has_failed)(const receiver *rx);
    void (*get_status)(receiver *rx, receiver_status *status);
    bool (*get_carrier)(receiver *rx, size_t index, receiver_status *status); /* NULL if it has only one. */
    void (*destroy)(receiver *rx);
} receiver_kind;

/* The start of each kind's own type. */
struct receiver {
    const receiver_kind *kind;
    const qcrx_decoder *decoder;
    bool joins_packets;
    size_t sample_bytes;
    doorbell has_room, has_output, has_either;
};

void receiver_base_init(receiver *base, const receiver_kind *kind, const receiver_options *options);
void receiver_base_release(receiver *base);
