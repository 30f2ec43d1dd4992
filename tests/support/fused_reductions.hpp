// Random trees that the GPU reduces in one kernel. Elements are small whole numbers, so any order of adding gives the
// same.
#pragma once

#include <optional>
#include <viewfuse/reduce.hpp>

#include "../differential/dice.hpp"
#include "environment.hpp"
#include "spaces.hpp"

template <class V>
vf::host_array<vf::element_t<V>, V::rank> element_by_element(const V& v) {
  vf::host_array<vf::element_t<V>, V::rank> made(v.shape(), vf::uninitialized);
  for (index_t k = 0; k < v.size(); ++k) made.data()[k] = v(vf::detail::unflattened(k, v.shape()));
  return made;
}

/// `Machine` has a `space`, a number of `cases`, and `in_one_kernel(view)` and `as_short_rows(view)`, which give an
/// optional host array.
template <class Machine>
class fused_reductions {
  using space = typename Machine::space;

 public:
  void windows() {
    repeat([&] {
      vf::index<4> shape{between(1, 3), between(1, 24), between(1, 60), between(1, 5)};
      std::swap(shape[3], shape[between(1, 3)]);
      if (dice_.one_in(8)) shape = {1, 1, dice_.one_of({1, 2}), between(100, 9000)};
      vf::index<4> window = vf::detail::repeat<4>(1);
      for (int k = 0; k < 2; ++k) window[between(1, 3)] = between(2, dice_.one_in(3) ? 13 : 5);
      const vf::index<4> before{0, window[1] / 2, window[2] / 2, window[3] / 2};
      const vf::index<4> after{0, window[1] - 1, window[2] - 1, window[3] - 1};
      const vf::index<8> steps{step(), step(), step(), step(), 1, step(), step(), step()};
      const auto pooled = [&](const auto& padded, const auto& op) {
        return padded | vf::windowed(window) | vf::strided(steps) | vf::reduced({4, 5, 6, 7}, op);
      };
      const index_t flipped = between(0, 3);
      check([&](const auto& x) { return pooled(vf::padded(x, before, after, 7), vf::sum); },
            any_array<std::uint8_t>(shape));
      check(
          [&](const auto& x) {
            return pooled(vf::padded(x - vf::reversed(x, {flipped}), before, after, vf::pad::wrap), vf::max);
          },
          any_array<float>(shape));
    });
  }

  void filters() {
    repeat([&] {
      vf::index<3> shape{between(1, 6), between(1, 30), between(1, 70)};
      std::swap(shape[2], shape[between(0, 2)]);
      const vf::index<3> window{between(1, 3), between(1, 4), between(1, dice_.one_in(3) ? 13 : 4)};
      check([](const auto& x, const auto& weights) { return vf::convolved(x, weights, vf::pad::edge); },
            any_array<float>(shape), any_array<float>(window));

      // Each plane has weights of its own.
      const vf::index<5> steps{1, step(), step(), 1, 1};
      const auto by_planes = [&](const auto& x, const auto& weights) {
        const auto windows =
            x | vf::padded({0, 1, 0}, {0, window[1], window[2]}) | vf::windowed({window[1], window[2]}, {1, 2});
        return vf::reduced(vf::strided(windows, steps) * weights, {3, 4}, vf::sum);
      };
      check(by_planes, any_array<std::uint8_t>(shape),
            any_array<int>(vf::index<5>{shape[0], 1, 1, window[1], window[2]}));
    });
  }

  /// The second maximum is a copy of the first, or another reduction of the same type.
  void functions_of_windows() {
    repeat([&] {
      vf::index<4> shape{between(1, 3), between(1, 24), between(1, 60), between(1, 5)};
      std::swap(shape[3], shape[between(1, 3)]);
      const vf::index<2> window{between(2, 6), between(1, 4)};
      const index_t axis = between(1, 2);
      vf::index<4> border{};
      border[axis] = window[0] - 1;
      border[axis + 1] = window[1] - 1;
      const index_t flipped = between(0, 3);
      const bool is_copy = dice_.one_in(2);
      const auto tree = [&](const auto& x, const auto& bias) {
        const auto highest = [&](const auto& padded) {
          return padded | vf::windowed(window, vf::index<2>{axis, axis + 1}) | vf::reduced({4, 5}, vf::max);
        };
        const auto first = highest(vf::padded(x, border, vf::index<4>{}));
        const auto second = is_copy ? first : highest(vf::padded(x, vf::index<4>{}, border));
        return vf::cast<std::int16_t>(3 * first - second * vf::reversed(x, {flipped}) + bias);
      };
      check(tree, any_array<float>(shape), any_array<std::uint8_t>(vf::index<3>{shape[1], 1, shape[3]}));
    });
  }

  /// Channels come last, in whole packets, or first. The pads differ from side to side, and may exceed the windows.
  void small_windows() {
    constexpr index_t cases_a_round = 500;
    repeat(
        [&] {
          const bool has_packets = round_ % 2 == 0;
          const vf::index<2> window{between(2, 3), between(1, 3)};
          const vf::index<2> sliding{has_packets ? 0 : 1, has_packets ? 1 : 2};
          vf::index<3> shape = vf::detail::repeat<3>(4 * between(2, 3));
          vf::index<3> before{};
          vf::index<3> after{};
          vf::index<5> steps = vf::detail::repeat<5>(1);
          for (const index_t axis : sliding) {
            steps[axis] = dice_.one_in(4) ? 2 : 1;
            shape[axis] = steps[axis] * between(72, 80);
            before[axis] = between(0, 2);
            after[axis] = between(0, 1);
          }
          const auto windows = [&](const auto& x, const auto& border) {
            return x | vf::padded(before, after, border) | vf::windowed(window, sliding) | vf::strided(steps);
          };
          const auto tree = [&](const auto& x, const auto& weights, const auto& bias) {
            const auto filtered = vf::reduced(windows(x, 7) * weights, {3, 4}, vf::sum);
            const auto column = vf::iota<int>(filtered.shape()[2]);
            return filtered * vf::reduced(windows(x, vf::pad::reflect), {3, 4}, vf::argmax) - bias + column;
          };
          const auto x = any_array<std::int16_t>(shape);
          const auto weights = any_array<int>(window);
          const auto bias = any_array<int>(vf::index<2>{windows(x, 7).shape()[1], 1});
          compare(Machine::as_short_rows(tree(vf::to<space>(x), vf::to<space>(weights), vf::to<space>(bias))),
                  tree(x, weights, bias));
        },
        cases_a_round);
  }

  /// Rows have up to `longest` elements.
  void statistics(index_t longest) {
    repeat([&] {
      const index_t grain = dice_.one_of({1, 8});
      const index_t length = grain * between(1, dice_.one_of({20, 300, longest}) / grain);
      const index_t axis = dice_.one_in(4) ? between(0, 1) : 2;
      vf::index<3> shape{between(1, 3), between(1, length > 300 ? 3 : 40), 1};
      if (axis != 2) shape = {between(1, 20), between(1, 20), between(1, 70)};
      if (axis == 2) shape[2] = length;
      check_statistics(shape, axis);
    });
  }

  /// The rows lie side by side, and are long enough for teams of every size.
  void columns() {
    constexpr index_t cases_a_round = 400;
    repeat([&] { check_statistics({between(1, 2), between(8, 16) << round_ % 4, between(32, 70)}, 1); }, cases_a_round);
  }

  /// Short rows, some of whose terms are looked up twice over, meet views that have the shape of their results.
  void functions_of_short_rows() {
    constexpr index_t cases_a_round = 400;
    repeat(
        [&] {
          const index_t length = between(2, 4);
          const index_t width = dice_.one_of({1, 3, 8});
          const index_t count = vf::detail::threadwise_tuning{}.least_rows_a_term * length / width + between(1, 9);
          const auto tree = [&](const auto& table, const auto& rows, const auto& columns, const auto& bias) {
            const auto terms = table | vf::take(rows, 0) | vf::take(columns, 2);
            return vf::reversed(bias, {0}) - vf::reduced(terms, {1}, vf::sum) * vf::iota<int>(width);
          };
          const auto table = any_array<std::int16_t>(vf::index<2>{100, 100});
          const auto rows = any_array<int>(vf::index<2>{count, length});
          const auto columns = vf::collect(vf::iota<int>(width) + 4);
          const auto bias = any_array<int>(vf::index<2>{count, 1});
          compare(Machine::as_short_rows(
                      tree(vf::to<space>(table), vf::to<space>(rows), vf::to<space>(columns), vf::to<space>(bias))),
                  tree(table, rows, columns, bias));
        },
        cases_a_round);
  }

  /// There are enough rows for each thread to have its own.
  void short_rows() {
    constexpr index_t rows_a_term = vf::detail::threadwise_tuning{}.least_rows_a_term;
    constexpr index_t cases_a_round = 600;
    repeat(
        [&] {
          const index_t length = between(2, 6);
          const index_t side = dice_.one_of({3, 8, 36, 131});
          vf::index<3> shape{length, rows_a_term * length / side + between(1, 9), side};
          const index_t axis = between(0, 2);
          std::swap(shape[0], shape[axis]);
          check_statistics(shape, axis);
        },
        cases_a_round);
  }

  /// The rows are looked up, or else their terms are. They are long or short, and have packets or none.
  void looked_up_rows() {
    constexpr index_t cases_a_round = 300;
    repeat(
        [&] {
          const bool are_short = round_ % 4 == 0;
          const index_t width = are_short ? between(2, 4) : dice_.one_of({1, 8}) * between(1, 40);
          const index_t axis = are_short ? 1 : between(0, 1);
          const auto table = any_array<std::int16_t>(vf::index<2>{50, width});
          const auto order = vf::collect(any_array<int>(vf::index<1>{are_short ? 17'000 : between(1, 16)}) - 50);
          const auto tree = [&](const auto& rows, const auto& indices, const auto& keep) {
            const auto taken = vf::take(rows, indices, 0);
            return taken - keep(vf::reduced(taken, {axis}, vf::max, vf::keepdims));
          };
          compare(Machine::in_one_kernel(tree(vf::to<space>(table), vf::to<space>(order), lazily)),
                  tree(table, order, stored));
        },
        cases_a_round);
  }

  /// The rows are groups of planes, and each plane has a factor of its own.
  void groups() {
    repeat([&] {
      const index_t groups = between(1, 4);
      const vf::index<3> shape{between(1, 3), groups * between(1, 5), 8 * between(1, 40)};
      const index_t flipped = between(0, 1);
      const auto tree = [&](const auto& values, const auto& factors, const auto& keep) {
        const auto grouped = vf::reshaped(values, {shape[0], groups, -1});
        const auto centred = grouped - keep(vf::reduced(grouped, {2}, vf::sum, vf::keepdims));
        const auto scaled = factors * (centred | vf::reshaped(shape) | vf::reversed({flipped}));
        return vf::maximum(scaled, scaled / 4);
      };
      const auto x = any_array<int>(shape);
      const auto scale = any_array<int>(vf::index<2>{shape[1], 1});
      compare(Machine::in_one_kernel(tree(vf::to<space>(x), vf::to<space>(scale), lazily)), tree(x, scale, stored));
    });
  }

 private:
  // The expected values come from stored statistics, as element access would work each out for every element.
  static constexpr auto lazily = [](const auto& v) { return v; };
  static constexpr auto stored = [](const auto& v) { return element_by_element(v); };

  void check_statistics(const vf::index<3>& shape, index_t axis) {
    const auto x = any_array<std::int16_t>(shape);
    const auto scale = any_array<float>(vf::index<3>{1, dice_.one_of({1, shape[1]}), dice_.one_of({1, shape[2]})});
    const vf::index<3> shift{axis == 0 ? 0 : between(0, 1), 0, 0};

    const auto tree = [&](const auto& values, const auto& factors, const auto& keep) {
      const auto statistic = [&](const auto& terms, const auto& op) {
        return keep(vf::reduced(terms, {axis}, op, vf::keepdims));
      };
      const auto centred = vf::shifted(values, shift, 3) - statistic(values, vf::max);
      const auto total = statistic(centred, vf::sum);
      return vf::cast<float>(centred + total - statistic(centred, vf::argmin) + statistic(values / 2, vf::max)) *
             factors;
    };

    compare(Machine::in_one_kernel(tree(vf::to<space>(x), vf::to<space>(scale), lazily)), tree(x, scale, stored));
    check([&](const auto& values) { return vf::reduced(values, {axis}, vf::argmax); }, x);

    const auto shares = [&](const auto& values, const auto& keep) {
      const auto terms = vf::cast<float>(values) + 1;
      return terms / keep(vf::reduced(terms, {axis}, vf::sum, vf::keepdims));
    };
    compare(Machine::in_one_kernel(shares(vf::to<space>(x), lazily)), shares(x, stored));

    const auto spread = [&](const auto& values, const auto& keep) {
      const auto lowest = keep(vf::reduced(values, {axis}, vf::min, vf::keepdims));
      return vf::reduced(values - lowest, {axis}, vf::sum) * 2 - vf::reduced(values, {axis}, vf::max);
    };
    compare(Machine::in_one_kernel(spread(vf::to<space>(x), lazily)), spread(x, stored));
  }

  index_t between(index_t low, index_t high) { return dice_.between(low, high); }
  index_t step() { return dice_.one_in(4) ? between(2, 3) : 1; }

  template <class T, std::size_t R>
  vf::host_array<T, R> any_array(const vf::index<R>& shape) {
    vf::host_array<T, R> made(shape, vf::uninitialized);
    for (index_t k = 0; k < made.size(); ++k) made.data()[k] = static_cast<T>(dice_.below(100));
    return made;
  }

  void compare(const auto& found, const auto& expected) {
    ++trees_;
    if (!found) return;
    ++taken_;
    ASSERT_EQ(found->shape(), expected.shape());
    const auto wanted = element_by_element(expected);
    for (index_t k = 0; k < wanted.size(); ++k)
      ASSERT_EQ(found->data()[k], wanted.data()[k])
          << "element " << k << " of " << vf::detail::text(wanted.shape()) << " in round " << round_;
  }

  void check(const auto& tree, const auto&... arrays) {
    compare(Machine::in_one_kernel(tree(vf::to<space>(arrays)...)), tree(arrays...));
  }

  void repeat(const auto& scenario, index_t cases_a_round = 60) {
    const index_t rounds = Machine::cases() / cases_a_round;
    for (round_ = 0; round_ < rounds && !testing::Test::HasFailure(); ++round_) scenario();
    EXPECT_GT(taken_, trees_ * 3 / 4) << "too few took one kernel";
  }

  differential::dice dice_{static_cast<std::uint64_t>(setting("VIEWFUSE_SEED", 0))};
  index_t round_ = 0;
  index_t trees_ = 0;
  index_t taken_ = 0;
};
