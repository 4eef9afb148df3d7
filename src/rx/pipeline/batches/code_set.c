#include "rx/pipeline/batches/code_set.h"

#include <stdlib.h>
#include <string.h>

#include "base/arith.h"
#include "base/error.h"
#include "ldpc/code/code.h"
#include "ldpc/shared_code.h"

qcrx_status code_set_open(code_set *set, const qcrx_code *const *codes, size_t n_codes)
{
    *set = (code_set){.codes = calloc(n_codes, sizeof(qcrx_code *))};
    if (!set->codes)
        return FAIL_OUT_OF_MEMORY();
    for (; set->n_codes < n_codes; set->n_codes++) {
        const qcrx_code *code = codes[set->n_codes];
        set->codes[set->n_codes] = ldpc_code_retain(code);
        set->max_sent_bits = MAX(set->max_sent_bits, code->n_sent);
        set->max_message_bytes = MAX(set->max_message_bytes, bytes_for_bits(code->k));
    }
    return QCRX_OK;
}

void code_set_close(code_set *set)
{
    for (size_t i = 0; i < set->n_codes; i++)
        qcrx_code_close(set->codes[i]);
    free(set->codes);
}

static bool have_one_shape(const qcrx_code *a, const qcrx_code *b)
{
    return a->n == b->n && a->m == b->m && a->k == b->k && a->n_sent == b->n_sent && a->z == b->z &&
           a->nr_base_graph == b->nr_base_graph && a->n_circulants == b->n_circulants &&
           a->incomplete_circulant == b->incomplete_circulant;
}

static bool decode_alike(const qcrx_code *a, const qcrx_code *b)
{
    if (a == b)
        return true;
    return have_one_shape(a, b) &&
           memcmp(a->circulants, b->circulants, a->n_circulants * sizeof *a->circulants) == 0 &&
           memcmp(a->sent_of_column, b->sent_of_column, a->n * sizeof *a->sent_of_column) == 0 &&
           memcmp(a->column_of_message, b->column_of_message, a->k * sizeof *a->column_of_message) == 0;
}

size_t code_set_find(const code_set *set, const qcrx_code *code)
{
    size_t index = 0;
    while (index < set->n_codes && !decode_alike(set->codes[index], code))
        index++;
    return index;
}
