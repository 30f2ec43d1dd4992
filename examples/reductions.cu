// Reductions inside an expression: a softmax of each row, and pooling.

#include <viewfuse/reduce.hpp>

#include "example.hpp"

template <class Space>
void reduce_lazily() {
  const auto x = examples::array_of<Space, float>({2, 4}, {1, 1, 1, 1, 5, -INFINITY, 5, -INFINITY});
  const vf::array<float, 2, Space> softmax(x.shape());

  const auto e = vf::exp(x - vf::reduced(x, {1}, vf::max, vf::keepdims));
  vf::collect_into(softmax, e / vf::reduced(e, {1}, vf::sum, vf::keepdims));
  const auto pooled = vf::collect(x | vf::windowed({2, 2}) | vf::strided({2, 2, 1, 1}) | vf::reduced({2, 3}, vf::max));

  examples::check_elements(softmax, {0.25, 0.25, 0.25, 0.25, 0.5, 0, 0.5, 0});
  examples::check_elements(pooled, {5, 5});
}

int main() {
  return examples::run([]<class Space>(Space) { reduce_lazily<Space>(); });
}
