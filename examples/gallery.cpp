// Prints what each view makes of one small array, as JSON lines. scripts/draw_views.py draws them for docs/views.md.

#include <iostream>

#include <viewfuse/interop/ranges.hpp>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;

template <vf::view V>
void show(const char* call, const V& v) {
  const auto print_list = [](const auto& values) {
    const char* separator = "";
    for (const cuda::std::optional<vf::index_t> value : values) {
      std::cout << std::exchange(separator, ", ") << (value ? std::to_string(*value) : "null");
    }
  };
  std::cout << R"({"call": ")" << call << R"(", "shape": [)";
  print_list(v.shape());
  std::cout << R"(], "elements": [)";
  print_list(vf::as_range(v));
  std::cout << "]}\n";
}

// So that a caption is the code that ran.
#define SHOW(...) show(#__VA_ARGS__, __VA_ARGS__)

int main() {
  using namespace vf;
  const auto x = collect((iota<int>(12) + 1) | reshaped({3, 4}));
  const auto k = collect(generated({3}, [](index_t i) { return (i + 2) % 3; }));

  SHOW(x);
  SHOW(k);
  SHOW(shifted(x, {1, -1}));
  SHOW(shifted(x, {0, 2}, pad::edge));
  SHOW(lag(x));
  SHOW(lead(x, 1, along{1}));
  SHOW(circshifted(x, {1, -1}));
  SHOW(circshifted(x, expanded(k, 1), along{1}));
  SHOW(fftshifted(x));
  SHOW(ifftshifted(x));
  SHOW(reversed(x, {1}));
  SHOW(permuted(x, {1, 0}));
  SHOW(strided(x, {2, -1}));
  SHOW(sliced(x, all, range{1, 3}));
  SHOW(diagonal(x));
  SHOW(take(x, k, 1));
  SHOW(reshaped(x, {2, -1}));
  SHOW(expanded(k, 1));
  SHOW(squeezed(expanded(k, 1), 1));
  SHOW(broadcast(k, {2, 3}));
  SHOW(tiled(x, {1, 2}));
  SHOW(repeated(x, {1, 2}));
  SHOW(windowed(x, {3}, {1}));
  SHOW(concatenated(1, x, x));
  SHOW(stacked(0, x, x));
  SHOW(region(x, {5, 2}));
  SHOW(padded(x, {1, 2}, {0, 2}));
  SHOW(padded(x, {1, 2}, {0, 2}, pad::edge));
  SHOW(padded(x, {1, 2}, {0, 2}, pad::wrap));
  SHOW(padded(x, {1, 2}, {0, 2}, pad::reflect));
  SHOW(padded(x, {1, 2}, {0, 2}, pad::symmetric));
  SHOW(value_or(lag(x), 12));
  SHOW(where(x % 2 == 0, x, 0));
  SHOW(clip(x, 4, 9));
  SHOW(iota(5));
  SHOW(full({2, 3}, 7));
}
