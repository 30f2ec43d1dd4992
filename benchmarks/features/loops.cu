// `v(i, j, k)` in a user's loop on the CPU. The "copy" of each is the same loop with its index arithmetic written out.
#include "../harness.hpp"

namespace {

using namespace bench;
using volume = vf::host_array<float, 3>;

/// Kept apart from its caller, so that neither contestant's shapes, shifts and steps are constants.
template <class Read>
[[gnu::noinline]] void copy_each(const Read& read, vf::index<3> shape, float* out) {
  asm volatile("" : "+m"(shape) : "r"(&read) : "memory");
  for (index_t i = 0; i < shape[0]; ++i) {
    for (index_t j = 0; j < shape[1]; ++j) {
      for (index_t k = 0; k < shape[2]; ++k) *out++ = read(i, j, k);
    }
  }
}

template <class View, class ByHand>
void run_loop(const std::string& name, const View& v, const ByHand& by_hand) {
  const volume expected(v.shape());
  const volume found(v.shape());
  report(name, "copy", [&] { copy_each(by_hand, v.shape(), expected.data()); });
  report(name, "viewfuse", [&] { copy_each(v, v.shape(), found.data()); });
  if (!std::equal(found.data(), found.data() + found.size(), expected.data())) throw vf::error(name + " is wrong");
}

void run_loops(index_t side) {
  const vf::index<3> n{side, side + 2, side + 4};
  const vf::index<3> s{3, side / 4, 7};
  const index_t step = 2;
  const volume x = vf::collect(vf::iota<float>(n[0] * n[1] * n[2]) | vf::reshaped(n));
  const auto at = [p = x.data(), n](index_t i, index_t j, index_t k) { return p[(i * n[1] + j) * n[2] + k]; };
  const auto shifted_at = [at, s](index_t i, index_t j, index_t k) {
    return i >= s[0] && j >= s[1] && k >= s[2] ? at(i - s[0], j - s[1], k - s[2]) : 0.0F;
  };
  const std::string size = "_of_" + std::to_string(side);

  run_loop("array" + size, x, at);
  run_loop("ref" + size, vf::host_ref(x.data(), n), at);
  run_loop("shifted" + size, vf::shifted(x, s), shifted_at);
  run_loop("permuted" + size, vf::permuted(x), [at](index_t i, index_t j, index_t k) { return at(k, j, i); });
  run_loop("reversed" + size, vf::reversed(x, {0, 2}),
           [at, n](index_t i, index_t j, index_t k) { return at(n[0] - 1 - i, j, n[2] - 1 - k); });
  run_loop("sliced" + size, vf::sliced(x, vf::range{s[0], vf::end}, vf::all, vf::range{s[2], vf::end}),
           [at, s](index_t i, index_t j, index_t k) { return at(i + s[0], j, k + s[2]); });
  run_loop("circshifted" + size, vf::circshifted(x, s), [at, n, s](index_t i, index_t j, index_t k) {
    const auto back = [&](index_t c, int axis) { return c < s[axis] ? c - s[axis] + n[axis] : c - s[axis]; };
    return at(back(i, 0), back(j, 1), back(k, 2));
  });
  const volume y = vf::collect(vf::reversed(x));
  run_loop("arithmetic" + size, x * 2 + y, [at, q = y.data(), n](index_t i, index_t j, index_t k) {
    return at(i, j, k) * 2 + q[(i * n[1] + j) * n[2] + k];
  });
  const auto four_views = vf::shifted(s) | vf::reversed({0, 2}) | vf::strided({1, step, 1}) | vf::permuted({2, 0, 1});
  const auto by_hand = [shifted_at, n, step = index_t{step}](index_t i, index_t j, index_t k) {
    return shifted_at(n[0] - 1 - j, k * step, n[2] - 1 - i);
  };
  run_loop("four_views" + size, x | four_views, by_hand);
  run_loop("four_views_on_a_ref" + size, vf::host_ref(x.data(), n) | four_views, by_hand);
}

}  // namespace

int main() {
  for (const index_t side : {40, 300}) run_loops(side);
}
