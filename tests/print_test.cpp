#include <gtest/gtest.h>

#include <algorithm>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <numeric>
#include <sstream>
#include <string>

#include <cuda/std/optional>
#include <cuda/std/variant>
#include <viewfuse/detail/memory/array.hpp>
#include <viewfuse/detail/memory/ref.hpp>
#include <viewfuse/io/print.hpp>

namespace {

namespace vf = viewfuse;

std::string printed(const auto&... parts) {
  std::ostringstream out;
  (out << ... << parts);
  return out.str();
}

template <class T>
vf::host_array<T, 1> row_of(std::initializer_list<T> values) {
  vf::host_array<T, 1> array({values.size()});
  std::ranges::copy(values, array.data());
  return array;
}

template <std::size_t R>
vf::host_array<int, R> numbered(const vf::index<R>& shape) {
  vf::host_array<int, R> array(shape);
  std::iota(array.data(), array.data() + array.size(), 0);
  return array;
}

struct point {
  int x, y;
  friend std::ostream& operator<<(std::ostream& out, point p) { return out << '<' << p.x << ' ' << p.y << '>'; }
};

// The layouts of integers are what NumPy prints for the same arrays.

TEST(print, nests_brackets_and_aligns_columns) {
  EXPECT_EQ(printed(numbered<0>({})), "0");
  EXPECT_EQ(printed(numbered<1>({3})), "[0 1 2]");
  EXPECT_EQ(printed(numbered<3>({2, 2, 3})),
            "[[[ 0  1  2]\n"
            "  [ 3  4  5]]\n"
            "\n"
            " [[ 6  7  8]\n"
            "  [ 9 10 11]]]");
}

TEST(print, shows_any_empty_array_as_one_pair_of_brackets) {
  EXPECT_EQ(printed(numbered<1>({0})), "[]");
  EXPECT_EQ(printed(numbered<3>({5000, 0, 3})), "[]");
}

TEST(print, wraps_long_rows) {
  EXPECT_EQ(printed(numbered<1>({27})),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n"
            " 24 25 26]");
}

TEST(print, elides_long_axes_past_1000_elements) {
  EXPECT_EQ(printed(numbered<1>({1000})).find("..."), std::string::npos);
  EXPECT_EQ(printed(numbered<1>({1001})), "[   0    1    2 ...  998  999 1000]");
  EXPECT_EQ(printed(numbered<3>({1, 200, 6})),
            "[[[   0    1    2    3    4    5]\n"
            "  [   6    7    8    9   10   11]\n"
            "  [  12   13   14   15   16   17]\n"
            "  ...\n"
            "  [1182 1183 1184 1185 1186 1187]\n"
            "  [1188 1189 1190 1191 1192 1193]\n"
            "  [1194 1195 1196 1197 1198 1199]]]");
}

TEST(print, reads_only_what_it_shows) {
  // Collecting all of this view would take four exabytes.
  const int seven = 7;
  const auto huge = vf::host_ref(&seven, {vf::index_t{1} << 60}, {0});
  EXPECT_EQ(printed(huge), "[7 7 7 ... 7 7 7]");
}

TEST(print, shows_bytes_as_numbers) {
  EXPECT_EQ(printed(row_of<std::uint8_t>({65, 255})), "[ 65 255]");
  EXPECT_EQ(printed(row_of<std::int8_t>({65, -1})), "[65 -1]");
  EXPECT_EQ(printed(row_of({std::byte{65}})), "[65]");
  EXPECT_EQ(printed(row_of({true, false})), "[ true false]");
}

TEST(print, shows_missing_values) {
  EXPECT_EQ(printed(row_of<cuda::std::optional<std::uint8_t>>({65, {}})), "[     65 missing]");
  using either = cuda::std::variant<cuda::std::monostate, int, point>;
  EXPECT_EQ(printed(row_of<either>({{}, 4, point{1, 2}})), "[missing       4   <1 2>]");
}

TEST(print, follows_the_format_of_the_stream) {
  const auto numbers = row_of<std::complex<float>>({{0.5F, -2}, {10.26F, 1}});
  EXPECT_EQ(printed(numbers), "[  0.5-2j 10.26+1j]");
  EXPECT_EQ(printed(std::fixed, std::setprecision(1), numbers, ' ', 3.0), "[ 0.5-2.0j 10.3+1.0j] 3.0");
}

}  // namespace
