/* What a timed 5G NR slot holds: one of the named loads, or a list of allocations. */
#pragma once

#include "qcrx/nr.h"

enum { SLOT_MAX_PARTS = 32, SLOT_MAX_BLOCKS_OF_PART = 1024, SLOT_MAX_CELLS = 256 };

/* Like transport blocks. */
typedef struct {
    uint32_t n_blocks;
    qcrx_nr_format format;
    uint32_t n_code_blocks; /* Of each. */
    double esn0_db;
} slot_part;

typedef struct {
    slot_part parts[SLOT_MAX_PARTS];
    size_t n_parts;
} slot_load;

typedef struct {
    size_t n_blocks, n_code_blocks, n_payload_bits, n_sent_bits;
} slot_size;

/* Adds blocks whose format is `common` with this allocation. */
qcrx_status slot_load_add(slot_load *load, uint32_t n_blocks, const qcrx_nr_allocation *allocation,
                          const qcrx_nr_format *common);

/* Adds a list of [COUNTx]PRBS:MCS[:LAYERS]. `rest` gives what the list leaves out. */
qcrx_status slot_load_parse(slot_load *load, const char *list, const qcrx_nr_allocation *rest,
                            const qcrx_nr_format *common);

slot_size slot_load_size(const slot_load *load);

typedef struct {
    const char *name;   /* NULL ends the table. */
    const char *blocks; /* For slot_load_parse. */
    qcrx_nr_mcs_table mcs_table;
    uint32_t n_symbols, n_dmrs_res;
    uint32_t n_cells;
    qcrx_memory memory;
    double esn0_db; /* NAN for a margin above the threshold. */
} named_slot;

extern const named_slot named_slots[];
