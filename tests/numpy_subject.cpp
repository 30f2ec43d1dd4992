// The library's side of numpy_comparison.py. Each line of input names a view and gives integers: the shape of
// `numpy.arange(...)` at rank 3, then the view's arguments. Each line of output is "shape | elements", or "refused".
#include <functional>
#include <iostream>
#include <iterator>
#include <map>
#include <numeric>
#include <sstream>
#include <viewfuse/viewfuse.hpp>

namespace {

namespace vf = viewfuse;
using vf::index_t;
using volume = vf::host_array<int, 3>;

class request {
 public:
  explicit request(std::istream& words) : words_(words) {}

  std::string word() { return *std::istream_iterator<std::string>(words_); }
  index_t number() { return std::stoll(word()); }

  template <std::size_t N>
  vf::index<N> list() {
    vf::index<N> values{};
    for (index_t& value : values) value = number();
    return values;
  }

  template <std::size_t R>
  vf::host_array<int, R> counting() {
    const vf::host_array<int, R> x(list<R>());
    std::iota(x.data(), x.data() + x.size(), 0);
    return x;
  }

  vf::host_array<index_t, 2> indices() {
    const vf::host_array<index_t, 2> x(list<2>());
    std::generate_n(x.data(), x.size(), [&] { return number(); });
    return x;
  }

  vf::range range() { return {bound(), bound(), number()}; }

 private:
  vf::range::bound bound() {
    const std::string given = word();
    return given == "None" ? vf::end : vf::range::bound(std::stoll(given));
  }

  std::istream& words_;
};

void print(const vf::view auto& v) {
  const auto result = vf::collect(v);
  for (const index_t extent : result.shape()) std::cout << extent << ' ';
  std::cout << '|';
  for (index_t k = 0; k < result.size(); ++k) std::cout << ' ' << result.data()[k];
}

using answer = std::function<void(const volume&, request&)>;

/// Arguments are read in braces, which fix their order.
#define ANSWER(function, ...) \
  [](const volume& x, request& r) { print(std::apply(function, std::tuple{x, __VA_ARGS__})); }

const auto concatenated = [](const volume& x, const volume& y, index_t axis) { return vf::concatenated(axis, x, y); };
const auto stacked = [](const volume& x, const volume& y, index_t axis) { return vf::stacked(axis, x, y); };
const auto select_or_subtract = [](const volume& x, const auto& y) { return vf::where(x > y, x - y, y); };

std::map<std::string, answer> answers() {
  return {
      {"roll", ANSWER(vf::circshifted, r.list<3>())},
      {"fftshift", ANSWER(vf::fftshifted, r.list<2>())},
      {"ifftshift", ANSWER(vf::ifftshifted, r.list<2>())},
      {"flip", ANSWER(vf::reversed, r.list<2>())},
      {"transpose", ANSWER(vf::permuted, r.list<3>())},
      {"stride", ANSWER(vf::strided, r.list<3>())},
      {"slice", ANSWER(vf::sliced, r.range(), r.number(), vf::newaxis, r.range())},
      {"reshape", ANSWER(vf::reshaped, r.list<2>())},
      {"expand_dims", ANSWER(vf::expanded, r.number())},
      {"squeeze", ANSWER(vf::squeezed, r.number())},
      {"broadcast_to", ANSWER(vf::broadcast, r.list<4>())},
      {"tile", ANSWER(vf::tiled, r.list<3>())},
      {"repeat", ANSWER(vf::repeated, r.list<3>())},
      {"diagonal", ANSWER(vf::diagonal, r.number(), r.number(), r.number())},
      {"sliding_window", ANSWER(vf::windowed, r.list<2>(), r.list<2>())},
      {"pad_constant", ANSWER(vf::padded, r.list<3>(), r.list<3>(), -1)},
      {"pad_edge", ANSWER(vf::padded, r.list<3>(), r.list<3>(), vf::pad::edge)},
      {"pad_wrap", ANSWER(vf::padded, r.list<3>(), r.list<3>(), vf::pad::wrap)},
      {"pad_reflect", ANSWER(vf::padded, r.list<3>(), r.list<3>(), vf::pad::reflect)},
      {"pad_symmetric", ANSWER(vf::padded, r.list<3>(), r.list<3>(), vf::pad::symmetric)},
      {"take_raise", ANSWER(vf::take, r.indices(), r.number())},
      {"take_clip", ANSWER(vf::take, r.indices(), r.number(), vf::pad::edge)},
      {"take_wrap", ANSWER(vf::take, r.indices(), r.number(), vf::pad::wrap)},
      {"concatenate", ANSWER(concatenated, r.counting<3>(), r.number())},
      {"stack", ANSWER(stacked, r.counting<3>(), r.number())},
      {"where", ANSWER(select_or_subtract, r.counting<2>())},
  };
}

}  // namespace

int main() {
  const auto known = answers();
  for (std::string line; std::getline(std::cin, line); std::cout << '\n') {
    std::istringstream words(line);
    request r(words);
    const answer& respond = known.at(r.word());
    try {
      respond(r.counting<3>(), r);
    } catch (const vf::error&) {
      std::cout << "refused";
    }
  }
}
