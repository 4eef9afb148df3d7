/* The layered schedule: a code's written-out kernel where one is ready, and the table-driven one otherwise.
 */
#include <stdlib.h>

#include "base/error.h"
#include "ldpc_cuda/engine.h"
#include "ldpc_cuda/table_driven.h"
#include "ldpc_cuda/written_out.h"

typedef struct {
    const engine_setup *setup;
    layer_list *layers;    /* By code, */
    written_out **kernels; /* and NULL until a batch of only that code asks for them. */
    table_driven *by_table;
    bool used_written_out;
} layered_decoder;

static qcrx_status ask_for_kernels(layered_decoder *decoder, size_t code)
{
    const ldpc_kernel_choice choice = decoder->setup->decoder.overrides.kernel;
    if (decoder->kernels[code] || choice == LDPC_KERNEL_TABLE_DRIVEN)
        return QCRX_OK;
    decoder->kernels[code] = written_out_start(decoder->setup, &decoder->layers[code]);
    if (!decoder->kernels[code])
        return FAIL_OUT_OF_MEMORY();
    return choice == LDPC_KERNEL_BEST ? written_out_wait(decoder->kernels[code]) : QCRX_OK;
}

static qcrx_status create(void **engine, const engine_setup *setup)
{
    layered_decoder *decoder = *engine = calloc(1, sizeof *decoder);
    if (!decoder)
        return FAIL_OUT_OF_MEMORY();
    const size_t n_codes = setup->decoder.n_codes;
    decoder->setup = setup;
    decoder->layers = calloc(n_codes, sizeof(layer_list));
    decoder->kernels = calloc(n_codes, sizeof(written_out *));
    if (!decoder->layers || !decoder->kernels)
        return FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < n_codes; i++)
        TRY(layer_list_create(&decoder->layers[i], setup->decoder.codes[i], &setup->graphs[i],
                              &setup->decoder.options));
    TRY(table_driven_create(&decoder->by_table, setup, decoder->layers));
    return n_codes == 1 ? ask_for_kernels(decoder, 0) : QCRX_OK;
}

static void destroy(void *engine)
{
    layered_decoder *decoder = engine;
    if (!decoder)
        return;
    table_driven_destroy(decoder->by_table);
    for (size_t i = 0; decoder->layers && decoder->kernels && i < decoder->setup->decoder.n_codes; i++) {
        written_out_destroy(decoder->kernels[i]);
        layer_list_destroy(&decoder->layers[i]);
    }
    free(decoder->layers);
    free(decoder->kernels);
    free(decoder);
}

static qcrx_status enqueue(void *engine, unsigned slot, check_rule rule, const decode_job *job,
                           const uint32_t *n_frames_of_code, cudaStream_t stream)
{
    layered_decoder *decoder = engine;
    /* Among many codes, a compile is worth its seconds only once batches fill the card. */
    if (n_frames_of_code[job->code] == job->n_frames && job->n_frames >= decoder->setup->card.n_sms)
        TRY(ask_for_kernels(decoder, job->code));
    const written_kernel *kernel = written_out_find(decoder->kernels[job->code], job);
    if (!job->selected)
        decoder->used_written_out = kernel != NULL;
    return kernel ? written_kernel_enqueue(kernel, slot, job, stream)
                  : table_driven_enqueue(decoder->by_table, slot, rule, job, stream);
}

static const char *kernel_name(const void *engine)
{
    const layered_decoder *decoder = engine;
    return decoder->used_written_out ? "written-out" : "table-driven";
}

const gpu_engine layered_engine = {create, destroy, enqueue, kernel_name};
