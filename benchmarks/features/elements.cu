// Users' element types, structs split and joined, and writes through views.
#include <viewfuse/soa.hpp>

#include "feature.hpp"

namespace {

using namespace bench;

template <class T, int N>
struct record {
  T members[N];  // NOLINT(modernize-avoid-c-arrays)
};

struct particle {
  BOOST_HANA_DEFINE_STRUCT(particle, (float, x), (float, y), (float, z), (float, mass), (double, charge));
  bool operator==(const particle&) const = default;
};

template <class T>
void run_chains(const std::string& name, const array<T, 3>& x) {
  const auto moved = x | vf::circshifted({0, 5, -7}) | vf::reversed({2});
  run_view(name + "_reversed", moved, bytes_in(x));
  run_view(name + "_permuted", moved | vf::permuted({2, 0, 1}), bytes_in(x));
}

template <class T>
void run_records(const std::string& name) {
  const auto side = static_cast<index_t>(std::cbrt(3e8 / sizeof(T)));
  run_chains(name, random_array<T>({side - 3, side + 4, side + 1}));
}

using shape = cuda::std::variant<cuda::std::monostate, int, float, double>;
struct make_shape {
  VF_HOST_DEVICE shape operator()(float x) const {
    const auto whole = static_cast<int>(x);
    return whole % 3 == 0 ? shape(whole) : whole % 3 == 1 ? shape(x) : shape(double{x});
  }
};

void run_sum_types() {
  const auto x = random_array<float>({331, 335, 337});
  const auto lagged = vf::shifted(x, {1, -2, 3}, vf::missing);
  run_view("to_optional", lagged, bytes_in(x));
  run_chains("optional", vf::collect(lagged));
  run_chains("variant", vf::collect(vf::mapped(random_array<float>({263, 265, 267}), make_shape{})));
}

void run_structs() {
  const auto column = [] { return random_array<float>({12'000'001}); };
  const auto columns =
      boost::hana::make_tuple(column(), column(), column(), column(), random_array<double>({12'000'001}));
  const auto particles = vf::collect(vf::joined<particle>(columns));
  run_view("join", vf::joined<particle>(columns), bytes_in(particles));
  const auto parts = vf::split(particles);
  check("split", particles, vf::adapt(vf::joined<particle>(parts)));
  report_copy("split", 2 * bytes_in(particles));
  report("split", "viewfuse", [&] { vf::split_into(parts, particles); });
}

void run_destinations() {
  const auto x = random_array<float>({401, 411, 421});
  const array<float, 3> y({421, 401, 411});
  run_assignment("into_permuted_reversed", y | vf::permuted({1, 2, 0}) | vf::reversed({0, 1}), x, bytes_in(x));
  const array<float, 3> wider({403, 415, 430});
  run_assignment("into_region", vf::region(wider, x.shape()), x, bytes_in(x));
}

}  // namespace

int main() {
  run_records<record<u8, 3>>("3_bytes");
  run_records<record<float, 3>>("12_bytes");
  run_records<record<float, 4>>("16_bytes");
  run_records<record<int, 10>>("40_bytes");
  run_records<record<double, 8>>("64_bytes");
  run_sum_types();
  run_structs();
  run_destinations();
}
