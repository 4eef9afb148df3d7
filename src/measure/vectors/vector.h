/* A test vector: a manifest that names a recording or an LLR file, the payload that it holds, the settings to
 * receive it with, and limits. Every manifest of an earlier version must open for ever, so keys may be added
 * but never changed. */
#pragma once

#include <limits.h>

#include "base/log.h"
#include "io/llr_file.h"
#include "options/code_settings.h"
#include "options/nr_settings.h"
#include "rx/api/settings.h"

enum { VECTOR_VERSION = 1 };

/* The [vector] section. */
typedef struct {
    unsigned version;
    const char *samples, *llr; /* One or the other. */
    bool is_seamless;          /* The samples' end joins their start. */
    llr_format llr_format;
    const char *expected;
    bool must_fail;    /* In place of `expected`: a transport block is good if the decoder rejects it. */
    uint64_t n_frames; /* Those that should be good. */
    double max_ber, max_fer;
    double min_cpu_mbps, min_cuda_mbps, min_gpu_frontend_mbps;
} vector_terms;

typedef struct {
    vector_terms terms;
    receiver_settings signal; /* For samples. */
    code_settings code;       /* For LLRs. */
    bool convolutional;
    bool is_nr; /* The LLRs are of transport blocks, and `nr` takes the code's place. */
    nr_settings nr;
    qcrx_decoder_options decoder;
    option_set *options;
    logger log; /* For warnings about the recording. */

    char input_path[PATH_MAX], matrix_path[PATH_MAX];
    const uint8_t *expected;
    size_t n_expected_bytes;
} test_vector;

/* Close the vector even if opening it fails. */
qcrx_status vector_open(test_vector *vector, const char *manifest_path);
void vector_close(test_vector *vector);

/* Before it is replayed: takes the card's front end in place of the manifest's, and that one's floor. */
qcrx_status vector_use_gpu_frontend(test_vector *vector);
