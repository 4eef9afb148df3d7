/* The coarse kernels in portable code. */
#include <stdint.h>

typedef int8_t scalar;
typedef uint8_t unsigned_scalar;

#include "ldpc_cpu/kernels/portable.h"

static inline vec signed_reply(vec a, vec sign)
{
    return negate_where(sign < 0, a);
}

#include "ldpc_cpu/kernels/coarse.h"

const ldpc_kernels ldpc_coarse_portable = COARSE_KERNELS;
