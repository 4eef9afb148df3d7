/* The fine kernels in portable code. */
#include <stdint.h>

typedef int16_t scalar;
typedef uint16_t unsigned_scalar;

#include "ldpc_cpu/kernels/portable.h"

enum { FRACTION_BITS = 15 };
typedef int32_t wide_vec __attribute__((vector_size(2 * VECTOR_BYTES)));

static inline vec greatest(vec a, vec b)
{
    return a ^ b ^ least(a, b);
}

static inline vec multiply(vec a, vec b)
{
    return a * b;
}

static inline vec multiply_fraction(vec a, vec b)
{
    const wide_vec product = __builtin_convertvector(a, wide_vec) * __builtin_convertvector(b, wide_vec);
    return __builtin_convertvector((product + (1 << (FRACTION_BITS - 1))) >> FRACTION_BITS, vec);
}

static inline vec sign_of(vec a)
{
    return a < 0;
}

#include "ldpc_cpu/kernels/fine.h"

const ldpc_kernels ldpc_fine_portable = FINE_KERNELS;
