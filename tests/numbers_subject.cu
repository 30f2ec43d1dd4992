// The library's side of numbers_against_numpy.py. It applies the functors behind operators and functions to elements
// directly, as a view for each of them would take an hour to compile.
//
// Built by nvcc it computes on the GPU, and else on the host. It first prints a line of the types that it has, which is
// empty if it lacks its GPU. A request is the line "OPERATION SCALAR COUNT", then COUNT cells of each operand. SCALAR
// is "left", "right" or "none", and a unary operation ignores its second operand. The answer is COUNT cells.
#include <cstdio>
#include <cstring>
#include <cuda/std/complex>
#include <iostream>
#include <vector>
#include <viewfuse/detail/numbers/functions.hpp>

#if __has_include(<cuda_fp16.h>)
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#endif
#ifdef __CUDACC__
#include <viewfuse/detail/memory/cuda_status.hpp>
#endif

namespace subject {

using namespace viewfuse::detail;

template <class... Ts>
struct list {};

/// NumPy's letters, and `H` and `B` for CUDA's half and bfloat16. `R` is a refusal.
template <class T>
constexpr char kind_of = std::same_as<T, refused>         ? 'R'
                         : std::same_as<T, bool>          ? 'b'
                         : std::same_as<T, __half>        ? 'H'
                         : std::same_as<T, __nv_bfloat16> ? 'B'
                         : std::is_unsigned_v<T>          ? 'u'
                         : whole_number<T>                ? 'i'
                         : inexact<T>                     ? 'f'
                                                          : 'c';
constexpr char threw = 'T';
constexpr char not_compiled = 'N';

/// A value of any type.
struct cell {
  char kind = not_compiled;
  char size = 0;
  std::uint16_t words[16] = {};  // NOLINT(modernize-avoid-c-arrays)

  template <class T>
  [[nodiscard]] bool is() const {
    return kind == kind_of<T> && size == sizeof(T);
  }
  template <class T>
  [[nodiscard]] VF_HOST_DEVICE T get() const {
    T value;
    std::memcpy(static_cast<void*>(&value), words, sizeof(T));
    return value;
  }
  template <class T>
  VF_HOST_DEVICE void set(const T& value) {
    kind = kind_of<T>;
    size = sizeof(T);
    if constexpr (sizeof(T) == 2) {
      std::uint16_t word = 0;
      std::memcpy(&word, &value, sizeof word);
      // CUDA 13.0's ptxas compiles a store of a half's low byte as a conversion of its value. This one stays whole.
      static_cast<volatile std::uint16_t&>(words[0]) = word;
    } else {
      std::memcpy(words, &value, sizeof(T));
    }
  }
};
using cells = std::vector<cell>;

/// `where` with a constant condition.
template <bool Condition>
struct where_always : choose {
  static const char* name() { return Condition ? "where_true" : "where_false"; }
  VF_HOST_DEVICE auto operator()(const auto& a, const auto& b) const { return choose{}(Condition, a, b); }
};

// clang-format off
using types = list<bool, std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t, std::uint32_t,
                   std::int64_t, std::uint64_t, float, double,
#ifndef __CUDACC__
                   long double,
#if defined(VF_HAS_FLOAT16) && !defined(__clang__)  // Clang's conversions need its own runtime library
                   _Float16,
#endif
#endif
#if __has_include(<cuda_fp16.h>)
                   __half, __nv_bfloat16,
#endif
                   cuda::std::complex<float>, cuda::std::complex<double>>;
using scalar_types = list<bool, std::uint16_t, std::int32_t, std::uint32_t, std::int64_t, std::uint64_t, float, double,
                          cuda::std::complex<double>>;
using binary_operations = list<add, subtract, multiply, divide, viewfuse::detail::remainder, bitwise_and, bitwise_xor, logical_and,
                               logical_or, equal, not_equal, less, less_equal, more, more_equal, where_always<true>,
                               where_always<false>, math::extreme_of<true>, math::extreme_of<false>, math::pow_of,
                               math::atan2_of, math::hypot_of>;
using unary_operations = list<negative, invert, logical_not, math::magnitude_of, math::sqrt_of, math::exp_of,
                              math::log_of, math::log2_of, math::log10_of, math::log1p_of, math::sin_of, math::cos_of,
                              math::tan_of, math::asin_of, math::acos_of, math::atan_of, math::sinh_of, math::cosh_of,
                              math::tanh_of, math::floor_of, math::ceil_of, math::rint_of, math::isnan_of,
                              math::isfinite_of, math::real_of, math::imag_of, math::arg_of, math::norm_of,
                              math::conj_of>;
// clang-format on

template <class... Ops>
int position_of(list<Ops...> /*operations*/, const std::string& name) {
  int position = 0;
  const bool found = ((name == Ops::name() || (++position, false)) || ...);
  return found ? position : -1;
}

template <class... Ops, class... Ts>
VF_HOST_DEVICE void apply_one(list<Ops...> /*operations*/, int position, cell& result, Ts... values) {
  ((position-- == 0 ? result.set(Ops{}(values...)) : void()), ...);
}

/// One operation on the cells of a request, of which the results replace the first operand.
struct job {
  int position;
  cell* a;
  const cell* b;
};

template <class A, class... B>
VF_HOST_DEVICE void apply_at(job j, std::size_t k) {
  using operations = std::conditional_t<sizeof...(B) == 0, unary_operations, binary_operations>;
  apply_one(operations{}, j.position, j.a[k], j.a[k].get<A>(), j.b[k].template get<B>()...);
}

#ifdef __CUDACC__
template <class T, class... Ts>
constexpr bool is_one_of = (std::same_as<T, Ts> || ...);

/// Kernels compile slowly, so the GPU takes each type with itself and with `float`, and some pairs of unlike signs.
template <class A, class B>
constexpr bool is_compiled = std::same_as<A, B> || std::same_as<B, float> ||
                             (is_one_of<A, std::int32_t, std::int64_t> && is_one_of<B, std::uint32_t, std::uint64_t>) ||
                             (is_one_of<A, std::uint8_t, std::uint64_t> && std::same_as<B, std::int32_t>);

template <class... Ts>
__global__ void apply_kernel(job j) {
  apply_at<Ts...>(j, blockIdx.x);
}

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

void launch(void (*kernel)(job), job j, std::size_t count) {
  const std::size_t size = count * sizeof(cell);
  cell* both = nullptr;
  check(cudaMalloc(&both, 2 * size));
  check(cudaMemcpy(both, j.a, size, cudaMemcpyDefault));
  check(cudaMemcpy(both + count, j.b, size, cudaMemcpyDefault));
  kernel<<<count, 1>>>({j.position, both, both + count});
  check(cudaGetLastError());
  check(cudaMemcpy(j.a, both, size, cudaMemcpyDefault));
  check(cudaFree(both));
}

template <class... Ts>
void apply_all(job j, std::size_t count) {
  launch(apply_kernel<Ts...>, j, count);
}

bool can_run() { return viewfuse::gpu_available(); }
#else
/// `cuda::std::complex<long double>` divides in double precision.
template <class A, class B>
constexpr bool is_compiled = !(host_only_number<A> || host_only_number<B>) || (real_number<A> && real_number<B>);

template <class... Ts>
void apply_all(job j, std::size_t count) {
  for (std::size_t k = 0; k < count; ++k) apply_at<Ts...>(j, k);
}

bool can_run() { return true; }
#endif

/// Calls `use` with a value of the type that a cell holds.
template <class... Ts>
void with_type_of(list<Ts...> /*types*/, cell sample, const auto& use) {
  ((sample.is<Ts>() ? use(Ts{}) : void()), ...);
}

void apply_unary(int position, cells& a) {
  with_type_of(types{}, a[0], [&]<class A>(A) { apply_all<A>({position, a.data(), a.data()}, a.size()); });
}

void apply_binary(int position, cells& a, const cells& b) {
  bool applied = false;
  with_type_of(types{}, a[0], [&]<class A>(A) {
    with_type_of(types{}, b[0], [&]<class B>(B) {
      if constexpr (is_compiled<A, B>) {
        apply_all<A, B>({position, a.data(), b.data()}, a.size());
        applied = true;
      }
    });
  });
  if (!applied) a.assign(a.size(), cell{});
}

/// What `detail::binary` does with scalars: it converts them, and may round the results afterwards.
struct scalar_steps {
  void (*convert)(cell&) = nullptr;
  void (*round)(cell&) = nullptr;
};

template <scalar_role Role, class Element, class Scalar>
void convert_scalar(cell& scalar) {
  scalar.set(scalar_beside<Role, Element>(scalar.get<Scalar>()));
}
template <class Element>
void round_result(cell& result) {
  if (result.is<float>()) result.set(converted<Element>(result.get<float>()));
}

template <class Element, class Scalar, class... Ops>
scalar_steps steps_for(list<Ops...> /*operations*/, int position) {
  const scalar_steps all[] = {// NOLINT(modernize-avoid-c-arrays)
                              {convert_scalar<Ops::role, Element, Scalar>,
                               rounds_afterwards<Ops::role, Element, Scalar> ? round_result<Element> : nullptr}...};
  return all[position];
}

void apply_with_scalars(int position, cells& a, cells& b, bool scalar_is_left) {
  cells& scalars = scalar_is_left ? a : b;
  const cell element = scalar_is_left ? b[0] : a[0];
  scalar_steps steps;
  with_type_of(types{}, element, [&]<class Element>(Element) {
    with_type_of(scalar_types{}, scalars[0],
                 [&]<class Scalar>(Scalar) { steps = steps_for<Element, Scalar>(binary_operations{}, position); });
  });

  cell zero{scalars[0].kind, scalars[0].size};
  steps.convert(zero);
  std::vector<std::size_t> thrown;
  for (std::size_t k = 0; k < scalars.size(); ++k) {
    try {
      steps.convert(scalars[k]);
    } catch (const viewfuse::error&) {
      scalars[k] = zero;
      thrown.push_back(k);
    }
  }
  apply_binary(position, a, b);
  if (steps.round != nullptr) {
    for (cell& result : a) steps.round(result);
  }
  for (const std::size_t k : thrown) a[k].kind = threw;
}

cells read_cells(std::size_t count) {
  cells all(count);
  std::cin.read(reinterpret_cast<char*>(all.data()), static_cast<std::streamsize>(count * sizeof(cell)));
  return all;
}

void answer(const std::string& operation, const std::string& scalar, std::size_t count) {
  cells a = read_cells(count);
  cells b = read_cells(count);
  const int position = position_of(binary_operations{}, operation);
  if (position < 0) {
    apply_unary(position_of(unary_operations{}, operation), a);
  } else if (scalar == "none") {
    apply_binary(position, a, b);
  } else {
    apply_with_scalars(position, a, b, scalar == "left");
  }
  std::fwrite(a.data(), sizeof(cell), count, stdout);
}

template <class... Ts>
void print_types(list<Ts...> /*types*/) {
  (std::printf("%c%zu ", kind_of<Ts>, sizeof(Ts)), ...);
}

}  // namespace subject

int main() {
  if (subject::can_run()) subject::print_types(subject::types{});
  std::puts("");
  std::ios::sync_with_stdio(false);
  std::string operation;
  std::string scalar;
  for (std::size_t count = 0; std::fflush(stdout) == 0 && std::cin >> operation >> scalar >> count;) {
    std::cin.ignore();
    subject::answer(operation, scalar, count);
  }
}
