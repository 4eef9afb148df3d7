#include "ldpc/decoder_options.h"

#include <string.h>

#include "base/arith.h"
#include "base/cpu.h"
#include "base/error.h"
#include "ldpc/backend.h"

qcrx_status ldpc_read_sized_struct(void *copy, size_t our_bytes, const void *given, const char *type)
{
    size_t given_bytes;
    memcpy(&given_bytes, given, sizeof given_bytes);
    if (given_bytes < our_bytes)
        return FAIL(QCRX_ERR_ARGUMENT, "%s.struct_bytes is %zu, below %zu; start from the _INIT macro", type,
                    given_bytes, our_bytes);
    for (size_t i = our_bytes; i < given_bytes; i++)
        if (((const uint8_t *)given)[i])
            return FAIL(QCRX_ERR_ARGUMENT, "%s sets a field that qcrx " QCRX_VERSION_TEXT " lacks", type);
    memcpy(copy, given, our_bytes);
    return QCRX_OK;
}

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
        TRY(ldpc_read_sized_struct(options, sizeof *options, given, "qcrx_decoder_options"));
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

size_t qcrx_device_count(void)
{
#if QCRX_HAVE_CUDA
    return ldpc_cuda_device_count();
#else
    return 0;
#endif
}

static qcrx_status require_gpu(unsigned device)
{
    const size_t n_devices = qcrx_device_count();
    if (n_devices == 0)
        return FAIL(QCRX_ERR_DEVICE, QCRX_HAVE_CUDA ? "no usable GPU was found; is the NVIDIA driver loaded?"
                                                    : "no GPU can be used: this qcrx was built without CUDA");
    if (device >= n_devices)
        return FAIL(QCRX_ERR_DEVICE, "there is no GPU %u; the last is %zu", device, n_devices - 1);
    return QCRX_OK;
}

qcrx_status ldpc_start_backend(qcrx_decoder_options *options, qcrx_status (*start)(void *), void *context)
{
    if (options->backend != QCRX_BACKEND_CPU) {
        const bool insists = options->backend == QCRX_BACKEND_CUDA || options->device > 0;
        options->backend = QCRX_BACKEND_CUDA;
        qcrx_status status = require_gpu(options->device);
        if (status == QCRX_OK)
            status = start(context);
        if (status == QCRX_OK || insists)
            return status;
    }
    options->backend = QCRX_BACKEND_CPU;
    return start(context);
}
