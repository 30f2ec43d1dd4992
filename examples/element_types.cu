// Any trivially copyable type is an element.

#include <cstdint>

#include "example.hpp"

using examples::array_of, examples::check_elements;

struct pixel {
  std::uint8_t red, green, blue;
  bool operator==(const pixel&) const = default;
};

struct histogram {
  int bins[10];
};

struct total {
  VF_HOST_DEVICE int operator()(const histogram& h) const {
    int sum = 0;
    for (const int count : h.bins) sum += count;
    return sum;
  }
};

template <class Space>
void structs_as_elements() {
  constexpr pixel red{255, 0, 0}, blue{0, 0, 255}, white{255, 255, 255};
  const auto picture = array_of<Space>({1, 2}, {red, blue});
  const auto framed = picture | vf::permuted | vf::padded({1, 0}, {1, 0}, white);
  check_elements(framed, {white, red, blue, white});

  const auto histograms = array_of<Space>({2}, {histogram{{1, 2, 3}}, histogram{{40, 2}}});
  const auto totals = histograms | vf::reversed | vf::mapped(total{}) | vf::cast<float>;
  check_elements(totals, {42, 6});
}

int main() {
  return examples::run([]<class Space>(Space) { structs_as_elements<Space>(); });
}
