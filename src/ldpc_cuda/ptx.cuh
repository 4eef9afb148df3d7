/* The instructions that the decoders name directly. NVRTC has no cuda_fp16.h unless the Toolkit's headers
 * are installed, so two halves travel as a plain word. Rounding is explicit, so nothing is fused. */
#pragma once

#include <stdint.h>

#define DEVICE_INLINE __device__ __forceinline__

typedef uint32_t halves; /* Two fp16 values. */

DEVICE_INLINE halves halves_add(halves a, halves b)
{
    asm("add.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

DEVICE_INLINE halves halves_subtract(halves a, halves b)
{
    asm("sub.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

DEVICE_INLINE halves halves_multiply(halves a, halves b)
{
    asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
}

/* a * b + c */
DEVICE_INLINE halves halves_fma(halves a, halves b, halves c)
{
    asm("fma.rn.f16x2 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));
    return c;
}

/* c - a * b */
DEVICE_INLINE halves halves_fms(halves a, halves b, halves c)
{
    asm("{ .reg .b32 t; neg.f16x2 t, %1; fma.rn.f16x2 %0, t, %2, %0; }" : "+r"(c) : "r"(a), "r"(b));
    return c;
}

/* |a| * b + c, clamped to [0, 1] */
DEVICE_INLINE halves halves_ramp(halves a, halves b, halves c)
{
    asm("{ .reg .b32 t; abs.f16x2 t, %1; fma.rn.sat.f16x2 %0, t, %2, %0; }" : "+r"(c) : "r"(a), "r"(b));
    return c;
}

/* The smaller magnitude, with the product of the signs. */
DEVICE_INLINE halves halves_signed_min(halves a, halves b)
{
#if __CUDA_ARCH__ >= 860 && !defined(BEFORE_SM86)
    asm("min.xorsign.abs.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
    return a;
#else
    const uint32_t signs = 0x80008000;
    uint32_t a_is_smaller;
    asm("{ .reg .b32 s, t; abs.f16x2 s, %1; abs.f16x2 t, %2; set.lt.u32.f16x2 %0, s, t; }"
        : "=r"(a_is_smaller)
        : "r"(a), "r"(b));
    return (((a & a_is_smaller) | (b & ~a_is_smaller)) & ~signs) | ((a ^ b) & signs);
#endif
}

/* One half in both places. The instruction that uses it does this for free. */
DEVICE_INLINE halves half_twice(halves value, bool high)
{
    if (high)
        asm("{ .reg .b16 s, t; mov.b32 {s, t}, %0; mov.b32 %0, {t, t}; }" : "+r"(value));
    else
        asm("{ .reg .b16 s, t; mov.b32 {s, t}, %0; mov.b32 %0, {s, s}; }" : "+r"(value));
    return value;
}

DEVICE_INLINE halves halves_from_float(float both)
{
    halves result;
    asm("{ .reg .b16 t; cvt.rn.f16.f32 t, %1; mov.b32 %0, {t, t}; }" : "=r"(result) : "f"(both));
    return result;
}

DEVICE_INLINE float low_half_to_float(halves value)
{
    float result;
    asm("{ .reg .b16 s, t; mov.b32 {s, t}, %1; cvt.f32.f16 %0, s; }" : "=f"(result) : "r"(value));
    return result;
}

/* Rotates a word down by as many bytes as the low two bits of `n_bytes` say. */
DEVICE_INLINE uint32_t rotate_bytes(uint32_t word, uint32_t n_bytes)
{
    asm("prmt.b32.f4e %0, %0, %0, %1;" : "+r"(word) : "r"(n_bytes));
    return word;
}

/* Twice the low or the high half of a word, in one instruction that the busy integer unit does not run. */
DEVICE_INLINE uint32_t twice_half_of(uint32_t word, bool high)
{
    uint32_t twice; /* This is __dp2a_lo, which NVRTC 12.0 to 12.2 lack. */
    asm volatile("dp2a.lo.u32.u32 %0, %1, %2, 0;" : "=r"(twice) : "r"(word), "r"(high ? 0x200u : 0x2u));
    return twice;
}

/* `sum` plus the two halves of `weights` times bytes 0 and 1 of `bytes`, or times bytes 2 and 3. It is one
 * instruction, which the busy integer unit does not run. */
DEVICE_INLINE uint32_t add_weighted_bytes(uint32_t sum, uint32_t weights, uint32_t bytes, bool upper)
{
    if (upper)
        asm("dp2a.hi.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
    else
        asm("dp2a.lo.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(weights), "r"(bytes));
    return sum;
}

/* A barrier for the first `n_threads` of a block, which are whole warps. */
DEVICE_INLINE void sync_first_threads(uint32_t n_threads)
{
    asm volatile("bar.sync 1, %0;" ::"r"(n_threads) : "memory");
}

/* The compiler does not predicate a block that holds this. It only ticks a profiler's counter. */
DEVICE_INLINE void keep_branch()
{
    asm volatile("pmevent 0;" ::: "memory");
}

/* For lane 0 of a warp that has `n_lanes` threads. */
DEVICE_INLINE uint32_t warp_or(uint32_t bits, uint32_t n_lanes)
{
    const uint32_t lanes = ~0u >> (32 - n_lanes);
#if __CUDA_ARCH__ >= 800 && !defined(BEFORE_SM86)
    return __reduce_or_sync(lanes, bits);
#else
    for (uint32_t distance = 16; distance > 0; distance /= 2) {
        const uint32_t above = __shfl_down_sync(lanes, bits, distance);
        bits |= threadIdx.x % 32 + distance < n_lanes ? above : 0;
    }
    return bits;
#endif
}

/* The same value, which the compiler must keep in a register, as it cannot compute it again. */
DEVICE_INLINE uint32_t kept(uint32_t value)
{
    return __shfl_sync(__activemask(), value, threadIdx.x % 32);
}

/* A value that all lanes of a whole warp have, in a form that lets the compiler know so. */
DEVICE_INLINE uint32_t uniform(uint32_t value)
{
    return __shfl_sync(~0u, value, 0);
}

/* threadIdx.x, read here and now. What follows from it is then not worked out in advance, and kept in
 * registers that an inner loop needs. */
DEVICE_INLINE uint32_t thread_afresh(uint32_t n_threads)
{
    uint32_t thread;
    asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
    __builtin_assume(thread < n_threads);
    return thread;
}

/* As __byte_perm. The compiler would repeat that one wherever its result is used, to save a register. */
DEVICE_INLINE uint32_t pick_bytes_once(uint32_t low, uint32_t high, uint32_t selector)
{
    asm("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(selector));
    return low;
}

/* These two take an address in shared memory as a number. */
DEVICE_INLINE uint32_t load_shared(uint32_t address)
{
    uint32_t value;
    asm volatile("ld.shared.u32 %0, [%1];" : "=r"(value) : "r"(address) : "memory");
    return value;
}

DEVICE_INLINE void add_to_shared(uint32_t address, uint32_t value)
{
    asm volatile("red.shared.add.u32 [%0], %1;" ::"r"(address), "r"(value) : "memory");
}

/* A store with no branch round it. */
DEVICE_INLINE void store_shared_if(bool wanted, halves *shared, halves value)
{
    const uint32_t address = (uint32_t)__cvta_generic_to_shared(shared);
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; @p st.shared.u32 [%1], %2; }" ::"r"((uint32_t)wanted),
                 "r"(address), "r"(value)
                 : "memory");
}

/* These two hide how an address was reached, so that the compiler leaves a constant that is added to it
 * afterwards to the instruction's own offset field. */
template <typename T>
DEVICE_INLINE T *settled(T *global)
{
    asm("" : "+l"(global));
    return global;
}

DEVICE_INLINE char *settled_shared(void *base, uint32_t offset_bytes)
{
    uint32_t address = (uint32_t)__cvta_generic_to_shared(base) + offset_bytes;
    asm("" : "+r"(address));
    return (char *)__cvta_shared_to_generic(address);
}

DEVICE_INLINE void prefetch_to_l2(const void *address)
{
    asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}

/* Copies run in the background, in groups that finish in order. Before sm_80 they finish at once. */
DEVICE_INLINE void copy_start(uint4 *shared, const uint4 *global)
{
#if __CUDA_ARCH__ >= 800
    const uint32_t address = (uint32_t)__cvta_generic_to_shared(shared);
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(global) : "memory");
#else
    *shared = *global;
#endif
}

DEVICE_INLINE void copy_close_group()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

template <int max_pending_groups>
DEVICE_INLINE void copy_wait()
{
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" ::"n"(max_pending_groups) : "memory");
#endif
}

/* The two ends of an early launch (early_launch.h). They do nothing in any other. */
DEVICE_INLINE void let_next_kernel_start()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.launch_dependents;");
#endif
}

DEVICE_INLINE void wait_for_earlier_kernel()
{
#if __CUDA_ARCH__ >= 900
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}
