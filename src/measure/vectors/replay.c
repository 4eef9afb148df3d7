#include "measure/vectors/replay.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/arith.h"
#include "base/error.h"

static const double TIMED_S = 0.25;

void replay_note_backend(replay_result *result, qcrx_backend backend, const char *device_name,
                         const char *warning)
{
    result->backend = backend;
    snprintf(result->device_name, sizeof result->device_name, "%s", device_name);
    snprintf(result->warning, sizeof result->warning, "%s", warning ? warning : "");
}

void replay_note_decoder(replay_result *result, const qcrx_decoder *decoder)
{
    replay_note_backend(result, qcrx_decoder_backend(decoder), qcrx_decoder_device_name(decoder),
                        qcrx_decoder_warning(decoder));
}

/* A single pass would be over long before a JIT kernel had compiled. */
ldpc_kernel_choice replay_kernel(bool is_timed)
{
    return is_timed ? LDPC_KERNEL_BEST : LDPC_KERNEL_BUILT_IN;
}

static double error_rate(uint64_t n_errors, uint64_t n_total)
{
    return n_errors == 0 ? 0 : (double)n_errors / (double)MAX(n_total, n_errors);
}

static void judge(const vector_terms *terms, bool judges_speed, replay_result *result)
{
    const uint64_t n_frame_errors = terms->n_frames - MIN(result->n_good_frames, terms->n_frames);
    const double min_mbps = result->backend == QCRX_BACKEND_CUDA ? terms->min_cuda_mbps : terms->min_cpu_mbps;
    result->ber = error_rate(result->n_bit_errors, result->n_bits);
    result->fer = error_rate(n_frame_errors, terms->n_frames);
    if (result->fer > terms->max_fer)
        snprintf(result->fault, sizeof result->fault,
                 "%" PRIu64 " of %" PRIu64 " frames %s or missing; max-fer is %g", n_frame_errors,
                 terms->n_frames, terms->must_fail ? "taken for good" : "wrong", terms->max_fer);
    else if (result->ber > terms->max_ber)
        snprintf(result->fault, sizeof result->fault,
                 "%" PRIu64 " of %" PRIu64 " bits wrong or missing; max-ber is %g", result->n_bit_errors,
                 result->n_bits, terms->max_ber);
    else if (judges_speed && result->info_mbps < min_mbps)
        snprintf(result->fault, sizeof result->fault, "%.3g Mb/s; the floor is %g", result->info_mbps,
                 min_mbps);
}

qcrx_status replay_vector(test_vector *vector, bool judges_speed, replay_result *result)
{
    const double timed_s = judges_speed ? TIMED_S : 0;
    *result = (replay_result){0};
    if (vector->terms.samples)
        TRY(replay_samples(vector, timed_s, result));
    else if (vector->is_nr)
        TRY(replay_nr(vector, timed_s, result));
    else
        TRY((vector->convolutional ? replay_convolutional : replay_llr)(vector, timed_s, result));
    judge(&vector->terms, judges_speed, result);
    return QCRX_OK;
}
