// Optionals and variants as elements.

#include <cuda/std/optional>
#include <cuda/std/variant>

#include "example.hpp"

using cuda::std::nullopt;
using examples::array_of, examples::check_elements;

template <class Space>
void optionals() {
  const auto price = array_of<Space>({4}, {10.F, 12.F, 11.F, 15.F});

  const auto change = price - vf::lag(price);  // of cuda::std::optional<float>
  check_elements(change, {nullopt, 2, -1, 4});

  const auto fell = (change < 0) | vf::value_or(false);
  check_elements(fell, {false, false, true, false});
}

using reading = cuda::std::variant<cuda::std::monostate, bool, int, double>;

struct as_number {
  VF_HOST_DEVICE double operator()(cuda::std::monostate) const { return -1; }
  VF_HOST_DEVICE double operator()(auto value) const { return value; }
  VF_HOST_DEVICE double operator()(const reading& r) const { return cuda::std::visit(*this, r); }
};

template <class Space>
void variants() {
  const auto readings = array_of<Space, reading>({4}, {true, 7, 2.5, 9});

  const auto delayed = readings | vf::shifted({1}, vf::missing);  // still of `reading`
  check_elements(delayed, {cuda::std::monostate{}, true, 7, 2.5});
  check_elements(delayed | vf::mapped(as_number{}), {-1, 1, 7, 2.5});
}

int main() {
  return examples::run([]<class Space>(Space) {
    optionals<Space>();
    variants<Space>();
  });
}
