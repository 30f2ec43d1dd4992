// Checks and times one line of a workload list, which translate.py has turned into two expressions.
#pragma once

#include "plain.hpp"

#ifdef __CUDACC__
#include <thrust/execution_policy.h>
#include <thrust/tabulate.h>
#endif

namespace bench {

struct is_marked {
  const u8* marks;
  VF_HOST_DEVICE bool operator()(index_t k) const { return marks[k] != 0; }
};

template <class T, std::size_t R, class Lazy, class Plain>
void run_workload(const std::string& name, const vf::braces<R>& shape, const Lazy& lazy, const Plain& plainly) {
  const auto x = random_array<T>(shape);
  const auto reference = [&](u8* read) {
    return plainly(plain::expression{x.shape(), plain::source<T, R>{x.data(), x.shape(), read}});
  };

  const auto y = vf::collect(lazy(x));
  const array<u8, 1> read({x.size() * index_t{sizeof(T)} / sector_bytes + 1});
  check(name, y, reference(read.data()));
  const index_t sectors = count_if(read.size(), is_marked{read.data()});

  report_copy(name, sectors * sector_bytes + y.size() * index_t{sizeof(*y.data())});
  report_collects(name, y, [&] { return lazy(x); });
#ifdef __CUDACC__
  report(name, "thrust",
         [&] { thrust::tabulate(thrust::cuda::par_nosync, y.data(), y.data() + y.size(), reference(nullptr)); });
#endif
}

}  // namespace bench
