/* A code from plain arrays, and back. Rows and bits count from 0, in the order of the standard or of the
 * user's file. */
#pragma once

#include "ldpc/code/code.h"

typedef struct {
    const char *name;
    uint32_t lifting, n_checks, n_edges;
} code_description;

/* ldpc_code_from_memory, whose own link name changes with each release. */
qcrx_status qcrx_python_code_from_memory(qcrx_code **out, const char *name, const void *bytes, size_t n_bytes,
                                         const qcrx_code_options *options);

void qcrx_python_describe_code(code_description *description, const qcrx_code *code);

/* The row and the column of each one in H, sorted by row. */
qcrx_status qcrx_python_copy_edges(uint32_t *rows, uint32_t *columns, const qcrx_code *code);

/* The codeword bit that holds each message bit, and each sent bit. */
qcrx_status qcrx_python_copy_places(uint32_t *of_message, uint32_t *of_sent, const qcrx_code *code);
