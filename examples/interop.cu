// Standard containers and ranges, mdspan, column-major memory and Thrust, none of them copied.

#include <algorithm>
#include <vector>

#include <viewfuse/interop/column_major.hpp>
#include <viewfuse/interop/containers.hpp>
#include <viewfuse/interop/mdspan.hpp>
#include <viewfuse/interop/ranges.hpp>

#include "example.hpp"

using examples::check, examples::check_elements;

void with_the_standard_library() {
  std::vector<int> values{5, 0, 3, 0, 4, 0};
  const auto first_column = vf::ref_of(values, {3, 2}) | vf::sliced(vf::all, 0);
  std::ranges::sort(vf::as_range(first_column));

  check(values == std::vector{3, 0, 4, 0, 5, 0});
}

template <class Space>
void with_other_layouts() {
  const auto x = examples::array_of<Space>({2, 3}, {1, 2, 3, 4, 5, 6});

  const cuda::std::mdspan m = vf::to_mdspan(x);
  const auto same = vf::from_mdspan<Space>(m);

  const auto for_blas = vf::collect_column_major(same);  // for_blas.data() holds 1 4 2 5 3 6
  const auto from_blas = vf::column_major_ref<Space>(for_blas.data(), {2, 3});

  check_elements(from_blas, {1, 2, 3, 4, 5, 6});
}

#ifdef __CUDACC__
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include <viewfuse/interop/thrust.hpp>

void with_thrust() {
  thrust::device_vector<int> values{1, 2, 3, 4};
  const auto diagonal = vf::ref_of(values, {2, 2}) | vf::diagonal;
  const int trace = thrust::reduce(vf::thrust_begin(diagonal), vf::thrust_end(diagonal));

  check(trace == 5);
}
#endif

int main() {
  return examples::run([]<class Space>(Space) {
    with_the_standard_library();
    with_other_layouts<Space>();
#ifdef __CUDACC__
    if (std::same_as<Space, vf::device>) with_thrust();
#endif
  });
}
