// Sharded arrays against the same trees in one process. It runs on any number of ranks.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <viewfuse/mpi.hpp>
#include "differential/steps.hpp"
#include "support/scratch_directory.hpp"

namespace {

std::int64_t bytes_sent = 0;

}  // namespace

/// Counts what the library sends, through MPI's profiling interface.
extern "C" int MPI_Isend(const void* data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
                         MPI_Request* request) {
  bytes_sent += count;
  return PMPI_Isend(data, count, type, peer, tag, comm, request);
}

namespace differential {
namespace {

int own_rank = 0;
int ranks = 0;

auto refuses(const std::string& reason) { return testing::ThrowsMessage<vf::error>(testing::HasSubstr(reason)); }

template <class T, std::size_t R>
std::vector<T> elements(const vf::host_array<T, R>& array) {
  return std::vector<T>(array.data(), array.data() + array.size());
}

template <std::size_t R>
vf::index<R> any_grid(dice& d) {
  auto grid = vf::detail::repeat<R>(1);
  for (int left = ranks, factor = 2; left > 1; ++factor) {
    for (; left % factor == 0; left /= factor) grid[d.below(R)] *= factor;
  }
  return grid;
}

template <class T, std::size_t R>
vf::sharded_array<T, R> sharded(const vf::host_array<T, R>& whole, const vf::index<R>& grid) {
  const vf::sharded_array<T, R> made(MPI_COMM_WORLD, whole.shape(), grid);
  vf::collect_into(made, whole);
  return made;
}

vf::host_array<int, 3> numbers(const vf::index<3>& shape) {
  return vf::collect(vf::generated(
      shape, [](auto i, auto j, auto k) { return static_cast<int>((i * 7919 + j * 631 + k * k) % 1009); }));
}

template <std::size_t R>
auto sharded_leaf(trial& t) {
  const auto model = leaf<std::uint16_t, R, vf::host>(t).model;
  const vf::host_array<std::uint16_t, R> whole(fixed<R>(model.shape));
  std::ranges::transform(model.cells, whole.data(), [&](cell c) { return t.read<std::uint16_t>(c); });
  return twin<vf::sharded_array<std::uint16_t, R>>{t, sharded(whole, any_grid<R>(t)), model};
}

/// Writes each chain that `make` draws to an array on another grid, and compares that with its model.
template <class Make>
void check_many(const Make& make) {
  const vf::host_array<std::byte, 1> arena({trial::arena_bytes}, vf::uninitialized);
  for (std::uint64_t seed = 0; seed < 42; ++seed) {
    trial t(seed, 30 + static_cast<int64_t>(seed % 7) * 300, arena.data());
    const auto chain = make(t);
    using result = vf::element_t<decltype(chain.view)>;
    constexpr std::size_t rank = vf::rank_v<decltype(chain.view)>;
    const placement place = t.place(chain.model.shape, sizeof(result), alignof(result));
    t.expect(place.cells(), chain.model, sizeof(result));
    const vf::sharded_array<result, rank> found(MPI_COMM_WORLD, chain.view.shape(), any_grid<rank>(t));
    const auto work = [&] {
      vf::collect_into(found, chain.view);
      vf::collect_into(t.borrow<result, rank, vf::host>(place), vf::gather(found));
    };
    EXPECT_NO_THROW(t.verify([](void* to, const void* from, std::size_t n) { std::memcpy(to, from, n); }, work))
        << "seed " << seed << t.log;
  }
}

TEST(sharded, chains_equal_their_models) {
  check_many([](trial& t) { return sharded_leaf<3>(t) | roll | permute | shift<> | flip | stride; });
}

TEST(sharded, reshapes_borders_joins_and_gathers_equal_their_models) {
  check_many([](trial& t) { return sharded_leaf<2>(t) | reshape<3> | pad<border::reflect> | join | take<true>; });
}

TEST(sharded, reductions_equal_those_in_one_process) {
  dice d(1);
  for (int round = 0; round < 12; ++round) {
    const auto x = numbers({1 + d.below(9), 1 + d.below(9), 1 + d.below(30)});
    const auto a = sharded(x, any_grid<3>(d));
    const int axis = round % 3;
    const auto centred = [&](const auto& v) { return v - vf::reduced(v, {axis}, vf::sum, vf::keepdims); };
    EXPECT_EQ(elements(vf::gather(vf::collect(centred(a)))), elements(vf::collect(centred(x))));
    EXPECT_EQ(elements(vf::argmax(a, {axis})), elements(vf::argmax(x, {axis})));
  }
  const vf::sharded_array<std::uint16_t, 2> large(MPI_COMM_WORLD, {1000, 300}, {0, 1});
  vf::collect_into(large, 60'000);
  EXPECT_EQ(vf::sum(large)(), 18'000'000'000);
}

TEST(sharded, only_what_is_needed_is_sent) {
  const int64_t side = 8 * ranks;
  const int64_t plane = side * side * int64_t{sizeof(int)};
  const auto x = numbers({side, side, side});
  const auto a = sharded(x, {0, 1, 1});
  const auto b = sharded(x, {0, 1, 1});
  const auto expect_sends = [&](int64_t bytes, const auto& make) {
    bytes_sent = 0;
    vf::collect_into(b, make(a));
    EXPECT_EQ(bytes_sent, ranks == 1 ? 0 : bytes);
    EXPECT_EQ(elements(vf::gather(b)), elements(vf::collect(make(x))));
  };
  expect_sends(3 * plane, [](const auto& v) { return vf::circshifted(v, {3, 5, -1}); });
  expect_sends(2 * own_rank + 1 == ranks ? 0 : 8 * plane, [](const auto& v) { return vf::reversed(v); });
  expect_sends(8 * plane / ranks * (ranks - 1), [](const auto& v) { return vf::permuted(v); });
  expect_sends(4 * plane, [](const auto& v) {
    const auto along = [&](int amount, int axis) { return vf::circshifted(v, amount, vf::along{axis}); };
    return along(1, 0) + along(2, 0) + along(-1, 0) + along(-2, 0) + along(1, 2);
  });
  EXPECT_EQ(vf::explain(b, vf::circshifted(a, {3, 5, -1})).find("sends:  ") != std::string::npos, ranks > 1);
}

TEST(sharded, large_messages_and_updates_in_place_are_right) {
  const auto x = numbers({150, 150, 150});
  const auto a = sharded(x, {1, 0, 1});
  vf::collect_into(a, vf::permuted(a));
  EXPECT_EQ(elements(vf::gather(a)), elements(vf::collect(vf::permuted(x))));
  const vf::index<3> first = a.offset();
  EXPECT_EQ(a(first), a.local()(0, 0, 0));
}

TEST(sharded, one_file_is_saved_and_loaded_by_all_ranks) {
  const scratch_directory directory;
  std::string path = directory / "x.npy";
  vf::detail::team::of(MPI_COMM_WORLD)->share(path, 0);
  const auto x = numbers({5, 6, 7});
  vf::save_npy(path, sharded(x, {0, 0, 0}));
  EXPECT_EQ(elements(vf::load_npy<int, 3>(path)), elements(x));
  const vf::sharded_array<int, 3> loaded(MPI_COMM_WORLD, x.shape(), {1, 1, 0});
  vf::collect_into(loaded, vf::open_npy<int, 3>(path));
  EXPECT_EQ(elements(vf::gather(loaded)), elements(x));
  EXPECT_THAT([&] { vf::save_npy(path + "/y.npy", loaded); }, refuses("rank 0: save_npy"));
}

TEST(sharded, an_error_on_one_rank_is_thrown_on_all) {
  const auto x = numbers({16, 4, 4});
  const auto a = sharded(x, {0, 1, 1});
  const auto b = sharded(x, {0, 1, 1});
  const bool is_last = own_rank == ranks - 1;
  const vf::host_array<int, 1> picked({16});
  const auto pick = [&] { vf::collect_into(b, vf::take(a, picked, 0)); };
  picked(3) = is_last ? 16 : 0;
  EXPECT_THAT(pick, refuses(text("rank ", ranks - 1, ": take")));
  EXPECT_THAT([&] { (vf::sharded_array<int, 1>(MPI_COMM_WORLD, {9}, {8})); }, refuses("does not fit"));
  if (ranks > 1) {
    picked(3) = is_last ? 15 : 0;
    EXPECT_THAT(pick, refuses("different arguments"));
    EXPECT_THAT([&] { vf::collect_into(b, vf::circshifted(a, {0, is_last ? 1 : 2, 0})); },
                refuses("different arguments"));
    EXPECT_THAT([&] { (vf::sharded_array<int, 1>(MPI_COMM_WORLD, {9 + own_rank}, {0})); },
                refuses("different arguments"));
    EXPECT_THAT([&] { a(is_last ? 0 : 15, 0, 0); }, refuses("is not on rank"));
  }
  EXPECT_EQ(elements(vf::gather(a)), elements(x));
}

TEST(exchange_plan, costs_a_rank_of_thousands_little_more_than_its_neighbours) {
  using namespace vf::detail;
  const block_layout layout{{1024, 1024, 1024}, {16, 16, 16}};
  int footprints = 0;
  const auto star = [&](const index_box& box) {
    ++footprints;
    list_of<source_box> boxes;
    for (std::size_t k = 0; k < box.size(); ++k) {
      index_box wider = box;
      wider[k] = common_part({{box[k].low - 1, box[k].high + 1}}, {{0, 1023}})[0];
      boxes.push_back({0, wider});
    }
    return boxes;
  };
  const exchange_plan plan = exchange_planner<decltype(star)>::of(layout, {layout}, 7 * 256 + 7 * 16 + 8, star);
  EXPECT_EQ(plan.sends.size(), 6);
  EXPECT_EQ(plan.receives.size(), 6);
  EXPECT_LT(footprints, 2 * 7 * 12);  // two halves at each of 12 levels, for itself and each neighbour
}

}  // namespace
}  // namespace differential

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &differential::own_rank);
  MPI_Comm_size(MPI_COMM_WORLD, &differential::ranks);
  testing::InitGoogleTest(&argc, argv);
  if (differential::own_rank > 0) GTEST_FLAG_SET(brief, true);
  const int failed = RUN_ALL_TESTS();
  MPI_Finalize();
  return failed;
}
