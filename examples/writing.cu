// Writing through views, also where the source and the destination overlap.

#include "example.hpp"

using examples::array_of, examples::check_elements;

template <class Space>
void through_views() {
  const vf::array<int, 2, Space> canvas({2, 3});
  const auto tile = array_of<Space>({3, 2}, {1, 2, 3, 4, 5, 6});

  vf::collect_into(canvas | vf::permuted | vf::reversed({0}), tile);
  check_elements(canvas, {5, 3, 1, 6, 4, 2});

  // The last column lands on the fill, and so is dropped.
  vf::collect_into(canvas | vf::shifted({0, -1}), 0);
  check_elements(canvas, {5, 0, 0, 6, 0, 0});
}

struct sum_and_difference {
  VF_HOST_DEVICE auto operator()(int a, int b) const { return cuda::std::tuple<int, int>(a + b, a - b); }
};

template <class Space>
void overlapping() {
  const auto a = array_of<Space>({4}, {1, 2, 3, 4});
  const auto b = array_of<Space>({4}, {1, 1, 2, 2});

  vf::collect_into(a, vf::reversed(a));  // through a temporary
  check_elements(a, {4, 3, 2, 1});

  vf::collect_into(vf::zipped(a, b), vf::mapped(a, b, sum_and_difference{}));  // in place, in one kernel
  check_elements(a, {5, 4, 4, 3});
  check_elements(b, {3, 2, 0, -1});
}

int main() {
  return examples::run([]<class Space>(Space) {
    through_views<Space>();
    overlapping<Space>();
  });
}
