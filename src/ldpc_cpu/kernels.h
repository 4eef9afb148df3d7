/* The vector loops of the CPU decoder. Every instruction set gives the same bits.
 *
 * Values are int16_t in steps of 1/32. A *ring* holds z of them, aligned, then repeats its first vector,
 * so that a vector can be read from any start below z and the wrap costs nothing. */
#pragma once

#include "base/arith.h"
#include "ldpc/backend.h"
#include "ldpc/code.h"

enum {
    LDPC_MAX_LANES = 32,
    LDPC_ALIGNMENT_BYTES = LDPC_MAX_LANES * sizeof(int16_t),
    LDPC_FINE_STEPS_PER_UNIT = 32,
    LDPC_FINE_STEPS_PER_STEP = LDPC_FINE_STEPS_PER_UNIT / QCRX_LLR_STEPS_PER_UNIT,
    LDPC_SURELY_ZERO = INT16_MAX,
};

typedef enum { LDPC_MIN_SUM, LDPC_SUM_PRODUCT, LDPC_N_RULES } ldpc_rule;

typedef struct {
    int16_t scale; /* In steps of 2^-15. */
    int16_t offset;
} ldpc_fine_correction;

/* Lane i is value (start + i) mod z of a ring. */
typedef struct {
    const int16_t *ring;
    uint32_t start;
} ldpc_view;

/* z checks of one degree, side by side. */
typedef struct {
    uint32_t z, degree;
    const ldpc_view *posteriors; /* [degree] */
    int16_t *const *updated;     /* [degree] rings for the new posteriors; in place only from a start of 0. */
    const int16_t *old_messages; /* ldpc_message_values of them, in the kernels' own order. */
    int16_t *messages;           /* May be the same. */
    ldpc_fine_correction correction;
} ldpc_checks;

typedef struct ldpc_kernels {
    const char *name;
    uint32_t n_lanes;
    void (*update[LDPC_N_RULES])(const ldpc_checks *checks);
    bool (*all_even)(const ldpc_view *posteriors, uint32_t degree, uint32_t z);
    void (*add_change)(int16_t *ring, ldpc_view after, ldpc_view before, uint32_t z);
    void (*close_ring)(int16_t *ring, uint32_t z); /* Repeats the first vector. */
    void (*refine)(int16_t *values, const int8_t *llr, size_t count);
    void (*decide)(uint8_t *packed, const int16_t *values, size_t n_bits);
} ldpc_kernels;

extern const ldpc_kernels ldpc_portable_kernels, ldpc_avx2_kernels, ldpc_avx512_kernels, ldpc_neon_kernels;

/* The widest that this processor has and the user allows. */
const ldpc_kernels *ldpc_choose_kernels(const qcrx_decoder_options *options, const ldpc_overrides *overrides);

void ldpc_name_cpu(ldpc_capacity *capacity, const char *kernel_name, unsigned n_threads);

static inline size_t ldpc_ring_values(uint32_t z)
{
    return round_up(z, LDPC_MAX_LANES) + LDPC_MAX_LANES;
}

static inline size_t ldpc_message_values(const ldpc_kernels *kernels, size_t n_circulants, uint32_t z)
{
    return n_circulants * ((z + kernels->n_lanes - 1) & -kernels->n_lanes);
}

/* `position` mod z, for a position below 2z. */
static inline uint32_t ldpc_wrap(uint32_t position, uint32_t z)
{
    return MIN(position, position - z);
}
