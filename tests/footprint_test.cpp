// The footprint of a box against the cells that an eager model of the same random tree reads there.
#include <gtest/gtest.h>

#include <set>
#include <viewfuse/detail/lower/footprint.hpp>
#include "differential/steps.hpp"

namespace differential {
namespace {

using vf::detail::index_box;
using element = std::uint16_t;

enum class promise : std::uint8_t {
  covers,  ///< every cell that is read lies in a box
  tight,   ///< and each face of each box has such a cell
  exact,   ///< and no other cell does
};

/// Calls `visit` on each index of a box.
void for_each_index(const index_box& box, const std::function<void(const integers&)>& visit) {
  integers shape;
  for (const auto& side : box) shape.push_back(side.high - side.low + 1);
  reference::tabulate(shape, [&](integers i) {
    for (std::size_t k = 0; k < i.size(); ++k) i[k] += box[k].low;
    visit(i);
    return cell{0};
  });
}

class footprint : public testing::Test {
 protected:
  /// `check` is called on many random cases.
  void for_many(const std::function<void(trial&)>& check) {
    for (std::uint64_t seed = 0; seed < 500 && !HasFailure(); ++seed) {
      trial t(seed, 20 + static_cast<int64_t>(seed % 7) * 150, arena_.data());
      check(t);
      EXPECT_FALSE(HasFailure()) << "seed " << seed << t.log;
    }
    EXPECT_GT(checked_, 300);
  }

  /// The tree is a `zipped` of the chains, which have one shape.
  template <class First, class... Rest>
  void expect(promise promised, const twin<First>& first, const twin<Rest>&... rest) {
    const auto tree = vf::zipped(first.view, rest.view...);
    const vf::host_array<vf::element_t<decltype(tree)>, First::rank> result(tree.shape(), vf::uninitialized);
    const auto job = vf::detail::make_job<vf::host>(result, tree);
    compare(promised, first.t, vf::detail::outline(job), {&first.model, &rest.model...});
  }

 private:
  void compare(promise promised, trial& t, const vf::detail::outline& outline,
               const std::vector<const reference::array*>& models) {
    if (outline.size() == 0) return;
    const auto job = vf::detail::lowering::of(outline);
    if (job.obstacle != nullptr) return;
    ++checked_;

    index_box output;
    for (const int64_t extent : outline.shape()) {
      const int64_t low = t.one_in(3) ? 0 : t.below(extent);
      output.push_back({low, t.one_in(3) ? extent - 1 : t.between(low, extent - 1)});
    }
    std::set<cell> read;
    for (const reference::array* model : models) {
      for_each_index(output, [&](const integers& i) {
        if (model->at(i) >= 0) read.insert(model->at(i));
      });
    }

    std::set<cell> covered;
    for (const auto& found : vf::detail::footprint_finder::of(job, output)) {
      const auto& leaf = outline.nodes[job.sources[found.source]];
      std::set<std::pair<std::size_t, int64_t>> planes_read;
      for_each_index(found.box, [&](const integers& i) {
        const cell c = std::inner_product(i.begin(), i.end(), leaf.strides, leaf.address - arena_start());
        covered.insert(c);
        for (std::size_t k = 0; k < i.size() && read.contains(c); ++k) planes_read.emplace(k, i[k]);
      });
      for (std::size_t k = 0; k < found.box.size(); ++k) {
        EXPECT_TRUE((vf::detail::interval{0, leaf.shape[k] - 1}.holds(found.box[k])));
        if (promised == promise::covers) continue;
        EXPECT_TRUE(planes_read.contains({k, found.box[k].low}) && planes_read.contains({k, found.box[k].high}));
      }
    }
    EXPECT_TRUE(std::ranges::includes(covered, read));
    EXPECT_TRUE(promised != promise::exact || covered == read);
  }

  [[nodiscard]] int64_t arena_start() const { return reinterpret_cast<int64_t>(arena_.data()); }

  vf::host_array<std::byte, 1> arena_{{trial::arena_bytes}, vf::uninitialized};
  int checked_ = 0;
};

TEST_F(footprint, is_tight_for_affine_chains) {
  for_many([&](trial& t) {
    expect(promise::tight, leaf<element, 3, vf::host>(t) | stride | permute | slice | flip | slide | diagonal | spread);
  });
}

TEST_F(footprint, is_exact_for_rolls_flips_transposes_and_fills) {
  for_many([&](trial& t) { expect(promise::exact, leaf<element, 2, vf::host>(t) | roll | permute | shift<> | flip); });
}

TEST_F(footprint, is_exact_for_stencils) {
  for_many([&](trial& t) {
    const auto x = leaf<element, 2, vf::host>(t);
    expect(promise::exact, x | tap<border::wrap>, x | tap<border::reflect>, x | tap<border::edge>,
           x | tap<border::fill>);
  });
}

TEST_F(footprint, covers_reshapes_repeats_and_joins) {
  for_many([&](trial& t) {
    expect(promise::covers, leaf<element, 2, vf::host>(t) | tile | reshape<3> | pad<border::reflect> | join | repeat);
  });
}

TEST_F(footprint, covers_gathers_and_users_rules) {
  for_many([&](trial& t) {
    const auto x = leaf<element, 3, vf::host>(t) | take<true> | permute;
    expect(promise::covers, x | apply_rule<shear>, x | apply_rule<opaque_shear<3>>, x | shift_by_array<border::wrap>);
  });
}

}  // namespace
}  // namespace differential
