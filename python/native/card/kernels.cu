/* No thread reads what another writes. Memory is the limit, so each thread takes several neighbours. */
#include "kernels.h"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "util_kernels/launch.cuh"

namespace
{

constexpr unsigned LLRS_PER_THREAD = sizeof(uint32_t), BITS_PER_THREAD = sizeof(uint4);

/* Stores a word's bytes at once, or as many as lie before the end of the array. */
template <typename Word>
__device__ void store_bytes(int8_t *bytes, size_t first, size_t end, const Word word)
{
    if (first + sizeof word <= end) {
        *reinterpret_cast<Word *>(bytes + first) = word;
        return;
    }
#pragma unroll
    for (unsigned i = 0; i < sizeof word; i++)
        if (first + i < end)
            bytes[first + i] = reinterpret_cast<const int8_t *>(&word)[i];
}

template <typename Value>
__global__ void quantize(int8_t *steps, const checked_array llr)
{
    const size_t first = thread_in_grid() * LLRS_PER_THREAD, end = llr.n_rows * llr.row_length;
    float values[LLRS_PER_THREAD];
    for (unsigned i = 0; i < LLRS_PER_THREAD; i++)
        values[i] = first + i < end ? (float)static_cast<const Value *>(llr.values)[first + i] : 0;
    uint32_t word = 0;
    for (unsigned i = 0; i < LLRS_PER_THREAD; i++) {
        if (isnan(values[i]))
            atomicMin(llr.first_fault, first + i);
        const float scaled = fmaxf(fminf(values[i] * QCRX_LLR_STEPS_PER_UNIT, INT8_MAX), -INT8_MAX);
        word |= (uint32_t)(__float2int_rn(scaled) & 0xFF) << 8 * i;
    }
    if (steps)
        store_bytes(steps, first, end, word);
}

/* A thread for each byte. `Exact` is a type that can be compared, and tells any other Value from 0 and 1. */
template <typename Value, typename Exact = Value>
__global__ void pack(uint8_t *packed, const checked_array bits)
{
    const size_t byte = thread_in_grid(), row_bytes = bytes_for_bits(bits.row_length), row = byte / row_bytes;
    if (row >= bits.n_rows)
        return;
    const size_t first = row * bits.row_length + byte % row_bytes * 8, end = (row + 1) * bits.row_length;
    unsigned ones = 0;
    for (unsigned i = 0; i < 8 && first + i < end; i++) {
        const Exact value = static_cast<const Value *>(bits.values)[first + i];
        if (value != 0 && value != 1)
            atomicMin(bits.first_fault, first + i);
        ones |= (value == 1) << (7 - i);
    }
    packed[byte] = ones;
}

/* Up to 24 packed bits, the last of them lowest. It reads no byte that holds none of them. */
__device__ uint32_t read_bits(const uint8_t *packed, uint32_t first, uint32_t n_bits)
{
    const uint32_t end = first + n_bits;
    uint32_t window = 0;
    for (uint32_t byte = first / 8; 8 * byte < end; byte++)
        window = window << 8 | packed[byte];
    return window >> -end % 8 & ((1u << n_bits) - 1);
}

/* The low four bits as four bytes, the highest bit first. The product has four copies, 9 bits apart. */
__device__ uint32_t spread_four(uint32_t bits)
{
    return (bits & 0xF) * 0x08040201 >> 3 & 0x01010101;
}

/* A thread's bits may come from several rows. The results share the launch, which costs more than they do. */
__global__ void unpack(const unpacking job)
{
    const size_t thread = thread_in_grid(), first = thread * BITS_PER_THREAD;
    size_t row = first / job.n_row_bits;
    uint32_t in_row = first - row * job.n_row_bits, window = 0;
    for (uint32_t n_missing = BITS_PER_THREAD; n_missing > 0 && row < job.n_rows; row++, in_row = 0) {
        const uint32_t n_bits = MIN(n_missing, job.n_row_bits - in_row);
        n_missing -= n_bits;
        window |= read_bits(job.packed + row * bytes_for_bits(job.n_row_bits), in_row, n_bits) << n_missing;
    }
    const uint4 bytes = {spread_four(window >> 12), spread_four(window >> 8), spread_four(window >> 4),
                         spread_four(window)};
    store_bytes(job.bits, first, job.n_rows * job.n_row_bits, bytes);
    if (job.results && thread < job.n_rows) {
        job.ok[thread] = job.results[thread].parity_ok;
        job.n_iterations[thread] = job.results[thread].n_iterations;
    }
}

} // namespace

qcrx_status quantize_cuda(int8_t *steps, const checked_array *llr, gpu_stream stream)
{
    static constexpr decltype(&quantize<float>) kernels[] = {quantize<__half>, quantize<__nv_bfloat16>,
                                                             quantize<float>, quantize<double>};
    if (llr->type >= COUNT_OF(kernels))
        return FAIL(QCRX_ERR_ARGUMENT, "only floats can be quantised");
    return launch_threads(kernels[llr->type], divide_up(llr->n_rows * llr->row_length, LLRS_PER_THREAD),
                          stream, steps, *llr);
}

qcrx_status pack_cuda(uint8_t *packed, const checked_array *bits, gpu_stream stream)
{
    static constexpr decltype(&pack<float>) kernels[] = {pack<__half, float>, pack<__nv_bfloat16, float>,
                                                         pack<float>,         pack<double>,
                                                         pack<uint8_t>,       pack<uint16_t>,
                                                         pack<uint32_t>,      pack<uint64_t>};
    return launch_threads(kernels[bits->type], bits->n_rows * bytes_for_bits(bits->row_length), stream,
                          packed, *bits);
}

qcrx_status unpack_cuda(const unpacking *job, gpu_stream stream)
{
    const size_t n_threads = MAX(divide_up(job->n_rows * job->n_row_bits, BITS_PER_THREAD), job->n_rows);
    return launch_threads(unpack, n_threads, stream, *job);
}
