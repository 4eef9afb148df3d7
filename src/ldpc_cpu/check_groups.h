/* Sorts the checks of a matrix with no structure into groups that can be updated side by side. */
#pragma once

#include "ldpc_cpu/engine.h"

enum { LDPC_GROUP_CHECKS = LDPC_MAX_VECTOR_BYTES / sizeof(int16_t) };

/* Checks of one degree and one correction, of which no two share a bit. */
typedef struct {
    uint32_t n_checks, degree;
    const uint32_t *columns; /* [degree][n_checks] */
    ldpc_fine_correction correction;
} ldpc_check_group;

typedef struct {
    ldpc_check_group *groups;
    size_t n_groups;
    uint32_t *columns; /* What the groups point into. */
} ldpc_check_groups;

/* `out` starts as zeros, and is to be freed even after a failure. */
qcrx_status ldpc_group_checks(ldpc_check_groups *out, const ldpc_plan *plan);
void ldpc_check_groups_free(ldpc_check_groups *groups);
