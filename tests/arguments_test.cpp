// Bad arguments are refused when a view is made, with the name of the call and the value. Views check the same way in
// every memory space.
#include <climits>
#include <cmath>
#include "support/spaces.hpp"

namespace {

class arguments : public testing::Test {
 protected:
  static constexpr index_t vast = index_t{1} << 40;
  const vf::host_array<int, 2> x{{2, 3}};
  const vf::host_array<int, 2> empty{{0, 3}};
  const vf::host_array<int, 1> row{{4}};
};

TEST_F(arguments, axes_must_exist) {
  EXPECT_ERROR(vf::reversed(x, {2}), "reversed", "axis 2");
  EXPECT_ERROR(vf::reversed(x, {UINT64_MAX}), "reversed", "axis");
  EXPECT_ERROR(vf::permuted(x, {0, -3}), "permuted", "axis -3");
  EXPECT_ERROR(vf::fftshifted(x, {5}), "fftshifted", "axis 5");
  EXPECT_ERROR(vf::shifted(x, 1, vf::along{2}), "shifted", "axis 2");
  EXPECT_ERROR(vf::circshifted(x, 1, vf::along{INT64_MIN}), "circshifted", "axis -9223372036854775808");
  EXPECT_ERROR(vf::lag(x, 1, vf::along{2}), "lag", "axis 2");
  EXPECT_ERROR(vf::expanded(x, 3), "expanded", "axis 3");
  EXPECT_ERROR(vf::take(x, row, 2), "take", "axis 2");
  EXPECT_ERROR(vf::windowed(x, {1}, {2}), "windowed", "axis 2");
  EXPECT_ERROR(vf::concatenated(2, x, x), "concatenated", "axis 2");
  EXPECT_ERROR(vf::stacked(3, x, x), "stacked", "axis 3");
  EXPECT_ERROR(vf::sliced(x, 0, 3), "sliced", "index 3");
  EXPECT_ERROR(vf::squeezed(x, 1), "squeezed", "axis 1");
}

TEST_F(arguments, axes_must_not_repeat) {
  EXPECT_ERROR(vf::permuted(x, {1, -1}), "permuted", "repeated", "(1, -1)");
  EXPECT_ERROR(vf::reversed(x, {0, 0}), "reversed", "repeated");
  EXPECT_ERROR(vf::ifftshifted(x, {1, 1}), "ifftshifted", "repeated");
  EXPECT_ERROR(vf::diagonal(x, 0, 1, 1), "diagonal", "repeated");
}

TEST_F(arguments, steps_must_not_be_zero) {
  EXPECT_ERROR(vf::strided(x, {1, 0}), "strided", "(1, 0)");
  EXPECT_ERROR(vf::sliced(x, vf::all, vf::range{0, 2, 0}), "sliced", "axis 1 is 0");
}

TEST_F(arguments, extents_and_widths_must_not_be_negative) {
  EXPECT_ERROR((vf::host_array<int, 2>({2, -1})), "host_array", "(2, -1)");
  EXPECT_ERROR(vf::host_ref(x.data(), {-6}), "host_ref", "(-6)");
  EXPECT_ERROR(vf::padded(x, {0, 0}, {0, -1}), "padded", "(0, -1)");
  EXPECT_ERROR(vf::region(x, {-1, 2}), "region", "(-1, 2)");
  EXPECT_ERROR(vf::broadcast(x, {-2, 2, 3}), "broadcast", "(-2, 2, 3)");
  EXPECT_ERROR(vf::tiled(x, {1, -1}), "tiled", "(1, -1)");
  EXPECT_ERROR(vf::repeated(x, {-1, 1}), "repeated", "(-1, 1)");
  EXPECT_ERROR(vf::windowed(x, {-1, 1}), "windowed", "(-1, 1)");
  EXPECT_ERROR(vf::iota(-1), "iota", "-1");
  EXPECT_ERROR(vf::full({-1}, 0), "full", "-1");
}

TEST_F(arguments, sizes_and_spans_must_not_overflow) {
  EXPECT_ERROR((vf::host_array<int, 2>({vast, vast})), "host_array", "overflows");
  EXPECT_ERROR((vf::host_array<int, 3>({0, vast, vast})), "host_array", "overflows");
  EXPECT_ERROR((vf::host_array<char, 1>({UINT64_MAX})), "host_array", "overflows");
  EXPECT_ERROR(vf::host_ref(x.data(), {3}, {INT64_MAX / 4}), "host_ref", "overflows");
  EXPECT_ERROR(vf::host_ref(x.data(), {2}, {INT64_MIN}), "host_ref", "overflows");
  EXPECT_ERROR(vf::padded(x, {INT64_MAX, 0}, {INT64_MAX, 0}), "padded", "overflows");
  EXPECT_ERROR(vf::tiled(x, {vast, vast}), "tiled", "overflows");
  EXPECT_ERROR(vf::broadcast(x, {vast, vast, 2, 3}), "broadcast", "overflows");
  EXPECT_ERROR(vf::reshaped(x, {vast, vast}), "reshaped", "overflows");
  EXPECT_ERROR(vf::iota(vast) + vf::expanded(vf::iota(vast), 1), "add", "overflows");
}

TEST_F(arguments, shapes_must_broadcast_reshape_or_join) {
  EXPECT_ERROR(x + row, "add", "(2, 3)", "(4)");
  EXPECT_ERROR(vf::where(x > 0, x, row), "where", "(4)");
  EXPECT_ERROR(vf::broadcast(x, {2, 4}), "broadcast", "(2, 3)", "(2, 4)");
  EXPECT_ERROR(vf::collect_into(x, row), "collect_into", "(4)", "(2, 3)");
  EXPECT_ERROR(vf::shifted(x, row, vf::along{0}), "shifted", "(4)");
  EXPECT_ERROR(vf::reshaped(x, {4, -1}), "reshaped", "(2, 3)", "(4, -1)");
  EXPECT_ERROR(vf::reshaped(x, {-1, -1}), "reshaped", "(-1, -1)");
  EXPECT_ERROR(vf::reshaped(x, {-1, -2}), "reshaped", "(-1, -2)");
  EXPECT_ERROR(vf::reshaped(empty, {0, -1}), "reshaped", "(0, -1)");
  EXPECT_ERROR(vf::concatenated(1, x, empty), "concatenated", "(2, 3)", "(0, 3)");
  EXPECT_ERROR(vf::stacked(0, x, empty), "stacked", "(2, 3)", "(0, 3)");
  EXPECT_ERROR(vf::windowed(x, {3, 1}), "windowed", "(3, 1)", "(2, 3)");
}

TEST_F(arguments, only_a_fill_extends_an_empty_axis) {
  EXPECT_ERROR(vf::padded(empty, {1, 0}, {0, 0}, vf::pad::reflect), "padded", "axis 0", "empty");
  EXPECT_ERROR(vf::region(empty, {1, 3}, vf::pad::edge), "region", "empty");
  EXPECT_ERROR(vf::take(empty, row, 0, vf::pad::wrap), "take", "empty");
  EXPECT_ERROR(vf::remapped(empty, {1, 1}, [](auto i) { return i; }), "remapped", "empty");
  EXPECT_ELEMENTS(extents_of(vf::padded(empty, {0, 1}, {0, 1}, vf::pad::reflect)), 0, 5);
}

TEST_F(arguments, refs_must_be_aligned_and_not_null) {
  int* const null = nullptr;
  EXPECT_ERROR(vf::host_ref(null, {1}), "host_ref", "null");
  EXPECT_EQ(vf::host_ref(null, {0}).size(), 0);
  EXPECT_TRUE(vf::host_ref(null, {0, 3}).is_dense());
  EXPECT_ERROR(vf::host_ref(reinterpret_cast<int*>(reinterpret_cast<char*>(x.data()) + 1), {1}), "host_ref", "aligned");
  EXPECT_ERROR(vf::host_ref(x.data(), {2}, {6}, vf::in_bytes), "host_ref", "stride 6");
}

TEST_F(arguments, a_destination_must_not_overlap_itself) {
  EXPECT_ERROR(vf::collect_into(vf::host_ref(x.data(), {4}, {0}), row), "collect_into", "overlap");
  EXPECT_ERROR(vf::collect_into(vf::host_ref(x.data(), {2, 3}, {2, 1}), x), "collect_into", "overlap");
}

TEST_F(arguments, zipped_destinations_must_not_overlap_each_other) {
  const auto a = counting<vf::host>({2, 5});
  const auto write = [&](vf::range first, vf::range second) {
    vf::collect_into(vf::zipped(vf::sliced(a, vf::all, first), vf::sliced(a, vf::all, second)),
                     vf::zipped(vf::full({1}, -1), vf::full({1}, -2)));
    return contents(a);
  };
  EXPECT_ERROR(write(vf::all, {vf::end, vf::end, -1}), "collect_into", "zipped", "overlap");
  EXPECT_ERROR(write({0, 2}, {1, 3}), "collect_into", "overlap");
  EXPECT_ELEMENTS(write({0, 2}, {2, 4}), -1, -1, -2, -2, 4, -1, -1, -2, -2, 9);
  EXPECT_ELEMENTS(write({0, 4, 2}, {1, 4, 2}), -1, -2, -1, -2, 4, -1, -2, -1, -2, 9);
}

TEST_F(arguments, fills_and_scalars_must_fit_integer_elements) {
  EXPECT_ERROR(vf::shifted(row, {1}, NAN), "fill", "nan");
  EXPECT_ERROR(vf::padded(row, {1}, {1}, 0.5), "fill", "0.5");
  EXPECT_ERROR(vf::collect_into(vf::host_array<std::uint8_t, 1>({1}), 256), "scalar 256", "[0, 255]");
  EXPECT_ERROR(vf::value_or(vf::lag(row), UINT_MAX), "4294967295");
  EXPECT_EQ(vf::shifted(row, {1}, -2.0)(0), -2);
}

TEST_F(arguments, a_shape_may_be_that_of_the_parent_being_moved) {
  auto moved = row;
  // NOLINTNEXTLINE(bugprone-use-after-move): it is what this tests
  EXPECT_EQ(vf::region(std::move(moved), moved.shape()).size(), 4);
}

TEST_F(arguments, running_out_of_host_memory_is_an_error) {
  EXPECT_ERROR((vf::host_array<char, 1>({index_t{1} << 60})), "out of host memory");
}

}  // namespace
