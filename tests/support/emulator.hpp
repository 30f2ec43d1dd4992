// Runs the GPU's kernels on the CPU, each thread of a block as a fibre, so that machines without a GPU check their
// logic and sanitizers see their addresses. Include it from a .cpp file only.
#pragma once

#include <ucontext.h>

#include <array>
#include <bit>
#include <cassert>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>
#include <viewfuse/viewfuse.hpp>

namespace emulator {

inline constexpr int threads = viewfuse::detail::block_threads;
inline constexpr int lanes = viewfuse::detail::warp_threads;

struct dimension {
  unsigned x = 0;
};
inline dimension thread_index;
inline dimension block_index;
inline std::byte* shared_memory = nullptr;

class block {
 public:
  static block& current() {
    static block only;
    return only;
  }

  /// Threads take turns forwards or backwards, so that a missing barrier shows in one order or the other.
  void run(const std::function<void()>& body, bool backwards) {
    body_ = &body;
    for (fibre& f : fibres_) {
      f.context.uc_stack = {f.stack.data(), 0, f.stack.size()};
      f.context.uc_link = &scheduler_;
      makecontext(&f.context, enter, 0);
      f.waits_at = nullptr;
      f.done = false;
    }
    for (int left = threads; left > 0;) {
      bool moved = false;
      for (int k = 0; k < threads; ++k) {
        thread_index.x = backwards ? threads - 1 - k : k;
        fibre& f = fibres_[thread_index.x];
        if (f.done || (f.waits_at != nullptr && f.waits_at->generation == f.generation)) continue;
        swapcontext(&scheduler_, &f.context);
        moved = true;
        left -= f.done ? 1 : 0;
      }
      if (!moved) throw std::logic_error("threads wait at a barrier that others never reach");
    }
  }

  void synchronize() { wait(all_, threads); }
  void synchronize_warp() { wait(warps_[thread_index.x / lanes], lanes); }

  bool any(bool vote) {
    any_ |= vote;
    synchronize();
    const bool result = any_;
    synchronize();
    any_ = false;
    synchronize();
    return result;
  }

  /// Every lane's value.
  std::array<std::int64_t, lanes> exchange(std::int64_t value) {
    auto& values = exchanged_[thread_index.x / lanes];
    values[thread_index.x % lanes] = value;
    synchronize_warp();
    const auto all = values;
    synchronize_warp();
    return all;
  }

 private:
  struct barrier {
    int arrived = 0;
    unsigned generation = 0;
  };
  struct fibre {
    ucontext_t context{};
    std::vector<char> stack = std::vector<char>(128 << 10);
    const barrier* waits_at = nullptr;
    unsigned generation = 0;
    bool done = false;

    fibre() { getcontext(&context); }
  };

  static void enter() {
    (*current().body_)();
    current().fibres_[thread_index.x].done = true;
  }

  void wait(barrier& b, int members) {
    fibre& f = fibres_[thread_index.x];
    f.waits_at = &b;
    f.generation = b.generation;
    if (++b.arrived == members) b = {0, b.generation + 1};
    swapcontext(&f.context, &scheduler_);
  }

  const std::function<void()>* body_ = nullptr;
  ucontext_t scheduler_{};
  std::array<fibre, threads> fibres_;
  bool any_ = false;
  barrier all_;
  std::array<barrier, threads / lanes> warps_;
  std::array<std::array<std::int64_t, lanes>, threads / lanes> exchanged_{};
};

}  // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): these are CUDA's names
#undef __device__
#undef __forceinline__
#define __device__
#define __forceinline__ inline
#define __builtin_assume(fact) assert(fact)
inline const emulator::dimension& threadIdx = emulator::thread_index;
inline const emulator::dimension& blockIdx = emulator::block_index;

inline void __syncthreads() { emulator::block::current().synchronize(); }
inline int __syncthreads_or(bool vote) { return emulator::block::current().any(vote) ? 1 : 0; }
inline void __syncwarp() { emulator::block::current().synchronize_warp(); }
inline std::int64_t __shfl_sync(unsigned /*all*/, std::int64_t value, int lane) {
  return emulator::block::current().exchange(value)[lane];
}
inline std::uint32_t __shfl_xor_sync(unsigned all, std::uint32_t value, int distance) {
  return static_cast<std::uint32_t>(
      __shfl_sync(all, value, static_cast<int>(threadIdx.x % emulator::lanes) ^ distance));
}
inline unsigned __ballot_sync(unsigned /*all*/, bool vote) {
  unsigned votes = 0;
  for (const std::int64_t cast : emulator::block::current().exchange(vote ? 1 : 0)) votes = votes >> 1 | cast << 31;
  return votes;
}
inline bool __all_sync(unsigned all, bool vote) { return __ballot_sync(all, vote) == all; }
inline std::size_t __cvta_generic_to_shared(const std::byte* place) { return place - emulator::shared_memory; }
inline void* __cvta_shared_to_generic(std::size_t address) { return emulator::shared_memory + address; }
inline int __clz(int x) { return std::countl_zero(static_cast<unsigned>(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __popc(unsigned x) { return std::popcount(x); }
inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  const auto bytes = std::bit_cast<std::array<std::uint8_t, 8>>(std::array{low, high});
  unsigned out = 0;
  for (int k = 0; k < 4; ++k) out |= unsigned{bytes[selector >> 4 * k & 7]} << 8 * k;
  return out;
}
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return (std::uint64_t{high} << 32 | low) >> shift % 32;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

#include <viewfuse/detail/gpu/kernels/run_plan.hpp>

namespace emulator {

struct launcher {
  template <class Kernel, class... Parameters>
  void start(viewfuse::detail::launch_size size, int shared_bytes, const Parameters&... parameters) const {
    assert(size.cluster_blocks == 1);
    run_blocks(size.blocks, shared_bytes, [&](std::byte* shared) { Kernel::run(parameters..., shared); });
  }

  static void run_blocks(viewfuse::index_t blocks, int shared_bytes, const std::function<void(std::byte*)>& kernel) {
    for (block_index.x = 0; block_index.x < blocks; ++block_index.x) {
      std::vector<std::byte> shared(shared_bytes, std::byte{0xcd});
      shared_memory = shared.data();
      static bool backwards = false;
      block::current().run([&] { kernel(shared.data()); }, backwards = !backwards);
    }
  }
};

/// Runs a GPU's plan for a job on host memory.
template <class Job>
void execute(const Job& job, const viewfuse::detail::outline& outline, const viewfuse::detail::gpu_plan& plan) {
  using namespace viewfuse::detail;
  if constexpr (gpu_kernels_for<Job>::any) {
    if (plan.method != gpu_plan::elements) return run_plan(job, outline, plan, launcher{});
  }
  assign_by_elements(job, {});
}

/// `vf::collect_into` on host memory, through the GPU's plan and kernels. The two must not overlap, unless in place.
template <viewfuse::view Destination, viewfuse::view Source>
void collect_into(const Destination& destination, const Source& source, bool in_place = false) {
  with_gpu_form(viewfuse::detail::make_job<viewfuse::host>(destination, source), [&](const auto& job) {
    const viewfuse::detail::outline outline(job);
    if (outline.size() > 0) execute(job, outline, viewfuse::detail::plan_on_gpu(job, outline, in_place, {}));
  });
}

}  // namespace emulator
