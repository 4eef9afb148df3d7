#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef enum { DVBS2_PAYLOAD_TS, DVBS2_PAYLOAD_BBFRAME, DVBS2_PAYLOAD_GSE } dvbs2_payload;

/* All zeros is the default. */
typedef struct {
    uint32_t gold_code;
    dvbs2_payload payload;
    bool has_isi; /* Keep only the input stream `isi`. */
    uint8_t isi;
} dvbs2_options;
