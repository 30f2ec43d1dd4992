// A product is rounded before it is added to, on each of the CPU's paths. This file is built with -O2 -march=native,
// under which g++ fuses whatever it can.
#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <cuda/std/complex>
#include <limits>
#include <viewfuse/detail/core/rounding.hpp>
#include <viewfuse/reduce.hpp>
#include <viewfuse/viewfuse.hpp>

namespace {

namespace vf = viewfuse;
using vf::index_t;

constexpr index_t side = 70;  // whole batches and a remainder

template <class T>
class rounding : public testing::Test {
 protected:
  void SetUp() override {
    if (!vf::detail::host_fuses_products) GTEST_SKIP() << "this compiler or CPU fuses nothing";
  }

  template <class Element>
  static auto filled(Element value) {
    return vf::collect(vf::full({side, side}, value));
  }

  template <class V>
  static void expect_zero_on_every_path(const V& v) {
    constexpr vf::element_t<V> zero{};
    const auto opaque_rule = [](vf::index<2> i) { return i; };
    const auto in_boxes = vf::collect(vf::permuted(v));
    EXPECT_EQ(in_boxes(0, 0), zero);
    EXPECT_EQ(in_boxes(side - 1, side - 1), zero);
    EXPECT_EQ(vf::collect(v | vf::strided({7, 7}))(0, 0), zero) << "run by run";
    EXPECT_EQ(vf::collect(vf::remapped(v, {side, side}, opaque_rule))(0, 0), zero) << "by elements";
    EXPECT_EQ(vf::sum(v)(), zero) << "in a reduction";
    EXPECT_EQ(v(0, 0), zero) << "read directly";
  }

  /// Its square is `rounded_square`, and a little that only a fused operation keeps.
  static constexpr T root = 1 + std::numeric_limits<T>::epsilon();
  static constexpr T rounded_square = 1 + 2 * std::numeric_limits<T>::epsilon();
};

using reals = testing::Types<float, double>;
TYPED_TEST_SUITE(rounding, reals);

TYPED_TEST(rounding, comes_between_a_product_and_a_sum) {
  const auto a = this->filled(this->root);
  const auto b = this->filled(-this->rounded_square);
  this->expect_zero_on_every_path(a * a + b);
}

TYPED_TEST(rounding, comes_before_a_reduction_adds_a_product) {
  const auto a = this->filled(this->root);
  const auto signs = vf::generated({side, 1}, [](index_t i, index_t /*j*/) { return TypeParam(i % 2 == 0 ? 1 : -1); });
  const auto b = vf::collect(a * signs);
  const auto pairs = (a * b) | vf::sliced(vf::range{0, 2}, vf::all);
  EXPECT_EQ(vf::sum(pairs, {0})(0), 0);
}

TYPED_TEST(rounding, comes_within_a_complex_product) {
  const auto z = this->filled(std::complex(this->root, this->root));
  EXPECT_EQ(vf::collect(z * z)(0, 0).real(), 0);
  const auto w = this->filled(cuda::std::complex<TypeParam>(this->root, this->root));
  EXPECT_EQ(vf::collect(w * w)(0, 0).real(), 0);
  const auto square = std::complex(this->rounded_square, this->rounded_square);
  EXPECT_EQ(vf::collect(this->root * z - square)(0, 0), TypeParam{0});
}

TYPED_TEST(rounding, comes_within_a_norm) {
  // Fused, the two orders differ for some of these.
  const auto x = vf::collect(vf::iota<TypeParam>(1000) / 997);
  const auto y = vf::collect(1 - x);
  const auto make_complex = [](TypeParam re, TypeParam im) { return std::complex(re, im); };
  const auto one_way = vf::collect(vf::norm(vf::mapped(x, y, make_complex)));
  const auto other_way = vf::collect(vf::norm(vf::mapped(y, x, make_complex)));
  EXPECT_EQ(vf::sum(one_way != other_way)(), 0);
}

TYPED_TEST(rounding, keeps_signed_zeros_and_infinities) {
  const auto zero = this->filled(TypeParam{0});
  EXPECT_FALSE(std::signbit((zero * 1)(0, 0)));
  EXPECT_TRUE(std::signbit((zero * -1)(0, 0)));
  constexpr TypeParam infinity = std::numeric_limits<TypeParam>::infinity();
  const auto z = this->filled(std::complex(infinity, infinity));
  EXPECT_EQ((z * std::complex<TypeParam>(1, 0))(0, 0), std::complex(infinity, infinity));
}

}  // namespace
