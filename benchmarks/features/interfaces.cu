// A view in a user's kernel, and transfers. The "copy" of each is the plain way of moving the same bytes.
#include "feature.hpp"

namespace {

using namespace bench;

template <class View>
struct read_each {
  View view;
  float* out;
  VF_HOST_DEVICE void operator()(index_t k) const {
    const auto flat = static_cast<unsigned>(k);
    out[k] = view(flat / (512 * 512), flat / 512 % 512, flat % 512);
  }
};

/// What `run_own_kernel`'s view does, written out by hand.
struct by_hand {
  const float* x;
  index_t depth, height, width, shift;
  VF_HOST_DEVICE float operator()(index_t i, index_t j, index_t k) const {
    const index_t from = k < shift ? k - shift + width : k - shift;
    return x[((depth - 1 - i) * height + j) * width + from];
  }
};

void run_own_kernel(const array<float, 3>& x) {
  const array<float, 3> y(x.shape());
  const auto v = x | vf::circshifted({0, 0, 5}) | vf::reversed({0});
  const auto through_view = [&] {
    for_each_index(y.size(), read_each<vf::adapted_t<decltype(v)>>{vf::adapt(v), y.data()});
  };
  const auto [depth, height, width] = x.shape();
  const read_each<by_hand> hand_written{{x.data(), depth, height, width, 5}, y.data()};
  for_each_index(y.size(), hand_written);
  check("own_kernel", y, vf::adapt(v));
  report("own_kernel", "copy", [&] { for_each_index(y.size(), hand_written); });
  report("own_kernel", "viewfuse", through_view);
}

}  // namespace

int main() {
  const auto x = random_array<float>({128, 512, 512});
  run_own_kernel(x);
#ifdef __CUDACC__
  const auto on_host = vf::to_host(x);
  report("to_host", "copy", [&] { cudaMemcpy(on_host.data(), x.data(), bytes_in(x), cudaMemcpyDefault); });
  report("to_host", "viewfuse", [&] { vf::to_host(x); });
  report("to_device", "copy", [&] { cudaMemcpy(x.data(), on_host.data(), bytes_in(x), cudaMemcpyDefault); });
  report("to_device", "viewfuse", [&] { vf::to_device(on_host); });
#endif
}
