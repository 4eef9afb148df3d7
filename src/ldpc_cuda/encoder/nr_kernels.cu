#include "ldpc_cuda/encoder/nr_kernels.h"

#include "ldpc/nr/crc.h"
#include "util_kernels/launch.cuh"

namespace
{

constexpr unsigned SEGMENT_THREADS = 128;
constexpr unsigned LEAST_CRC_SHARE_BITS = 512; /* Moving a share's CRC to the end costs about as much. */
constexpr unsigned GOLD_WORD_BITS = 32;

__device__ void copy_part(uint8_t *part, const uint8_t *row, uint32_t first_bit, const nr_segmentation &job)
{
    for (uint32_t byte = threadIdx.x; byte < job.part_bytes; byte += SEGMENT_THREADS) {
        unsigned bits = 0;
        for (uint32_t bit = 8 * byte; bit < 8 * (byte + 1); bit++)
            bits = bits << 1 | (bit < job.n_part_bits && get_bit(row, first_bit + bit));
        part[byte] = bits;
    }
}

/* What this thread's share of the bits adds to the part's CRC. */
__device__ uint32_t crc_of_share(const uint8_t *row, uint32_t first_bit, const nr_segmentation &job)
{
    const uint32_t n_share_bits = MAX(divide_up(job.n_part_bits, SEGMENT_THREADS), LEAST_CRC_SHARE_BITS);
    const uint32_t first = threadIdx.x * n_share_bits, end = MIN(first + n_share_bits, job.n_part_bits);
    const uint32_t polynomial = nr_crc_polynomial(job.crc);
    uint32_t remainder = 0;
    for (uint32_t bit = first; bit < end; bit++)
        remainder = remainder << 1 ^ (-(remainder >> 31 ^ get_bit(row, first_bit + bit)) & polynomial);
    return nr_crc_after_zeros(job.crc, remainder, job.n_part_bits - end);
}

/* A block for each part. The second barrier puts both the copy and the sum before the writing of the CRC. */
__global__ void __launch_bounds__(SEGMENT_THREADS) segment(const nr_segmentation job)
{
    __shared__ uint32_t remainder;
    const uint8_t *row = job.rows + (size_t)(blockIdx.x / job.parts_per_row) * job.row_bytes;
    const uint32_t first_bit = blockIdx.x % job.parts_per_row * job.n_part_bits;
    uint8_t *part = job.parts + (size_t)blockIdx.x * job.part_bytes;
    if (threadIdx.x == 0)
        remainder = 0;
    __syncthreads();
    copy_part(part, row, first_bit, job);
    if (job.crc != QCRX_NR_CRC_NONE)
        atomicXor(&remainder, crc_of_share(row, first_bit, job));
    __syncthreads();
    if (threadIdx.x == 0)
        for (unsigned i = 0; i < nr_crc_bits(job.crc); i++)
            xor_bit(part, job.n_part_bits + i, remainder >> (31 - i) & 1);
}

/* Bit `index` of a transport block's G, before scrambling. */
__device__ unsigned sent_bit(const uint8_t *codewords, uint32_t index, const nr_rate_matching &job)
{
    const uint32_t qm = job.shorter.qm, n_shorter_symbols = job.n_shorter * job.shorter.n_symbols;
    const bool is_shorter = index / qm < n_shorter_symbols;
    const nr_selection selection = is_shorter ? job.shorter : job.longer;
    const uint32_t symbol = index / qm - (is_shorter ? 0 : n_shorter_symbols);
    const uint32_t block = symbol / selection.n_symbols + (is_shorter ? 0 : job.n_shorter);
    const uint32_t in_ring = nr_ring_index(&selection, symbol % selection.n_symbols, index % qm);
    return get_bit(codewords + block * job.codeword_bytes, nr_position_in_ring(&selection, in_ring));
}

/* A thread for each word of the Gold sequence, in each transport block. */
__global__ void rate_match(const nr_rate_matching job)
{
    const uint32_t n_words = divide_up(job.n_sent_bits, GOLD_WORD_BITS), word = thread_in_grid() % n_words;
    const size_t transport_block = thread_in_grid() / n_words;
    if (transport_block >= job.n_transport_blocks)
        return;
    const uint8_t *codewords = job.codewords + transport_block * job.n_code_blocks * job.codeword_bytes;
    uint8_t *sent = job.sent + transport_block * bytes_for_bits(job.n_sent_bits);
    const uint32_t gold = job.gold_jumps ? nr_gold_word(job.gold_jumps[word], job.gold_head) : 0;
    const uint32_t end = MIN((word + 1) * GOLD_WORD_BITS, job.n_sent_bits);
    for (uint32_t first = word * GOLD_WORD_BITS; first < end; first += 8) {
        unsigned bits = 0;
        for (uint32_t index = first; index < MIN(first + 8, end); index++)
            bits |= (sent_bit(codewords, index, job) ^ (gold >> index % GOLD_WORD_BITS & 1))
                    << (7 - index % 8);
        sent[first / 8] = bits;
    }
}

} // namespace

qcrx_status nr_segment_cuda(const nr_segmentation *job, gpu_stream stream)
{
    return launch(segment, job->n_rows * job->parts_per_row, SEGMENT_THREADS, 0, stream, *job);
}

qcrx_status nr_rate_match_cuda(const nr_rate_matching *job, gpu_stream stream)
{
    return launch_threads(rate_match, job->n_transport_blocks * divide_up(job->n_sent_bits, GOLD_WORD_BITS),
                          stream, *job);
}
