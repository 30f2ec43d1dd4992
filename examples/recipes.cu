// The recipes of docs/recipes.md, each on a few numbers.

#include <viewfuse/rearranged.hpp>
#include <viewfuse/reduce.hpp>

#include "example.hpp"

using examples::array_of;
using examples::check_elements;

template <class Space>
void stencil() {
  const auto u = array_of<Space, float>({3, 3}, {0, 0, 0, 0, 1, 0, 0, 0, 0});

  const auto at = [&](int y, int x) { return vf::circshifted(u, {y, x}); };
  const auto laplacian = vf::collect(at(1, 0) + at(-1, 0) + at(0, 1) + at(0, -1) - 4 * u);

  check_elements(laplacian, {0, 1, 0, 1, -4, 1, 0, 1, 0});
}

template <class Space>
void blur() {
  const auto image = array_of<Space, float>({1, 4}, {0, 9, 0, 18});

  const auto windows = image | vf::padded({1, 1}, {1, 1}, vf::pad::edge) | vf::windowed({3, 3});
  const auto blurred = vf::collect(vf::reduced(windows, {2, 3}, vf::mean));

  check_elements(blurred, {3, 3, 9, 12});
}

template <class Space>
void pooling_and_softmax() {
  const auto x = array_of<Space, float>({2, 4}, {1, 1, 1, 1, 5, -INFINITY, 5, -INFINITY});
  const vf::array<float, 2, Space> softmax(x.shape());

  const auto e = vf::exp(x - vf::reduced(x, {1}, vf::max, vf::keepdims));
  vf::collect_into(softmax, e / vf::reduced(e, {1}, vf::sum, vf::keepdims));

  const auto pooled = vf::collect(x | vf::windowed({2, 2}) | vf::strided({2, 2, 1, 1}) | vf::reduced({2, 3}, vf::max));

  check_elements(softmax, {0.25, 0.25, 0.25, 0.25, 0.5, 0, 0.5, 0});
  check_elements(pooled, {5, 5});
}

template <class Space>
void colour_conversion() {
  const auto rgb = array_of<Space, std::uint8_t>({1, 2, 3}, {255, 255, 255, 100, 0, 0});

  const auto colour = [&](int k) { return vf::cast<float>(vf::sliced(rgb, vf::all, vf::all, k)); };
  const auto luma = 0.299 * colour(0) + 0.587 * colour(1) + 0.114 * colour(2);
  const auto grey = vf::collect(vf::cast<std::uint8_t>(luma + 0.5));

  check_elements(grey, {255, 30});
}

template <class Space>
void halo_exchange() {
  const auto u = array_of<Space, float>({1, 5}, {0, 1, 2, 3, 0});

  const auto column = [&](int j) { return vf::sliced(u, vf::all, j); };
  vf::collect_into(column(0), column(-2));
  vf::collect_into(column(-1), column(1));

  check_elements(u, {3, 1, 2, 3, 1});
}

template <class Space>
void patches() {
  const auto images = vf::to<Space>(vf::iota<float>(8) | vf::reshaped({1, 2, 4, 1}));

  const auto tokens = vf::collect(vf::rearranged<"b (h p) (w q) c -> b (h w) (p q c)">(images, {{"p", 2}, {"q", 2}}));

  check_elements(tokens, {0, 1, 4, 5, 2, 3, 6, 7});
}

int main() {
  return examples::run([]<class Space>(Space) {
    stencil<Space>();
    blur<Space>();
    pooling_and_softmax<Space>();
    colour_conversion<Space>();
    halo_exchange<Space>();
    patches<Space>();
  });
}
