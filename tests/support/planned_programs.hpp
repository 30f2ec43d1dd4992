// Programs that the GPU takes in a way of their own, and that random trees seldom draw. Their values are exact.
#pragma once

#include "../differential/dice.hpp"
#include "spaces.hpp"

/// `Machine` has a `space`, and `assign(destination, source, in_place)`.
template <class Machine>
class planned_programs {
  using space = typename Machine::space;

 public:
  /// Each position works out every part of a stack, along any axis. Every other round is in place.
  void stacks() {
    for (int round = 0; round < 12; ++round) {
      const index_t axis = round % 3;
      vf::index<3> shape{dice_.between(200, 260), dice_.between(200, 260), dice_.between(200, 260)};
      shape[axis] = 3;
      vf::index<2> scale_shape{shape[1], shape[2]};
      scale_shape[dice_.below(2)] = 1;
      const auto tree = [&](const auto& x, const auto& scale) {
        const auto part = [&](index_t k) { return vf::squeezed(layer_of(x, axis, k), axis); };
        return vf::stacked(axis, part(1) - part(2), part(2) * part(0), part(0) + 7) * scale - 1;
      };
      const auto x = any_array(shape);
      const auto scale = any_array(scale_shape);
      const auto own = vf::to<space>(x);
      const auto source = tree(own, vf::to<space>(scale));
      EXPECT_THAT(vf::explain<vf::device>(source), testing::HasSubstr("each position works out all its parts"));
      const auto expected = elements(tree(x, scale));
      const bool in_place = round % 2 == 1;
      const auto results = in_place ? own : vf::array<int, 3, space>(shape);
      Machine::assign(results, source, in_place);
      EXPECT_TRUE(contents(results) == expected) << "round " << round;
    }
  }

  /// The weights depend on the last two axes alone. A grid has tables of them if both axes are its columns, or if the
  /// last weight depends on one of them only. Planes too small for a grid are walked along, with steady counters.
  void weights_of_positions() {
    check_weights({4000, 8, 10}, 8, "along axis 0");
    check_weights({9, 70, 260}, 70, "columns over axes (1, 2)");
    check_weights({3, 70, 440}, 70, "columns over axes (2)");
    check_weights({3, 70, 440}, 1, "columns over axes (2)");
  }

  /// Each image is cropped at a place of its own.
  void crops() {
    const auto tree = [](const auto& images, const auto& corners) {
      const auto corner = [&](int k) { return vf::reshaped(vf::sliced(corners, k), {-1, 1, 1}); };
      const auto rows = vf::take_along(images, corner(0) + vf::expanded(vf::iota<int>(60), 1), 1);
      return vf::take_along(rows, corner(1) - vf::iota<int>(70), 2);
    };
    const auto images = any_array(vf::index<3>{40, 70, 90});
    const auto corners = vf::collect(vf::abs(any_array(vf::index<2>{2, 40})) % 10);
    const auto source = tree(vf::to<space>(images), vf::to<space>(corners));
    EXPECT_THAT(vf::explain<vf::device>(source), testing::HasSubstr("fold:   axis"));
    const vf::array<int, 3, space> results(source.shape());
    Machine::assign(results, source, false);
    const auto found = vf::to_host(results);
    for (index_t k = 0; k < found.size(); ++k) {
      const auto [n, y, x] = vf::detail::unflattened(k, found.shape());
      ASSERT_EQ(found(n, y, x), images(n, corners(0, n) + y, (corners(1, n) - x + 90) % 90)) << k;
    }
  }

  /// The factors have one type, and in the second round other elements.
  void repeated_operands() {
    const vf::index<2> shape{300, 500};
    for (const index_t shift : {1, 2}) {
      const auto tree = [&](const auto& x) {
        const auto slope = [&](index_t by) { return vf::shifted(x, {by, 0}, 5) - vf::circshifted(x, {0, 1}) + x; };
        return slope(1) * (3 + slope(1) * slope(shift));
      };
      const auto x = any_array(shape);
      const auto source = tree(vf::to<space>(x));
      const char* const steps = shift == 1 ? "steps of (4, 4, 4) bytes" : "steps of (4, 4, 4, 4, 4, 4, 4, 4, 4) bytes";
      EXPECT_THAT(vf::explain<vf::device>(source), testing::HasSubstr(steps));
      const vf::array<int, 2, space> results(shape);
      Machine::assign(results, source, false);
      EXPECT_TRUE(contents(results) == elements(tree(x))) << "with a shift of " << shift;
    }
  }

 private:
  void check_weights(const vf::index<3>& shape, index_t rows_of_last_weight, const char* method) {
    const auto tree = [&](const auto& x) {
      const auto row = vf::iota<int>(shape[1]);
      const auto column = vf::iota<int>(shape[2]);
      const auto at = [&](int next) {
        return x | vf::take(row / 2 + next, 1, vf::pad::edge) | vf::take(column / 2 + next, 2, vf::pad::edge);
      };
      const auto last = vf::cast<std::int16_t>(column - vf::expanded(vf::iota<int>(rows_of_last_weight), 1));
      return at(0) * (column % 2 == 1) + at(1) * vf::expanded(row % 3 - 1, 1) + last;
    };
    const auto x = any_array(vf::index<3>{shape[0], 25, 35});
    const auto source = tree(vf::to<space>(x));
    EXPECT_THAT(vf::explain<vf::device>(source), testing::HasSubstr(method));
    const vf::array<int, 3, space> results(shape);
    Machine::assign(results, source, false);
    EXPECT_TRUE(contents(results) == elements(tree(x))) << method << ", with " << rows_of_last_weight;
  }

  static auto layer_of(const auto& x, index_t axis, index_t position) {
    const auto along = [&](index_t k) { return k == axis ? vf::range{position, position + 1} : vf::all; };
    return vf::sliced(x, along(0), along(1), along(2));
  }

  template <std::size_t R>
  vf::host_array<int, R> any_array(const vf::index<R>& shape) {
    vf::host_array<int, R> made(shape, vf::uninitialized);
    for (index_t k = 0; k < made.size(); ++k) made.data()[k] = static_cast<int>(dice_.below(100));
    return made;
  }

  differential::dice dice_{1};
};
