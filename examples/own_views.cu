// Views of your own: an index rule, or a whole wrapper type. Either fuses into the one kernel of its chain.

#include <cuda/std/complex>

#include "example.hpp"

using examples::array_of, examples::check_elements;

struct shear {
  vf::index_t width;
  VF_HOST_DEVICE auto operator()(auto i) const {
    i[1] = (i[1] + i[0]) % width;
    return i;
  }
};

inline constexpr vf::view_adaptor sheared{
    [](vf::view auto x) { return vf::remapped(x, x.shape(), shear{x.shape()[1]}); }};

/// A matrix from a vector: row i is the vector, moved i places to the right.
struct toeplitz {
  VF_HOST_DEVICE auto operator()(auto i) const { return vf::coordinates(i[1] - i[0]); }
};

struct gray_code {
  static constexpr bool one_to_one = true;
  VF_HOST_DEVICE vf::index<1> operator()(vf::index<1> i) const { return {i[0] ^ (i[0] >> 1)}; }
};

template <class Space>
void rules() {
  const auto image = array_of<Space>({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto chain = image | vf::reversed({0}) | sheared | vf::permuted;
  check_elements(chain, {4, 2, 5, 3, 6, 1});

  const auto taps = array_of<Space>({2}, {7, 8});
  const auto band = vf::remapped(taps, {2, 3}, toeplitz{}, 0);
  check_elements(band, {7, 8, 0, 0, 7, 8});

  const auto codes = array_of<Space>({4}, {0, 1, 2, 3});
  check_elements(codes | vf::remapped({4}, gray_code{}), {0, 1, 3, 2});
}

/// Turns a matrix a quarter turn to the left.
template <vf::view Parent>
struct quarter_turn {
  Parent image;
  vf::index_t height = image.shape()[0], width = image.shape()[1];

  const Parent& parent() const { return image; }
  vf::index<2> shape() const { return {width, height}; }
  VF_HOST_DEVICE auto parent_index(auto i) const { return vf::coordinates(i[1], width - 1 - i[0]); }
};

template <class Space>
void wrapper_with_rule() {
  auto x = array_of<Space>({2, 3}, {1, 2, 3, 4, 5, 6});
  const auto turned = vf::collect(quarter_turn<decltype(x)>{x} | vf::circshifted({1, 0}));  // one tiled kernel
  check_elements(turned, {1, 4, 3, 6, 2, 5});
}

using complex = cuda::std::complex<float>;

/// The whole spectrum of a real signal, from the half that an FFT stores.
template <vf::view Half>
struct hermitian {
  Half half;
  vf::index_t length;

  const Half& parent() const { return half; }
  vf::index<1> shape() const { return {length}; }
  VF_HOST_DEVICE complex operator()(vf::index_t k) const { return 2 * k <= length ? half(k) : conj(half(length - k)); }
};

template <class Space>
void wrapper() {
  auto half = array_of<Space>({3}, {complex(9, 0), complex(1, 2), complex(3, 4)});

  const hermitian<decltype(half)> spectrum{half, 5};
  static_assert(vf::has_parent_v<decltype(spectrum)>);
  const auto centred = vf::collect(spectrum | vf::fftshifted);

  check_elements(centred, {{3, -4}, {1, -2}, {9, 0}, {1, 2}, {3, 4}});
}

int main() {
  return examples::run([]<class Space>(Space) {
    rules<Space>();
    wrapper_with_rule<Space>();
    wrapper<Space>();
  });
}
