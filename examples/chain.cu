// A first chain of views, and how to print it, explain it and save it.

#include <filesystem>
#include <iostream>

#include "example.hpp"

template <class Space>
void first_chain() {
  const auto x = vf::to<Space>(vf::iota<float>(12) | vf::reshaped({3, 4}));

  const auto v = x | vf::shifted({0, 1}) | vf::reversed({0}) | vf::strided({1, 2}) | vf::permuted({1, 0});
  static_assert(vf::has_parent_v<decltype(v)>);  // nothing has run or been allocated yet
  const auto y = vf::collect(v);                 // one allocation, one kernel
  vf::collect_into(y, v);                        // no allocation, no wait

  std::cout << y << '\n' << vf::explain(v);

  vf::save_npy("chain.npy", v);
  const auto loaded = vf::load_npy<float, 2>("chain.npy");

  examples::check_elements(loaded, {0, 0, 0, 9, 5, 1});
  std::filesystem::remove("chain.npy");
}

int main() {
  return examples::run([]<class Space>(Space) { first_chain<Space>(); });
}
