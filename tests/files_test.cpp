// Trees over files, under limits that cut them into many boxes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <viewfuse/reduce.hpp>
#include "differential/steps.hpp"
#include "support/scratch_directory.hpp"

/// Stands in for the C library's, whose waits would take most of these tests' time.
extern "C" int fsync(int /*descriptor*/) { return 0; }

namespace differential {
namespace {

using element = std::uint16_t;

auto refuses(const std::string& reason) { return testing::ThrowsMessage<vf::error>(testing::HasSubstr(reason)); }

template <class T, std::size_t R>
std::vector<T> elements(const vf::host_array<T, R>& array) {
  return std::vector<T>(array.data(), array.data() + array.size());
}

/// A figure of the kernel's, such as `rchar:` in `/proc/self/io`.
int64_t figure(const char* file, const std::string& name) {
  std::ifstream in(file);
  int64_t value = -1;
  for (std::string word; in >> word && word != name;) continue;
  in >> value;
  return value;
}

int64_t bytes_read_by(const std::function<void()>& work) {
  const int64_t before = figure("/proc/self/io", "rchar:");
  work();
  return figure("/proc/self/io", "rchar:") - before;
}

class files : public testing::Test {
 protected:
  scratch_directory directory;
  const std::filesystem::path in = directory / "in.npy";
  const std::filesystem::path out = directory / "out.npy";

  /// `in`, as written by hand, holds the elements of a random buffer in either order of axes and of bytes.
  template <std::size_t R>
  auto file_leaf(trial& t) {
    const auto model = leaf<element, R, vf::host>(t).model;
    const bool is_column_major = t.one_in(2);
    const bool is_big_endian = t.one_in(4);
    const vf::npy_header header{vf::npy_dtype_of<element>, model.shape, is_column_major,
                                is_big_endian ? std::endian::big : std::endian::little};
    const std::string text = vf::detail::format_npy_header(header);
    std::ofstream file(in, std::ios::binary);
    file << "\x93NUMPY\1" << '\0' << static_cast<char>(text.size()) << '\0' << text;
    integers order = reference::count_to(R);
    if (is_column_major) std::ranges::reverse(order);
    for (const cell c : reference::transpose(model, order).cells) {
      const auto value = t.read<element>(c);
      file << static_cast<char>(is_big_endian ? value >> 8 : value)
           << static_cast<char>(is_big_endian ? value : value >> 8);
    }
    file.close();
    const auto view = vf::open_npy<element, R>(in);
    return twin<std::remove_const_t<decltype(view)>>{t, view, model};
  }

  /// Saves each chain that `make` draws, or collects it, and compares that with its model.
  template <class Make>
  void check_many(const Make& make) {
    const vf::host_array<std::byte, 1> arena({trial::arena_bytes}, vf::uninitialized);
    for (std::uint64_t seed = 0; seed < 120 && !HasFailure(); ++seed) {
      trial t(seed, 30 + static_cast<int64_t>(seed % 7) * 500, arena.data());
      const auto chain = make(t);
      using result = vf::element_t<decltype(chain.view)>;
      constexpr std::size_t rank = vf::rank_v<decltype(chain.view)>;
      const placement place = t.place(chain.model.shape, sizeof(result), alignof(result));
      t.expect(place.cells(), chain.model, sizeof(result));
      const vf::memory_limit limit{t.one_of({1000, 3000, 20'000})};
      const auto work = [&] {
        if (seed % 3 != 0) vf::save_npy(out, chain.view, limit);
        const auto found = seed % 3 != 0 ? vf::load_npy<result, rank>(out) : vf::collect(chain.view, limit);
        vf::collect_into(t.borrow<result, rank, vf::host>(place), found);
      };
      EXPECT_NO_THROW(t.verify([](void* to, const void* from, std::size_t n) { std::memcpy(to, from, n); }, work))
          << "seed " << seed << t.log;
    }
  }

  /// Saves 40 frames of 60 by 500 numbers to `in`, and returns them.
  vf::host_array<int, 3> frames() {
    const auto x = vf::collect(vf::generated({40, 60, 500}, [](auto i, auto j, auto k) {
      return static_cast<int>((i * 7919 + j * 104'729 + k * k) % 1009);
    }));
    vf::save_npy(in, x);
    return x;
  }
  static constexpr int64_t frame_bytes = int64_t{60} * 500 * sizeof(int);
  static constexpr int64_t file_bytes = 40 * frame_bytes;
};

TEST_F(files, chains_equal_their_models) {
  check_many([&](trial& t) { return file_leaf<3>(t) | roll | permute | shift<> | flip | stride | slice; });
}

TEST_F(files, reshapes_borders_and_joins_equal_their_models) {
  check_many([&](trial& t) { return file_leaf<2>(t) | tile | reshape<3> | pad<border::reflect> | join; });
}

TEST_F(files, gathers_and_users_rules_equal_their_models) {
  check_many([&](trial& t) { return file_leaf<3>(t) | take<true> | permute | shift_by_array<border::wrap>; });
  check_many([&](trial& t) { return file_leaf<3>(t) | apply_rule<opaque_shear<3>> | flip; });
}

TEST_F(files, reductions_equal_those_in_memory) {
  const auto x = frames();
  const auto expect_same = [&](const auto& make) {
    const auto expected = elements(vf::collect(make(x)));
    for (const int64_t limit : {100'000, 10'000'000})
      EXPECT_EQ(elements(vf::collect(make(vf::open_npy<int, 3>(in, vf::memory_limit{limit})))), expected) << limit;
  };
  for (const int axis : {0, 1, 2}) {
    expect_same([&](const auto& v) { return v - vf::reduced(v, {axis}, vf::sum, vf::keepdims); });
    expect_same(
        [&](const auto& v) { return vf::reduced(v, {axis, (axis + 1) % 3}, vf::argmax) | vf::circshifted({5}); });
  }
  expect_same([](const auto& v) {
    return v | vf::padded({0, 1, 1}, {0, 1, 1}) | vf::windowed({3, 3}, {1, 2}) | vf::reduced({3, 4}, 100, std::plus{});
  });
  const auto opened = vf::open_npy<int, 3>(in, vf::memory_limit{50'000});
  EXPECT_EQ(vf::sum(opened)(), vf::sum(x)());
  EXPECT_EQ(vf::sum(vf::sliced(opened, vf::range{0, 0}))(), 0);
}

TEST_F(files, only_the_footprint_is_read) {
  const auto x = frames();
  const auto opened = vf::open_npy<int, 3>(in, vf::memory_limit{1'000'000});
  const auto expect_reads = [&](int64_t bytes, const auto& make) {
    const auto expected = elements(vf::collect(make(x)));
    const int64_t read = bytes_read_by([&] { EXPECT_EQ(elements(vf::collect(make(opened))), expected); });
    EXPECT_GE(read, bytes);
    EXPECT_LE(read, bytes + bytes / 4);
  };
  const vf::host_array<int, 1> picked({3});
  picked(0) = 39;
  picked(2) = 17;
  expect_reads(frame_bytes, [](const auto& v) { return vf::sliced(v, 7); });
  expect_reads(2 * frame_bytes, [](const auto& v) { return vf::sliced(v, 3) - vf::sliced(v, 30); });
  expect_reads(3 * frame_bytes, [&](const auto& v) { return vf::take(v, picked, 0); });
  expect_reads(file_bytes,
               [](const auto& v) { return vf::circshifted(v, {0, 1, 0}) + vf::shifted(v, {0, 0, -1}) - v; });
  expect_reads(2 * file_bytes, [](const auto& v) { return v - vf::reduced(v, {0, 1}, vf::sum, vf::keepdims); });
}

TEST_F(files, memory_stays_within_the_limit) {
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
  GTEST_SKIP() << "a sanitizer's own memory would be counted";
#endif
  constexpr int64_t limit = 48 << 20;
  mallopt(M_PERTURB, 0);  // Meson sets it, and it touches pages that are never used
  vf::save_npy(in, vf::generated({6000, 6000}, [](auto i, auto j) { return static_cast<int>(3 * i + j); }),
               vf::memory_limit{limit});
  const auto opened = vf::open_npy<int, 2>(in);
  vf::save_npy(out, opened | vf::sliced(vf::range{0, 400}) | vf::permuted);  // so that threads and code are there
  vf::trim_host();
  std::ofstream("/proc/self/clear_refs") << "5";  // resets the peak
  const int64_t before = figure("/proc/self/status", "VmHWM:");
  vf::save_npy(out, opened | vf::sliced(vf::all) | vf::permuted, vf::memory_limit{limit});
  EXPECT_LE((figure("/proc/self/status", "VmHWM:") - before) * 1024, limit + limit / 10);
  EXPECT_EQ((vf::open_npy<int, 2>(out)(3999, 2)), 4005);
}

TEST_F(files, any_view_of_a_file_can_be_read_printed_and_used_as_a_table) {
  const auto x = frames();
  const auto opened = vf::open_npy<int, 3>(in);
  EXPECT_EQ(opened(39, 59, 499), x(39, 59, 499));
  EXPECT_EQ(testing::PrintToString(opened), testing::PrintToString(x));
  const auto look_up = [](const auto& v) { return vf::take(vf::reshaped(v, {-1}), vf::sliced(v, 3) * 1000, 0); };
  EXPECT_EQ(elements(vf::collect(look_up(opened))), elements(vf::collect(look_up(x))));

  const vf::host_array<int64_t, 3> wide(x.shape());
  vf::collect_into(wide, opened);
  vf::collect_into(vf::reversed(wide), wide - opened + 1);
  EXPECT_EQ(elements(wide), std::vector<int64_t>(x.size(), 1));

  vf::save_npy(out, vf::full(vf::index<0>{}, 2.5));
  EXPECT_EQ(vf::collect(vf::open_npy<double, 0>(out) * 2)(), 5);
}

TEST_F(files, a_file_can_replace_itself_and_a_cancelled_or_killed_save_leaves_it_whole) {
  const auto x = frames();
  const auto flipped = vf::reversed(vf::open_npy<int, 3>(in, vf::memory_limit{500'000}));
  EXPECT_THAT([&] { vf::save_npy(in, flipped, [](double done) { return done < 0.5; }); }, refuses("cancelled"));
  EXPECT_EQ(directory.file_count(), 1);
  if (fork() == 0) vf::save_npy(in, flipped, vf::memory_limit{100'000}, [](double) { std::raise(SIGKILL); });
  wait(nullptr);
  EXPECT_EQ(elements(vf::load_npy<int, 3>(in)), elements(x));

  std::vector<double> reports;
  vf::save_npy(in, flipped, [&](double done) { reports.push_back(done); });
  EXPECT_EQ(elements(vf::load_npy<int, 3>(in)), elements(vf::collect(vf::reversed(x))));
  EXPECT_GT(reports.size(), 10);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(reports.back(), 1);
}

TEST_F(files, bad_input_is_a_clear_error) {
  frames();
  const auto opened = vf::open_npy<int, 3>(in);
  EXPECT_THAT([&] { (vf::open_npy<float, 3>(in)); }, refuses("open_npy: " + in.string() + ": the file holds int32"));
  EXPECT_THAT([&] { vf::save_npy(out, opened, vf::memory_limit{10}); }, refuses("the memory limit is too small"));
  EXPECT_THAT([&] { vf::save_npy(out, opened, vf::memory_limit{-1}); }, refuses("must be positive"));
  std::filesystem::resize_file(in, file_bytes / 2);
  EXPECT_THAT([&] { vf::save_npy(out, opened); }, refuses("the file shrank"));
  EXPECT_EQ(directory.file_count(), 1);
}

TEST_F(files, are_visited_as_their_own_type_and_saved_with_their_own_rank) {
  const auto x = frames();
  std::vector<std::string> seen;
  const auto note = [&]<class V>(const V& v, const vf::npy_header& header) {
    seen.push_back(text(header.dtype.name(), std::is_signed_v<vf::element_t<V>> ? " signed " : " bits ", v.shape()));
  };
  vf::visit_npy<3>(in, vf::as_numbers, note);
  vf::visit_npy<4>(in, vf::as_bits, note);
  EXPECT_THAT(seen, testing::ElementsAre("int32 signed (40, 60, 500)", "int32 bits (1, 40, 60, 500)"));
  EXPECT_THAT([&] { vf::visit_npy<2>(in, vf::as_bits, note); }, refuses("has 3 axes"));
  EXPECT_THAT([&] { vf::visit_npy<3>(in, vf::as_one_of<float>, note); }, refuses("elements of int32"));

  vf::visit_npy<4>(in, vf::as_one_of<int>, [&](const auto& v, const vf::npy_header& header) {
    vf::save_npy(out, v, vf::npy_rank{header.shape.size()});
    EXPECT_THAT([&] { vf::save_npy(out, v, vf::npy_rank{2}); }, refuses("cannot give shape"));
  });
  EXPECT_EQ(elements(vf::load_npy<int, 3>(out)), elements(x));
}

}  // namespace
}  // namespace differential
