// Random views against an eager model, on the CPU's backend and on the GPU's kernels in emulation.
//
// VIEWFUSE_EMULATED_CASES sets the number of the latter, which are slow.
#include "differential/scenarios.hpp"
#include "support/emulator.hpp"
#include "support/planned_programs.hpp"

namespace differential {
namespace {

/// One type for both, so that the scenarios are compiled once.
struct host_machine {
  using space = vf::host;
  bool emulates_gpu;

  static void copy(void* to, const void* from, std::size_t bytes) { std::memcpy(to, from, bytes); }

  /// Plans every job, however small.
  template <class Job>
  void execute(const Job& job, const vf::detail::outline& outline, bool in_place, tally& paths) const {
    if (emulates_gpu) {
      constexpr vf::detail::gpu_traits small_gpu{1, 64 << 10, 1 << 19};  // which makes short bands and long walks
      vf::detail::gpu_traits gpu = outline.size() % 2 == 0 ? small_gpu : vf::detail::gpu_traits{};
      gpu.slab_weight = outline.size() % 3 == 0 ? 1 : 0;
      gpu.formula_elements = 0;
      const auto changed = indirect(job);
      const vf::detail::outline own(changed);
      const auto plan = vf::detail::plan_on_gpu(changed, own, in_place, gpu);
      note(paths, plan, in_place);
      emulator::execute(changed, own, plan);
    } else {
      const auto plan = vf::detail::plan_on_cpu(job, outline, {.min_planned_elements = 1});
      note(paths, plan);
      vf::detail::execute(job, outline, &plan, {});
    }
  }
};

TEST(differential, cpu_matches_the_model) {
  scenarios(host_machine{false}).run(setting("VIEWFUSE_CASES", 6000), 150'000, cpu_paths);
}

TEST(differential, emulated_gpu_matches_the_model) {
  scenarios(host_machine{true}).run(setting("VIEWFUSE_EMULATED_CASES", 1800), 100'000, gpu_paths);
}

struct emulated_machine {
  using space = vf::host;

  static void assign(const auto& destination, const auto& source, bool in_place) {
    emulator::collect_into(destination, source, in_place);
  }
};

TEST(differential, emulated_stacks_match_their_element_access) { planned_programs<emulated_machine>().stacks(); }
TEST(differential, emulated_crops_match_plain_indexing) { planned_programs<emulated_machine>().crops(); }
TEST(differential, emulated_repeated_operands_match_their_element_access) {
  planned_programs<emulated_machine>().repeated_operands();
}
TEST(differential, emulated_weights_of_positions_match_their_element_access) {
  planned_programs<emulated_machine>().weights_of_positions();
}

// Random cases seldom put a bend at every place in an octet.
TEST(differential, emulated_octets_find_a_bend_at_any_place) {
  const vf::host_array<std::uint8_t, 2> x({2000, 200});
  for (int64_t k = 0; k < x.size(); ++k) x.data()[k] = static_cast<std::uint8_t>(k % 251);
  for (int64_t shift = 1; shift < vf::detail::octet; ++shift) {
    for (const int64_t step : {1, -1}) {
      const auto v = x | vf::circshifted({0, shift}) | vf::strided({1, step});
      ASSERT_NE(vf::explain<vf::device>(v).find("eight elements a lane"), std::string::npos);
      const vf::host_array<std::uint8_t, 2> y(v.shape());
      emulator::collect_into(y, v);
      int64_t wrong = 0;
      for (int64_t k = 0; k < y.size(); ++k) wrong += y.data()[k] != v(k / 200, k % 200) ? 1 : 0;
      EXPECT_EQ(wrong, 0) << "shift " << shift << ", step " << step;
    }
  }
}

}  // namespace
}  // namespace differential
