/* The frames that a block decodes together, and their way into and out of its posteriors.
 *
 * Every function here is called by the whole block. In a written-out kernel the shape is constant, so the
 * loops unroll and the bounds vanish. */
#pragma once

#include "ldpc_cuda/check_node.cuh"
#include "ldpc_cuda/frame_map.h"

constexpr uint32_t ALL_LANES = 0xFFFFFFFF;

DEVICE_INLINE uint32_t smaller_of(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

template <typename Slot>
constexpr int SLOT_QUADS = 8 * sizeof(Slot) / QUAD_BYTES;

/* Reads eight slots. Two short ones share a word; the high bits of the first are left in place for a cast to
 * drop. */
template <typename Slot>
DEVICE_INLINE void unpack_slots(uint32_t *slots, const uint4 *quads, uint32_t stride)
{
    if constexpr (sizeof(Slot) == sizeof(uint32_t)) {
        spread_quad(slots, quads[0]);
        spread_quad(slots + 4, quads[stride]);
    } else {
        uint32_t words[4];
        spread_quad(words, quads[0]);
#pragma unroll
        for (int i = 0; i < 8; i++)
            slots[i] = words[i / 2] >> 16 * (i % 2);
    }
}

DEVICE_INLINE uint32_t frames_to_decode(const decode_job &job)
{
    return job.selected ? *job.n_selected : job.n_frames;
}

DEVICE_INLINE uint32_t position_of(const decode_job &job, uint32_t index)
{
    return job.selected ? job.selected[index] : index;
}

template <typename Slot>
struct frame_group {
    const decode_job &job;
    const frame_shape &shape;
    const frame_slots &slots;
    halves *posteriors;
    uint32_t n_threads;
    uint32_t first, n_frames; /* Among those that the job decodes. */

    DEVICE_INLINE uint32_t message_bytes() const
    {
        return (shape.n_message_bits + 7) / 8;
    }

    /* A group that is not full repeats its last frame. */
    DEVICE_INLINE frame_place place(uint32_t frame) const
    {
        const uint32_t position = position_of(job, first + smaller_of(frame, n_frames - 1));
        if (job.places)
            return job.places[position];
        const uint64_t before = position;
        return {before * shape.n_sent, before * message_bytes(), before * shape.n_bits, position, job.code};
    }

    DEVICE_INLINE const uint8_t *llr(uint32_t frame) const
    {
        return (const uint8_t *)job.llr + place(frame).llr_offset;
    }

    /* Brings the LLRs into the L2 cache. Frames that lie end to end need only one sweep. */
    DEVICE_INLINE void prefetch() const
    {
        const uint32_t line_bytes = 128, n_together = job.places || job.selected ? 1 : n_frames;
        for (uint32_t frame = 0; frame < n_frames; frame += n_together)
            for (uint32_t at = threadIdx.x * line_bytes; at < n_together * shape.n_sent;
                 at += n_threads * line_bytes)
                prefetch_to_l2(llr(frame) + at);
    }

    DEVICE_INLINE void put(uint32_t slot, uint32_t pair, halves value) const
    {
        if (shape.folded)
            ((uint16_t *)posteriors)[slot] = (uint16_t)value;
        else
            posteriors[slot / 2 + pair] = value;
    }

    /* The pair's first frame is in the low half. */
    DEVICE_INLINE halves get(uint32_t slot, uint32_t pair) const
    {
        return shape.folded ? ((const uint16_t *)posteriors)[slot] : posteriors[slot / 2 + pair];
    }

    /* Returns the OR of the LLRs that this thread read, in bytes 0 and 2. */
    template <int in_flight>
    DEVICE_INLINE uint32_t load_pair(uint32_t pair) const
    {
        const Slot *slot_of = (const Slot *)slots.of_sent;
        uint32_t heard = 0;
        for (uint32_t start = 0; start < shape.n_sent; start += in_flight * n_threads) {
            const uint32_t own = start + threadIdx.x;
            const Slot *own_slots = settled(slot_of + own);
            const uint8_t *low = settled(llr(2 * pair) + own), *high = settled(llr(2 * pair + 1) + own);
            uint32_t slot[in_flight] = {}, bytes[in_flight] = {};
#pragma unroll
            for (int i = 0; i < in_flight; i++)
                if (own + i * n_threads < shape.n_sent) {
                    slot[i] = __ldg(own_slots + i * n_threads);
                    bytes[i] =
                        __ldg(low + i * n_threads) + (shape.folded ? 0 : __ldg(high + i * n_threads) << 16);
                }
#pragma unroll
            for (int i = 0; i < in_flight; i++) {
                heard |= bytes[i];
                if (own + i * n_threads < shape.n_sent)
                    put(slot[i], pair, halves_from_int8(bytes[i]));
            }
        }
        const uint32_t first_known_zero = shape.n_sent + shape.n_punctured;
        for (uint32_t start = shape.n_sent; start < shape.n_bits; start += n_threads) {
            const uint32_t bit = start + threadIdx.x;
            if (bit < shape.n_bits)
                put(__ldg(slot_of + bit), pair, bit < first_known_zero ? 0 : KNOWN_ZERO);
        }
        return heard;
    }

    /* Returns a bit for each frame of which this thread read an LLR that is not zero. */
    template <int in_flight>
    DEVICE_INLINE uint32_t load() const
    {
        uint32_t heard = 0;
#pragma unroll 4
        for (uint32_t pair = 0; pair < shape.n_pairs; pair++) {
            const uint32_t bytes = load_pair<in_flight>(pair);
            heard |= ((bytes & 0xFFFF ? 1u : 0u) | (bytes >> 16 ? 2u : 0u)) << 2 * pair;
        }
        return heard;
    }

    DEVICE_INLINE void store_byte(uint32_t pair, uint32_t byte) const
    {
        uint32_t slot[8], signs = 0;
        unpack_slots<Slot>(slot, (const uint4 *)slots.of_message + byte * SLOT_QUADS<Slot>, 1);
#pragma unroll
        for (int turn = 0; turn < 8; turn++)
            signs = signs >> 1 | (get((Slot)slot[turn], pair) & HALVES_SIGNS);
        /* Each frame's byte twice over, so that a shift rotates it. */
        const uint32_t both = __byte_perm(signs, 0, 0x3311) >> (8 - FIRST_BIT_OF_BYTE(byte));
        const uint32_t keep = byte == shape.n_message_bits / 8 ? 0xFF00 >> shape.n_message_bits % 8 : 0xFF;
        if (2 * pair < n_frames)
            job.messages[place(2 * pair).message_offset + byte] = both & keep;
        if (2 * pair + 1 < n_frames && !shape.folded)
            job.messages[place(2 * pair + 1).message_offset + byte] = both >> 16 & keep;
    }

    DEVICE_INLINE void store_messages() const
    {
#pragma unroll 3
        for (uint32_t start = 0; start < message_bytes() * shape.n_pairs; start += n_threads) {
            const uint32_t item = start + threadIdx.x;
            if (item < message_bytes() * shape.n_pairs)
                store_byte(item / message_bytes(), item % message_bytes());
        }
    }

    DEVICE_INLINE void store_soft() const
    {
        const float units_per_step = 0.125f;
        for (uint32_t frame = 0; frame < n_frames; frame++) {
            float *soft = job.soft + place(frame).soft_offset;
            for (uint32_t bit = threadIdx.x; bit < shape.n_bits; bit += n_threads) {
                const halves value = get(((const Slot *)slots.of_bit)[bit], frame / 2);
                soft[bit] = low_half_to_float(value >> 16 * (frame % 2)) * units_per_step;
            }
        }
    }

    /* Thread j speaks for frame j. */
    DEVICE_INLINE void store_verdict(uint32_t n_iterations, uint32_t solved_frames) const
    {
        if (threadIdx.x >= n_frames)
            return;
        const uint32_t solved = solved_frames >> threadIdx.x & 1;
        frame_verdict &verdict = job.verdicts[place(threadIdx.x).result_offset];
        verdict.n_iterations = n_iterations + (job.selected ? verdict.n_iterations : 0);
        verdict.parity_ok = solved;
        if (job.unsolved)
            job.unsolved[position_of(job, first + threadIdx.x)] = !solved;
    }
};
