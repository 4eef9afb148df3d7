/* One thread's way through a step table's packets, and through the messages that go with them.
 *
 * Both are in global memory, and each thread reads only its own, so no barrier is needed. With the
 * posteriors on chip, few warps share an SM and cannot hide the L2 cache's delay; there, packets are copied
 * ahead into a ring in shared memory. */
#pragma once

#include <type_traits>

#include "ldpc_cuda/check_node.cuh"
#include "ldpc_cuda/step_table.h"

template <bool on_chip>
using slot_type = std::conditional_t<on_chip, uint16_t, uint32_t>;

/* A narrow message is held as BYTE_BIAS plus its value, and stored as the low byte of that. */
template <bool on_chip, bool narrow>
struct packet_stream {
    using Slot = slot_type<on_chip>;
    static constexpr int message_quads = narrow ? 1 : MAX_MESSAGE_QUADS;

    const uint4 *packets; /* These three start at this thread's first quad. */
    uint4 *messages;
    uint4 *ring;
    uint32_t n_packets;

    /* In quads, so that the stream needs no multiplication. */
    uint32_t next_taken, next_fetched, ring_place;

    DEVICE_INLINE uint32_t after(uint32_t packet) const
    {
        packet += blockDim.x;
        return packet == n_packets * blockDim.x ? 0 : packet;
    }

    DEVICE_INLINE void fetch_ahead()
    {
        uint4 *place = ring + ring_place;
        copy_start(place, packets + next_fetched);
#pragma unroll
        for (int q = 0; q < message_quads; q++)
            copy_start(place + (1 + q) * blockDim.x,
                       messages + next_fetched * message_quads + q * blockDim.x);
        copy_close_group();
        next_fetched = after(next_fetched);
        ring_place += (1 + message_quads) * blockDim.x;
        if (ring_place == PACKETS_AHEAD * (1 + message_quads) * blockDim.x)
            ring_place = 0;
    }

    DEVICE_INLINE void open()
    {
        next_taken = next_fetched = ring_place = 0;
        if constexpr (on_chip)
            for (int i = 0; i < PACKETS_AHEAD; i++)
                fetch_ahead();
    }

    DEVICE_INLINE void close()
    {
        copy_wait<0>();
    }

    /* In the first iteration, what is stored is another frame's, and zeros take its place. */
    DEVICE_INLINE static void unpack_messages(halves *out, const uint4 *quads, bool first_iteration)
    {
        const uint32_t zero = narrow ? 0x80808080 : 0;
        uint32_t words[4 * message_quads];
#pragma unroll
        for (int q = 0; q < message_quads; q++)
            spread_quad(words + 4 * q,
                        first_iteration ? make_uint4(zero, zero, zero, zero) : quads[q * blockDim.x]);
#pragma unroll
        for (int i = 0; i < PACKET_SLOTS; i++)
            out[i] = narrow ? __byte_perm(words[i / 2], BYTE_BIAS, i % 2 ? 0x5352 : 0x5150) : words[i];
    }

    DEVICE_INLINE void take(uint32_t *slots, halves *out, uint32_t index_in_step, bool first_iteration)
    {
        if constexpr (on_chip) {
            copy_wait<PACKETS_AHEAD - 1>();
            unpack_slots<Slot>(slots, ring + ring_place, blockDim.x);
            unpack_messages(out, ring + ring_place + blockDim.x, first_iteration);
            fetch_ahead();
        } else {
            const uint32_t packet = next_taken + index_in_step * blockDim.x;
            unpack_slots<Slot>(slots, packets + packet * SLOT_QUADS<Slot>, blockDim.x);
            unpack_messages(out, messages + packet * message_quads, first_iteration);
        }
    }

    /* Once all of a step's packets are taken, their new messages are put back in the same order. */
    DEVICE_INLINE void put_back(const halves *in)
    {
        uint4 *place = messages + next_taken * message_quads;
        if constexpr (narrow) {
            const auto pack = [in](int i) { return __byte_perm(in[i], in[i + 1], 0x6420); };
            place[0] = make_uint4(pack(0), pack(2), pack(4), pack(6));
        } else {
            place[0] = make_uint4(in[0], in[1], in[2], in[3]);
            place[blockDim.x] = make_uint4(in[4], in[5], in[6], in[7]);
        }
        next_taken = after(next_taken);
    }
};
