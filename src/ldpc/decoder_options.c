#include "ldpc/decoder_options.h"

#include <stdio.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "base/sized_struct.h"
#include "ldpc/backend.h"

static qcrx_status require_at_most(const char *name, unsigned value, unsigned limit)
{
    return value <= limit ? QCRX_OK : FAIL(QCRX_ERR_ARGUMENT, "%s is %u, above %u", name, value, limit);
}

static qcrx_status require_between_0_and(const char *name, float value, float limit)
{
    return value >= 0 && value <= limit
               ? QCRX_OK
               : FAIL(QCRX_ERR_ARGUMENT, "%s is %g, not from 0 to %g", name, value, limit);
}

qcrx_status ldpc_read_options(qcrx_decoder_options *options, const qcrx_decoder_options *given)
{
    *options = (qcrx_decoder_options)QCRX_DECODER_OPTIONS_INIT;
    if (given)
        TRY(read_sized_struct(options, sizeof *options, BYTES_THROUGH(qcrx_decoder_options, reserved), given,
                              "qcrx_decoder_options"));
    TRY(require_at_most("backend", options->backend, QCRX_BACKEND_CPU));
    TRY(require_at_most("algorithm", options->algorithm, QCRX_ALGORITHM_SUM_PRODUCT));
    TRY(require_at_most("schedule", options->schedule, QCRX_SCHEDULE_FLOODING));
    TRY(require_at_most("n_threads", options->n_threads, LDPC_MAX_THREADS));
    TRY(require_at_most("max_iterations", options->max_iterations, LDPC_MAX_ITERATIONS));
    TRY(require_at_most("max_batch_frames", options->max_batch_frames, LDPC_MAX_BATCH_FRAMES));
    TRY(require_between_0_and("scale", options->scale, 1));
    TRY(require_between_0_and("offset", options->offset, LDPC_MAX_OFFSET));
    if (!options->n_threads)
        options->n_threads = MIN(cpu_core_count(), LDPC_MAX_THREADS);
    if (!options->max_iterations)
        options->max_iterations = LDPC_DEFAULT_ITERATIONS;
    return QCRX_OK;
}

qcrx_status ldpc_settle_iterations(uint32_t *max_iterations, const qcrx_decoder_options *options)
{
    if (!*max_iterations)
        *max_iterations = options->max_iterations;
    return require_at_most("max_iterations", *max_iterations, LDPC_MAX_ITERATIONS);
}

bool ldpc_survives_fork(const qcrx_decoder_options *options)
{
    return options->backend == QCRX_BACKEND_CPU && options->n_threads == 1;
}

qcrx_status ldpc_check_restart_after_fork(const qcrx_decoder_options *options, size_t n_in_flight)
{
    if (options->backend != QCRX_BACKEND_CPU)
        return FAIL(QCRX_ERR_DEVICE, "a GPU decoder does not survive fork; fork before any use of the GPU");
    if (n_in_flight > 0)
        return FAIL(QCRX_ERR_ARGUMENT,
                    "the decoder had a batch in flight at fork; make a new one in the child");
    return QCRX_OK;
}

size_t qcrx_device_count(void)
{
    return ldpc_cuda_device_count();
}

qcrx_status ldpc_start_backend(qcrx_decoder_options *options, qcrx_status (*start)(void *), void *context,
                               char warning[ERROR_MESSAGE_BYTES])
{
    warning[0] = '\0';
    if (options->backend != QCRX_BACKEND_CPU) {
        const bool insists = options->backend == QCRX_BACKEND_CUDA || options->device > 0;
        options->backend = QCRX_BACKEND_CUDA;
        qcrx_status status = ldpc_cuda_require_device(options->device);
        if (status == QCRX_OK)
            status = start(context);
        if (status == QCRX_OK || insists)
            return status;
        snprintf(warning, ERROR_MESSAGE_BYTES, "the GPU is not used: %s", qcrx_last_error());
        if (!ldpc_cuda_is_installed())
            warning[0] = '\0';
    }
    options->backend = QCRX_BACKEND_CPU;
    return start(context);
}
