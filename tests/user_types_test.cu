// Users' own rules, wrappers, elements and kernels.
#include <boost/hana/define_struct.hpp>
#include <cuda/std/complex>
#include <map>
#include <viewfuse/reduce.hpp>
#include "support/spaces.hpp"

namespace user {

SUITE_IN_BOTH_SPACES(rules);

struct shear {
  index_t width;
  VF_HOST_DEVICE auto operator()(auto i) const {
    i[1] = (i[1] + i[0]) % width;
    return i;
  }
};

inline constexpr vf::view_adaptor sheared{
    [](vf::view auto x) { return vf::remapped(x, x.shape(), shear{x.shape()[1]}); }};

TYPED_TEST(rules, a_generic_rule_nests_in_a_chain_and_is_planned) {
  const auto x = counting<TypeParam>({2, 3});
  EXPECT_ELEMENTS(collected(x | vf::reversed({0}) | sheared | vf::permuted), 3, 1, 4, 2, 5, 0);
  EXPECT_THAT(vf::explain(counting<TypeParam>({1024, 1024}) | sheared),
              testing::Not(testing::HasSubstr("one element")));
}

struct swap_pairs {
  static constexpr bool one_to_one = true;
  VF_HOST_DEVICE vf::index<1> operator()(vf::index<1> i) const { return {i[0] ^ 1}; }
};

TYPED_TEST(rules, a_rule_on_plain_integers_fuses_and_may_be_written_through) {
  const auto x = counting<TypeParam>({4});
  EXPECT_ELEMENTS(collected(x | vf::remapped({4}, swap_pairs{}) | vf::shifted({1}, 9)), 9, 1, 0, 3);
  vf::collect_into(vf::remapped(x, {2}, swap_pairs{}), row_of<TypeParam>({7, 8}));
  EXPECT_ELEMENTS(contents(x), 8, 7, 2, 3);
}

TYPED_TEST(rules, landing_outside_without_a_fill_is_an_error) {
  EXPECT_ERROR(vf::to_host(vf::remapped(counting<TypeParam>({3}), {3}, swap_pairs{})), "remapped", "out of range");
}

struct toeplitz {
  int fill = -1;
  VF_HOST_DEVICE auto operator()(const auto& i) const { return vf::coordinates(i[1] - i[0]); }
};

TYPED_TEST(rules, a_fill_covers_what_lands_outside) {
  const auto x = row_of<TypeParam>({7, 8});
  EXPECT_ELEMENTS(collected(vf::remapped(x, {2, 3}, toeplitz{})), 7, 8, -1, -1, 7, 8);
  EXPECT_ELEMENTS(elements(vf::remapped(x, {1, 3}, toeplitz{}, vf::missing)), 7, 8, cuda::std::nullopt);
}

template <vf::view Parent>
struct transposed {
  static constexpr bool one_to_one = true;
  Parent inner;

  [[nodiscard]] VF_HOST_DEVICE const Parent& parent() const { return inner; }
  [[nodiscard]] VF_HOST_DEVICE vf::index<2> shape() const { return {inner.shape()[1], inner.shape()[0]}; }
  [[nodiscard]] VF_HOST_DEVICE auto parent_index(auto i) const { return vf::coordinates(i[1], i[0]); }
};

/// The lines of an explanation that follow the tree.
std::string plan_in(const std::string& explanation) { return explanation.substr(explanation.find("result:")); }

TYPED_TEST(rules, a_wrapper_with_a_rule_is_planned_as_a_built_in_view_is) {
  using matrix = vf::array<int, 2, TypeParam>;
  const auto x = counting<TypeParam>({2, 3});
  EXPECT_ELEMENTS(collected(transposed<matrix>{x} | vf::reversed({0})), 2, 5, 1, 4, 0, 3);
  EXPECT_ELEMENTS(elements(transposed<matrix>{x} | vf::reversed({0})), 2, 5, 1, 4, 0, 3);
  const matrix large({1000, 1200});
  EXPECT_EQ(plan_in(vf::explain(transposed<matrix>{large})), plan_in(vf::explain(vf::permuted(large))));
}

TYPED_TEST(rules, a_wrapper_with_a_rule_may_be_written_through) {
  const auto x = counting<TypeParam>({2, 2});
  const transposed<vf::array<int, 2, TypeParam>> turned{x};
  EXPECT_EQ(overlap_of(turned, turned | vf::reversed | vf::reversed), vf::detail::overlap::in_place);
  vf::collect_into(turned, x * 10);
  EXPECT_ELEMENTS(contents(x), 0, 20, 10, 30);
}

template <class Space>
struct delayed {
  vf::array<int, 1, Space> inner;
  index_t by;

  [[nodiscard]] const auto& parent() const { return inner; }
  [[nodiscard]] auto shape() const { return inner.shape(); }
  [[nodiscard]] VF_HOST_DEVICE auto parent_index(auto i) const { return vf::coordinates(i[0] - by); }
};

template <class Space>
struct delayed_with_fill : delayed<Space> {
  int fill = -1;
};

TYPED_TEST(rules, a_wrapper_that_lands_outside_gives_its_fill_or_an_error) {
  const auto x = counting<TypeParam>({3});
  EXPECT_ELEMENTS(collected(delayed_with_fill<TypeParam>{{x, 1}}), -1, 0, 1);
  EXPECT_ERROR(vf::to_host(delayed<TypeParam>{x, 1}), "out of range");
  EXPECT_ERROR(vf::to_host(delayed<TypeParam>{counting<TypeParam>({1 << 20}), 1}), "parent_index", "out of range");
}

template <class Space>
struct look_up {
  vf::array<int, 1, Space> table;
  VF_HOST_DEVICE int operator()(int position) const { return table(position); }
};

TYPED_TEST(rules, a_functor_may_hold_an_array_even_the_destination) {
  constexpr int n = 200'000;
  const auto table = counting<TypeParam>({n});
  vf::collect_into(table, counting<TypeParam>({n}) | vf::reversed | vf::mapped(look_up<TypeParam>{table}));
  const std::vector<int> values = contents(table);
  for (int k = 0; k < n; ++k) ASSERT_EQ(values[k], n - 1 - k);
}

/// Reads n elements backwards, through an array, a ref or a pointer.
template <class Handle>
struct read_backwards {
  Handle handle;
  index_t n;
  VF_HOST_DEVICE int operator()(index_t k) const {
    if constexpr (std::is_pointer_v<Handle>) {
      return handle[n - 1 - k];
    } else {
      return handle(n - 1 - k);
    }
  }
};

template <class Destination, class Handle>
void write_backwards(const Destination& destination, const Handle& handle, index_t n) {
  vf::collect_into(destination, vf::generated(destination.shape(), read_backwards<Handle>{handle, n}));
}

TYPED_TEST(rules, a_functor_may_hold_a_ref_or_a_pointer_to_the_destination) {
  constexpr int n = 500'000;
  const auto x = counting<TypeParam>({n});
  const auto upwards = contents(x);
  const std::vector<int> downwards(upwards.rbegin(), upwards.rend());
  write_backwards(x, vf::adapt(x), n);
  EXPECT_TRUE(contents(x) == downwards);
  write_backwards(x, x.data(), n);
  EXPECT_TRUE(contents(x) == upwards);

  // The ref starts outside the destination.
  write_backwards(vf::detail::borrower<TypeParam>{}(x.data() + 1, {n - 1}), vf::adapt(x), n);
  EXPECT_TRUE(std::equal(downwards.begin(), downwards.end() - 1, contents(x).begin() + 1));
}

TYPED_TEST(rules, a_functor_that_holds_other_memory_costs_no_temporary) {
  const auto x = counting<TypeParam>({4});
  const auto other = counting<TypeParam>({4});
  const auto overlap_with = [&]<class Handle>(const Handle& handle) {
    const auto source = vf::generated({4}, read_backwards<Handle>{handle, 4});
    return overlap_of(x, source);
  };
  EXPECT_EQ(overlap_with(other), vf::detail::overlap::none);
  EXPECT_EQ(overlap_with(vf::adapt(other)), vf::detail::overlap::none);
}

template <class Space>
struct permutation {
  static constexpr bool one_to_one = true;
  vf::array<int, 1, Space> order;
  VF_HOST_DEVICE vf::index<1> operator()(vf::index<1> i) const { return vf::coordinates(order(i[0])); }
};

TYPED_TEST(rules, a_destination_may_read_itself_in_its_rule) {
  const auto p = row_of<TypeParam>({1, 2, 3, 0});
  vf::collect_into(vf::remapped(p, {4}, permutation<TypeParam>{p}), counting<TypeParam>({4}));
  EXPECT_ELEMENTS(contents(p), 3, 0, 1, 2);

  const auto q = row_of<TypeParam>({1, 7, 3, 0});
  vf::collect_into(vf::remapped(q, {4}, permutation<TypeParam>{q}, -1), counting<TypeParam>({4}));
  EXPECT_ELEMENTS(contents(q), 3, 0, 3, 2);
}

template <class Space>
struct deep_look_up : look_up<Space> {
  explicit deep_look_up(const vf::array<int, 1, Space>& values) : look_up<Space>{vf::collect(values)} {}
  deep_look_up(const deep_look_up& other) : deep_look_up(other.table) {}
};

TYPED_TEST(rules, copying_a_functor_may_make_a_new_array) {
  const deep_look_up<TypeParam> f(row_of<TypeParam>({5, 6, 7}));
  const auto x = row_of<TypeParam>({2, 0, 1});
  vf::collect_into(x, vf::mapped(x, f));
  EXPECT_ELEMENTS(contents(x), 7, 5, 6);
}

TEST(host_lambdas, may_own_a_container_that_points_into_itself) {
  const std::map<int, int> weights{{1, 10}, {2, 20}};
  const auto v = counting<vf::host>({100}) | vf::mapped([weights](int value) {
                   for (const auto& [key, weight] : weights) value += key * weight;
                   return value;
                 });
  EXPECT_EQ(collected(v).back(), 149);
  EXPECT_EQ(vf::adapt(v)(1), 51);
  EXPECT_EQ(vf::max(v)(), 149);
}

TEST(host_lambdas, may_reach_the_destination_by_reference_or_through_a_container) {
  const auto x = counting<vf::host>({4});
  vf::collect_into(x, vf::generated({4}, [&](index_t k) { return x(3 - k); }));
  EXPECT_ELEMENTS(contents(x), 3, 2, 1, 0);
  vf::collect_into(x, vf::generated({4}, [all = std::vector{x}](index_t k) { return all[0](3 - k); }));
  EXPECT_ELEMENTS(contents(x), 0, 1, 2, 3);
}

struct counts_copies {
  int* copies;
  explicit counts_copies(int* counter) : copies(counter) {}
  counts_copies(const counts_copies& other) : copies(other.copies) { ++*copies; }
  int operator()(int value) const { return value; }
};

TEST(host_lambdas, are_not_copied_by_a_call) {
  int copies = 0;
  const auto v = counting<vf::host>({100}) | vf::mapped(counts_copies(&copies));
  copies = 0;
  vf::collect_into(vf::collect(v), v);
  vf::collect_into(vf::host_array<index_t, 1>({100}), v);
  EXPECT_EQ(vf::max(v)(), 99);
  EXPECT_EQ(copies, 0);
}

TEST(host_lambdas, serve_as_rules_and_functors) {
  const int step = 2;
  const auto v = counting<vf::host>({5}) | vf::remapped({3}, [=](auto i) { return vf::coordinates(i[0] * step); }) |
                 vf::mapped([](int value) { return value + 1; });
  EXPECT_ELEMENTS(collected(v), 1, 3, 5);
}

#ifdef __CUDACC_EXTENDED_LAMBDA__
// nvcc allows these lambdas only in functions that can be named, which a test's body is not.
std::vector<int> through_device_lambdas() {
  const int step = 2;
  return collected(counting<vf::device>({5}) |
                   vf::remapped({3}, [=] __device__(vf::index<1> i) -> vf::index<1> { return {i[0] * step}; }) |
                   vf::mapped([] __device__(int value) -> int { return value + 1; }) |
                   vf::mapped([] VF_HOST_DEVICE(int value) { return -value; }));
}

using device_lambdas = in_space<vf::device>;
TEST_F(device_lambdas, serve_as_rules_and_functors) { EXPECT_ELEMENTS(through_device_lambdas(), -1, -3, -5); }
#endif

SUITE_IN_BOTH_SPACES(wrappers);

using complex = cuda::std::complex<float>;

/// The whole spectrum of a real signal, from the half that an FFT stores.
template <class Half>
struct hermitian {
  Half half;
  index_t length;

  [[nodiscard]] const Half& parent() const { return half; }
  [[nodiscard]] vf::index<1> shape() const { return {length}; }
  VF_HOST_DEVICE complex operator()(index_t k) const { return 2 * k <= length ? half(k) : conj(half(length - k)); }
};

TYPED_TEST(wrappers, may_change_values_by_position) {
  const auto half = row_of<TypeParam>({complex(3, 3), complex(2, 2), complex(1, 0)}) | vf::reversed;
  const hermitian<std::remove_const_t<decltype(half)>> whole{half, 5};
  static_assert(vf::has_parent_v<decltype(whole)> && std::same_as<vf::space_t<decltype(whole)>, TypeParam>);
  EXPECT_ELEMENTS(collected(whole | vf::fftshifted), {3, -3}, {2, -2}, {1, 0}, {2, 2}, {3, 3});
}

template <class Space>
struct plus_mirror {
  vf::array<int, 1, Space> first;
  vf::array<int, 1, Space> second;

  [[nodiscard]] const auto& parent() const { return first; }
  [[nodiscard]] auto shape() const { return first.shape(); }
  VF_HOST_DEVICE int operator()(index_t i) const { return first(i) + 2 * second(second.size() - 1 - i); }
};

TYPED_TEST(wrappers, may_hold_a_second_array_and_either_may_be_the_destination) {
  constexpr int n = 200'000;
  for (const int overwritten : {0, 1, 2}) {
    const std::array arrays{counting<TypeParam>({n}), counting<TypeParam>({n}), counting<TypeParam>({n})};
    vf::collect_into(arrays[overwritten], plus_mirror<TypeParam>{arrays[0], arrays[1]} | vf::reversed);
    const std::vector<int> values = contents(arrays[overwritten]);
    for (int k = 0; k < n; ++k) ASSERT_EQ(values[k], n - 1 + k) << "into array " << overwritten;
  }
}

SUITE_IN_BOTH_SPACES(element_types);

/// Transposes a 2 by 2 matrix of these, and shifts `fill` into it.
template <class Space, class T>
void expect_moved_intact(const std::vector<T>& v, const T& fill) {
  const auto moved = array_of<Space>({2, 2}, v) | vf::permuted | vf::padded({0, 1}, {0, 0}, fill);
  EXPECT_TRUE(collected(moved) == (std::vector<T>{fill, v[0], v[2], fill, v[1], v[3]}));
}

struct without_default {
  int b[10];  // NOLINT(modernize-avoid-c-arrays)
  explicit without_default(int seed) : b{seed, 1, 2, 3, 4, 5, 6, 7, 8, -seed} {}
  bool operator==(const without_default&) const = default;
};

TYPED_TEST(element_types, need_only_be_trivially_copyable) {
  using type = without_default;
  expect_moved_intact<TypeParam>({type(1), type(2), type(3), type(4)}, type(5));
}

TYPED_TEST(element_types, may_be_very_wide) {
  using wide = std::array<double, 40>;
  std::vector<wide> values(4);
  for (int k = 0; k < 4; ++k) values[k].fill(k + 1);
  expect_moved_intact<TypeParam>(values, wide{9});
}

using cuda::std::monostate;
using reading = cuda::std::variant<char, double, monostate, cuda::std::array<short, 3>>;

struct tag_of {
  VF_HOST_DEVICE int operator()(const reading& r) const { return static_cast<int>(r.index()); }
};

TYPED_TEST(element_types, variants_keep_tags_and_payloads) {
  const reading triple = cuda::std::array<short, 3>{1, 2, 3};
  const auto v = row_of<TypeParam, reading>({'a', 2.5, triple, 'z'}) | vf::lag | vf::reversed;
  EXPECT_TRUE(collected(v) == (std::vector<reading>{triple, 2.5, 'a', monostate{}}));
  EXPECT_ELEMENTS(elements(vf::mapped(v, tag_of{})), 3, 1, 0, 2);
}

TYPED_TEST(element_types, optionals_stay_missing_or_present) {
  using cuda::std::nullopt;
  expect_moved_intact<TypeParam, cuda::std::optional<short>>({1, nullopt, 0, 4}, nullopt);
}

SUITE_IN_BOTH_SPACES(adapt);

struct node {
  float mass;
  float fx;
};

template <class Nodes>
struct reflected_body {
  BOOST_HANA_DEFINE_STRUCT(reflected_body, (Nodes, nodes), (float, gravity));
};

template <class Space>
struct plain_body {
  vf::array<node, 1, Space> nodes;
  float gravity;
};

template <class Body>
VF_HOST_DEVICE void weigh(const Body& body, index_t i) {
  body.nodes(i).fx = body.nodes(i).mass * body.gravity;
}
template <class Body>
VF_HOST_DEVICE void weigh(const vf::adapted<Body>& body, index_t i) {
  weigh(*body, i);
}

#ifdef __CUDACC__
template <class Body>
__global__ void weigh_kernel(Body body) {
  weigh(body, threadIdx.x);
}
#endif

template <class Space, class Body>
void weigh_first_two(const Body& body) {
  static_assert(std::is_trivially_copyable_v<vf::adapted_t<Body>>);
  if constexpr (is_device<Space>) {
#ifdef __CUDACC__
    weigh_kernel<<<1, 2>>>(vf::adapt(body));
#endif
  } else {
    for (const index_t i : {0, 1}) weigh(vf::adapt(body), i);
  }
}

TYPED_TEST(adapt, a_kernel_reads_and_writes_the_arrays_of_any_struct) {
  const auto nodes = row_of<TypeParam, node>({{1, 0}, {2, 0}, {3, 0}});
  weigh_first_two<TypeParam>(plain_body<TypeParam>{nodes, 10});
  EXPECT_ELEMENTS(elements(vf::field(nodes, &node::fx)), 10, 20, 0);
}

TYPED_TEST(adapt, a_reflected_struct_keeps_its_member_names_and_may_hold_views) {
  const auto nodes = row_of<TypeParam, node>({{1, 0}, {2, 0}, {3, 0}});
  weigh_first_two<TypeParam>(reflected_body<decltype(vf::reversed(nodes))>{vf::reversed(nodes), 10});
  EXPECT_ELEMENTS(elements(vf::field(nodes, &node::fx)), 0, 20, 30);
}

TYPED_TEST(adapt, a_field_of_a_fill_is_the_fill_of_the_field) {
  const auto masses = row_of<TypeParam, node>({{1, 2}, {3, 4}}) | vf::shifted({1}, node{8, 9}) | vf::field(&node::mass);
  EXPECT_ELEMENTS(elements(masses), 8, 1);
  EXPECT_ELEMENTS(elements(vf::adapt(masses)), 8, 1);
}

}  // namespace user
