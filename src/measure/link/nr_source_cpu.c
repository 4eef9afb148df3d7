#include "measure/link/nr_source.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/first_failure.h"
#include "base/parallel.h"
#include "measure/link/noisy_frames.h"

typedef struct {
    nr_source_setup setup;
    size_t payload_bytes, sent_bytes;
    qcrx_nr_encoder **encoders; /* One for each thread, */
    uint8_t *sent;              /* and one block. */
    uint8_t *payloads, *decoded;
    int8_t *llr;
} cpu_source;

static qcrx_status open_source(void *state, nr_source_buffers *buffers, const nr_source_setup *setup)
{
    cpu_source *source = state;
    source->setup = *setup;
    source->payload_bytes = bytes_for_bits(setup->format.tb_size_bits);
    source->sent_bytes = bytes_for_bits(setup->format.n_sent_bits);
    source->encoders = calloc(setup->n_threads, sizeof(qcrx_nr_encoder *));
    source->sent = calloc(setup->n_threads, source->sent_bytes);
    source->payloads = calloc(setup->capacity_blocks, source->payload_bytes);
    source->decoded = calloc(setup->capacity_blocks, source->payload_bytes);
    source->llr = calloc(setup->capacity_blocks, setup->format.n_sent_bits);
    if (!(source->encoders && source->sent && source->payloads && source->decoded && source->llr))
        return FAIL_OUT_OF_MEMORY();
    for (uint32_t i = 0; i < setup->n_threads; i++)
        TRY(qcrx_nr_encoder_create(&source->encoders[i]));
    *buffers = (nr_source_buffers){source->llr, source->decoded, QCRX_MEMORY_HOST, NULL};
    return QCRX_OK;
}

static void close_source(void *state)
{
    cpu_source *source = state;
    for (uint32_t i = 0; source->encoders && i < source->setup.n_threads; i++)
        qcrx_nr_encoder_destroy(source->encoders[i]);
    free(source->encoders);
    free(source->sent);
    free(source->payloads);
    free(source->decoded);
    free(source->llr);
}

typedef struct {
    const cpu_source *source;
    const nr_transmission *transmission;
    first_failure failure;
} shared_transmission;

static qcrx_status send_block(const cpu_source *source, const nr_transmission *transmission, size_t share,
                              size_t place)
{
    const qcrx_nr_format *format = transmission->format;
    uint8_t *payload = source->payloads + place * source->payload_bytes,
            *sent = source->sent + share * source->sent_bytes;
    random_message(payload, format->tb_size_bits, &transmission->payloads,
                   transmission->payloads.first_frame + place);
    TRY(qcrx_nr_encode(source->encoders[share], format, payload, sent));
    noisy_llr(source->llr + place * format->n_sent_bits, sent, format->n_sent_bits, &transmission->noise,
              transmission->noise.first_frame + place);
    return QCRX_OK;
}

static void send_share(void *context, size_t share)
{
    shared_transmission *shared = context;
    const nr_transmission *transmission = shared->transmission;
    for (size_t i = share; i < transmission->n_places; i += shared->source->setup.n_threads)
        succeeds(&shared->failure, send_block(shared->source, transmission, share, transmission->places[i]));
}

static qcrx_status send_blocks(void *state, const nr_transmission *transmission)
{
    const cpu_source *source = state;
    const unsigned n_threads = source->setup.n_threads;
    shared_transmission shared = {.source = source, .transmission = transmission};
    parallel_for(MIN(n_threads, transmission->n_places), n_threads, send_share, &shared);
    return report_failure(&shared.failure);
}

static qcrx_status count(void *state, size_t n_blocks, frame_outcome *outcomes)
{
    const cpu_source *source = state;
    for (size_t i = 0, at = 0; i < n_blocks; i++, at += source->payload_bytes)
        outcomes[i].n_bit_errors =
            count_bit_errors(source->payloads + at, source->decoded + at, source->payload_bytes);
    return QCRX_OK;
}

static qcrx_status download(void *state, int8_t *llr, uint8_t *payload)
{
    const cpu_source *source = state;
    memcpy(llr, source->llr, source->setup.format.n_sent_bits);
    memcpy(payload, source->payloads, source->payload_bytes);
    return QCRX_OK;
}

const nr_source_backend cpu_nr_source = {
    .state_bytes = sizeof(cpu_source),
    .open = open_source,
    .close = close_source,
    .send = send_blocks,
    .count = count,
    .download = download,
};
