#include "ldpc/nr/coset.h"

#include "base/error.h"
#include "base/random.h"

qcrx_status nr_coset_fill(nr_coset *coset, const qcrx_code *const codes[NR_CODES])
{
    /* A purpose that no frame source uses, as a payload equal to this message would be taken for a blank. */
    const random_sequence sequence = {.seed = 38212, .purpose = UINT32_MAX};
    random_fill_bytes(coset->message, sizeof coset->message, sequence);
    for (unsigned i = 0; i < NR_CODES; i++)
        TRY(qcrx_encode(codes[i], coset->message, 1, coset->sent[i]));
    return QCRX_OK;
}
