// Random views against an eager model, on the GPU.
#include <gtest/gtest.h>

#ifdef __CUDACC__
#include "differential/scenarios.hpp"
#include "support/planned_programs.hpp"

namespace differential {

struct gpu_machine {
  using space = vf::device;

  static void copy(void* to, const void* from, std::size_t bytes) {
    vf::detail::check(cudaMemcpy(to, from, bytes, cudaMemcpyDefault), "copying the arena");
    vf::synchronize();
  }

  static void assign(const auto& destination, const auto& source, bool /*in_place*/) {
    vf::collect_into(destination, source);
  }

  template <class Job>
  void execute(const Job& job, const vf::detail::outline& outline, bool in_place, tally& paths) const {
    vf::detail::gpu_traits gpu{outline.size() % 2 == 0 ? 1 : 132};  // one multiprocessor makes long walks
    gpu.slab_weight = outline.size() % 3 == 0 ? 1 : 0;
    gpu.formula_elements = 0;
    const auto changed = indirect(job);
    const vf::detail::outline own(changed);
    const auto plan = vf::detail::plan_on_gpu(changed, own, in_place, gpu);
    note(paths, plan, in_place);
    vf::detail::execute(changed, own, &plan, {});
  }
};

TEST(differential, gpu_matches_the_model) {
  if (!vf::gpu_available()) GTEST_SKIP() << "there is no GPU";
  scenarios(gpu_machine{}).run(setting("VIEWFUSE_CASES", 6000), 400'000, gpu_paths);
}

TEST(differential, gpu_planned_programs_match_their_element_access) {
  if (!vf::gpu_available()) GTEST_SKIP() << "there is no GPU";
  planned_programs<gpu_machine>().stacks();
  planned_programs<gpu_machine>().crops();
  planned_programs<gpu_machine>().repeated_operands();
  planned_programs<gpu_machine>().weights_of_positions();
}

}  // namespace differential
#else
TEST(differential, gpu_matches_the_model) { GTEST_SKIP() << "this build has no GPU code"; }
#endif
