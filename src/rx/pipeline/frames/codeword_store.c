#include "rx/pipeline/frames/codeword_store.h"

#include <stdlib.h>

#include "base/error.h"

qcrx_status codeword_store_create(codeword_store *store, const open_waveform *wave, size_t n_codewords)
{
    *store = (codeword_store){
        .codewords = calloc(n_codewords, sizeof *store->codewords),
        .history = calloc(n_codewords, sizeof *store->history),
        .llr = malloc(n_codewords * wave->max_sent_bits),
        .messages = malloc(n_codewords * wave->max_message_bytes),
    };
    if (!store->codewords || !store->history || !store->llr || !store->messages)
        return FAIL_OUT_OF_MEMORY();
    for (size_t i = 0; i < n_codewords; i++) {
        store->codewords[i].llr = store->llr + i * wave->max_sent_bits;
        store->codewords[i].message = store->messages + i * wave->max_message_bytes;
    }
    return QCRX_OK;
}

void codeword_store_destroy(codeword_store *store)
{
    free(store->codewords);
    free(store->history);
    free(store->llr);
    free(store->messages);
}
