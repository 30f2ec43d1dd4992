// Random views against an eager model, on the CPU's backend and on the GPU's kernels in emulation.
//
// VIEWFUSE_EMULATED_CASES sets the number of the latter, which are slow.
#include "differential/scenarios.hpp"
#include "support/emulator.hpp"

namespace differential {
namespace {

struct cpu_observer {
  template <class Task>
  static void note(tally& paths, vf::detail::layout<Task::channel_count> l, bool /*in_place*/) {
    ++paths[vf::detail::cpu_plan<Task::channel_count>(l).blocked() ? "blocks" : "runs"];
  }
};

/// One type for both, so that the scenarios are compiled once.
struct host_machine {
  using space = vf::host;
  bool emulates_gpu;

  static void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }

  template <class Job>
  void dispatch(const Job& job, bool in_place, tally& paths) const {
    if (emulates_gpu) {
      constexpr vf::detail::gpu_traits small_gpu{2, 64 << 10, 1 << 19};  // which makes short bands and long stretches
      const emulator::backend backend{in_place,
                                      vf::detail::size_of(job.shape()) % 4 == 0 ? small_gpu : vf::detail::gpu_traits{}};
      vf::detail::dispatch(job, observed<gpu_observer, emulator::backend>{backend, paths, in_place});
    } else {
      vf::detail::dispatch(job, observed<cpu_observer, vf::detail::cpu_backend>{{}, paths, in_place});
    }
  }
};

TEST(differential, cpu_matches_the_model) {
  scenarios(host_machine{false}).run(setting("VIEWFUSE_CASES", 6000), 150'000, std::array{"blocks", "runs"});
}

TEST(differential, emulated_gpu_matches_the_model) {
  scenarios(host_machine{true}).run(setting("VIEWFUSE_EMULATED_CASES", 1800), 100'000, gpu_paths);
}

}  // namespace
}  // namespace differential
