// What a thread of any kernel needs.
#pragma once

#include <cstring>
#include <viewfuse/detail/gpu/plan/gpu_facts.hpp>
#include <viewfuse/detail/lower/locator.hpp>

namespace viewfuse::detail {

__device__ __forceinline__ int thread_number() {
  const unsigned number = threadIdx.x;
  __builtin_assume(number < block_threads);
  return static_cast<int>(number);
}

__device__ __forceinline__ int log2_of(int power_of_two) { return 31 - __clz(power_of_two); }

/// From sm_90 on, `launch` lets a kernel's blocks start while the kernel before it drains. Every thread calls this
/// before it touches global memory.
__device__ __forceinline__ void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  // Only now may the next kernel start: it may read, before its own wait, what the kernel before this one wrote.
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Whether the lanes of a warp that are here together all find a condition true. It is only for choices of speed.
__device__ __forceinline__ bool all_lanes_agree(bool condition) {
#ifdef __CUDA_ARCH__
  return __all_sync(__activemask(), condition);
#else
  return condition;
#endif
}

/// Every lane of a warp gives a value, and gets that of the lane whose number differs from its own in some bits.
template <class T>
__device__ __forceinline__ T from_lane(T value, int flipped_bits) {
  index<ceil_div(sizeof(T), 4), std::uint32_t> words{};
  std::memcpy(words.data(), &value, sizeof value);
  VF_UNROLL
  for (std::uint32_t& word : words) word = __shfl_xor_sync(~0U, word, flipped_bits);
  std::memcpy(static_cast<void*>(&value), words.data(), sizeof value);
  return value;
}

/// `address + step * count`. Only this spelling always becomes one instruction: `mad.wide` and plain C++ give three.
__device__ __forceinline__ index_t stepped(index_t address, int step, int count) {
#ifdef __CUDA_ARCH__
  auto low = static_cast<std::uint32_t>(address);
  auto high = static_cast<std::uint32_t>(address >> 32);
  asm("mad.lo.cc.s32 %0, %2, %3, %0; madc.hi.s32 %1, %2, %3, %1;" : "+r"(low), "+r"(high) : "r"(step), "r"(count));
  return static_cast<index_t>(std::uint64_t{high} << 32 | low);
#else
  return address + index_t{step} * count;
#endif
}

/// Stores naturally aligned bytes in global memory. Left to itself, nvcc stores a packet of floats that it has computed
/// one at a time. It also fears that a plain store changes the kernel's parameters, and so leaves what follows from
/// those inside loops. Plain loads of the same bytes must have been used already.
template <std::size_t Size, std::size_t Alignment>
__device__ __forceinline__ void store_whole(index_t address, const bytes<Size, Alignment>& packet) {
#ifdef __CUDA_ARCH__
  if constexpr (Alignment >= 8) {
    using unit = std::conditional_t<Alignment == 8, uint2, uint4>;
    VF_UNROLL
    for (std::size_t k = 0; k < Size / Alignment; ++k)
      __stwb(&memory_at<unit>(address) + k, pun<index<Size / Alignment, unit>>(packet)[k]);
    return;
  } else if constexpr (Size == Alignment) {
    const std::uint32_t word = packet.words[0];
    if constexpr (Size == 1) asm volatile("st.global.u8 [%0], %1;" ::"l"(address), "r"(word));
    if constexpr (Size == 2) asm volatile("st.global.u16 [%0], %1;" ::"l"(address), "r"(word));
    if constexpr (Size == 4) asm volatile("st.global.u32 [%0], %1;" ::"l"(address), "r"(word));
    return;
  }
#endif
  memory_at<bytes<Size, Alignment>>(address) = packet;
}

/// A pointer into shared memory. Unlike a plain one, it moves in 32 bits, and its base is added only once.
template <class T, class Stored = bytes_of<T>>
class shared_place {
 public:
  __device__ __forceinline__ explicit shared_place(const std::byte* start)
      : address_(static_cast<std::uint32_t>(__cvta_generic_to_shared(start))) {}

  __device__ __forceinline__ void operator+=(int count) { address_ += count * int{sizeof(T)}; }
  __device__ __forceinline__ shared_place operator+(int count) const {
    shared_place moved = *this;
    moved += count;
    return moved;
  }
  [[nodiscard]] __device__ __forceinline__ T load() const { return pun<T>(*pointer()); }
  __device__ __forceinline__ void store(const T& value) const { *pointer() = pun<Stored>(value); }

 private:
  [[nodiscard]] __device__ __forceinline__ Stored* pointer() const {
    return static_cast<Stored*>(__cvta_shared_to_generic(address_));
  }

  std::uint32_t address_;
};

/// Starts to copy 16 aligned bytes from global memory to shared memory.
__device__ __forceinline__ void start_copying_chunk(std::byte* to, index_t address) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(static_cast<unsigned>(__cvta_generic_to_shared(to))),
               "l"(address)
               : "memory");
#else
  *reinterpret_cast<bytes<chunk_bytes>*>(to) = memory_at<const bytes<chunk_bytes>>(address);
#endif
}

/// Those of this thread.
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

/// So many neighbouring lanes are likely to read one sector. Each therefore prefetches other moves than the rest.
template <class Task>
inline constexpr int lanes_a_sector = power_of_two_below(sector_bytes / greater<std::size_t>(Task::widest, 4));

/// Any address will do.
__device__ __forceinline__ void prefetch_to_l2([[maybe_unused]] index_t address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/// Prefetches `address_of(channel)` for each input that has a bit. Few have, so they are tested a group at a time.
template <class Task, class AddressOf>
__device__ __forceinline__ void prefetch_inputs(std::uint64_t chosen, const AddressOf& address_of) {
  constexpr std::size_t group = 4;
  constexpr std::size_t inputs = lesser(Task::inputs, input_bits);
  VF_UNROLL
  for (std::size_t first = 0; first < inputs; first += group) {
    const auto bits = static_cast<unsigned>(chosen >> first) % (1 << group);
    if (inputs > group && bits == 0) continue;
    VF_UNROLL
    for (std::size_t k = 0; k < group; ++k) {
      const std::size_t c = Task::outputs + first + k;
      if (first + k < inputs && !Task::is_counter(c) && (bits >> k & 1) != 0) prefetch_to_l2(address_of(c));
    }
  }
}

/// Position `flat` of a group that holds every axis.
template <class Locator>
__device__ __forceinline__ auto locate_element(const Locator& locator, const axis_group& axes, index_t flat) {
  if constexpr (!Locator::reads_memory) {  // a fold is small enough to compile twice
    if (axes.size <= INT32_MAX) return locator.locate(axes, static_cast<int>(flat));
  }
  return locator.locate(axes, flat);
}

}  // namespace viewfuse::detail
