// The kinds of random case, and the loop that runs them on a machine.
//
// VIEWFUSE_CASES sets the number of cases and VIEWFUSE_SEED the first; a failure names the seed that repeats it.
#pragma once

#include <gtest/gtest.h>

#include <span>
#include "../support/environment.hpp"
#include "paths.hpp"
#include "steps.hpp"

namespace differential {

template <std::size_t Bytes, std::size_t Alignment>
struct blob {
  alignas(Alignment) std::array<std::uint8_t, Bytes> bytes;
};

struct record {
  std::uint32_t first;
  std::uint32_t second;
  std::uint32_t third;

  // For `mix`.
  record() = default;
  VF_HOST_DEVICE explicit record(std::uint32_t sum) : first(sum), second(3 * sum), third(~sum) {}
  VF_HOST_DEVICE explicit operator std::uint32_t() const { return first + 5 * second + 7 * third; }
};

/// `Machine` has a `space`, `copy(to, from, bytes)`, and `execute(job, outline, in_place, paths)`.
template <class Machine>
class scenarios {
  using space = typename Machine::space;
  using u8 = std::uint8_t;
  using u16 = std::uint16_t;
  using u32 = std::uint32_t;

 public:
  explicit scenarios(Machine machine) : machine_(machine) {}

  /// Runs `cases` cases, of which some have `large` elements, and fails unless they took each of `required_paths`.
  void run(int64_t cases, int64_t large, std::span<const char* const> required_paths) {
    const vf::array<std::byte, 1, space> arena({trial::arena_bytes}, vf::uninitialized);
    const int64_t first = setting("VIEWFUSE_SEED", 0);
    int failures = 0;
    for (int64_t seed = first; seed < first + cases && failures < 5; ++seed) {
      dice d(~seed);
      const int64_t size = d.one_in(60) ? large : d.between(1, d.one_of({20, 300, 3000, 10'000}));
      trial t(seed, size, arena.data());
      const auto& [name, scenario] = all_[seed % std::ssize(all_)];
      try {
        (this->*scenario)(t);
      } catch (const std::exception& e) {
        ADD_FAILURE() << name << ", VIEWFUSE_SEED=" << seed << ": " << e.what() << t.log;
        ++failures;
      }
    }
    for (const auto& [path, count] : paths_) std::cout << "  " << path << ": " << count << '\n';
    for (const auto paths : {required_paths, {common_paths}}) {
      for (const char* path : paths) EXPECT_GT(paths_[path], 0) << "no case took the path: " << path;
    }
  }

 private:
  /// The public call plans only large jobs, so most cases enter just below it.
  template <class Destination, class Source>
  void execute(trial& t, const Destination& destination, const Source& source) {
    using vf::detail::overlap;
    const auto job = vf::detail::make_job<space>(destination, source);
    const vf::detail::outline outline(job);
    const bool empty = destination.size() == 0;
    const overlap found = empty ? overlap::none : vf::detail::find_overlap<space>(outline, source);
    ++paths_[found == overlap::none ? "no overlap" : found == overlap::in_place ? "in place" : "temporary"];
    if (empty || found == overlap::unknown || t.one_in(destination.size() > 100'000 ? 2 : 8)) {
      ++paths_["public call"];
      t.verify(Machine::copy, [&] { vf::collect_into(destination, source); });
    } else {
      t.verify(Machine::copy, [&] { machine_.execute(job, outline, found == overlap::in_place, paths_); });
    }
  }

  template <class Destination, class Source>
  void assign(const twin<Destination>& destination, const twin<Source>& source) {
    source.t.expect(destination.model, source.model, sizeof(vf::element_t<Source>));
    execute(source.t, destination.view, source.view);
  }

  template <class V>
  void collect(const twin<V>& source) {
    assign(leaf<vf::element_t<V>, V::rank, space>(source.t, source.model.shape), source);
  }

  // NOLINTBEGIN(misc-redundant-expression): a step may come twice in a chain
  template <class T, std::size_t R>
  void plain_chain(trial& t) {
    collect(leaf<T, R, space>(t) | shift<> | roll | stride | permute | slice | pad<> | flip);
  }

  /// Octets pay only in tiles that are nearly full.
  template <class T>
  void narrow_tiles(trial& t) {
    collect(leaf<T, 2, space>(t, {t.between(40, 270), t.between(40, 270)}) | shift<> | roll | permute | pad<> | flip);
  }

  void pad_modes(trial& t) {
    collect(leaf<u8, 2, space>(t) | pad<border::reflect> | shift<border::edge> | permute | pad<border::wrap> |
            shift<border::symmetric> | crop_or_pad);
  }

  void reshapes(trial& t) { collect(leaf<u32, 2, space>(t) | reshape<4> | permute | shift<> | reshape<3> | pad<>); }

  void repeats(trial& t) { collect(leaf<u16, 2, space>(t) | tile | slide | diagonal | repeat | spread | squeeze); }

  void gathers(trial& t) { collect(leaf<u32, 3, space>(t) | take<false> | permute | take<true> | shift<>); }

  void varying_shifts(trial& t) {
    collect(leaf<u16, 2, space>(t) | shift_by_array<border::fill> | permute | shift_by_array<border::wrap>);
  }

  void user_rules(trial& t) { collect(leaf<u32, 3, space>(t) | roll | apply_rule<shear> | permute | shift<>); }

  void wrappers(trial& t) { collect(leaf<u32, 3, space>(t) | roll | wrap_in_shear | permute); }

  void tables(trial& t) { collect(leaf<u16, 1, space>(t) | roll | take<false> | shift<> | take<true> | roll); }

  /// Two reads that each look indices up along both axes. A border in their parent leaves that to the formula.
  template <bool Fills>
  void grids(trial& t) {
    const auto image = leaf<u16, 2, space>(t, {t.between(1, 30), t.between(1, 30)});
    const integers amounts{0, t.one_in(3) ? 1 : 0};
    const auto x = image.then(text("circshifted", amounts), vf::circshifted(image.view, fixed<2>(amounts)),
                              reference::shift(image.model, amounts, border::wrap));
    const integers shape{t.between(8, t.one_in(3) ? 400 : 70), t.between(96, 500)};
    const auto read = [&] { return take_some<false>(take_some<Fills>(x, 0, shape[0]), 1, shape[1]); };
    const auto first = read();
    if constexpr (Fills) {
      collect(mixed<u32>(first, read() | tap<border::fill>, counting(t, shape[1])));
    } else {
      collect(mixed<u32>(first, read(), counting(t, shape[1])));
    }
  }

  /// Gathers of whole rows, which can move in packets.
  void row_gathers(trial& t) {
    t.favours_plain_buffers = true;
    const auto x = leaf<u32, 3, space>(t, {t.between(1, 12), t.between(1, 12), 4 * t.between(1, 40)});
    collect(x | roll | take<false> | shift<>);
  }

  /// Two look-ups side by side. One has a fill, and one a parent that is a function.
  void indirections(trial& t) {
    const auto x = leaf<u16, 3, space>(t);
    const int64_t axis = t.below(3);
    const int64_t count = x.model.shape[axis];
    const auto first = take_some<true>(x | tap<border::edge>, axis, count);
    collect(mixed<u16>(first, take_some<false>(mixed<u32>(x, x | flip), axis, count)) | permute | reshape<3> | pad<>);
  }

  template <border Mode, std::size_t R, std::size_t Taps>
  void filters(trial& t) {
    const auto x = leaf<u8, R, space>(t, t.shape(R, std::min<int64_t>(t.size, 20'000)));
    [&]<std::size_t... Ks>(std::index_sequence<Ks...>) {
      const std::array taps{(static_cast<void>(Ks), x | tap<Mode>)...};
      collect(mixed<u16>(taps[Ks]...));
    }(std::make_index_sequence<Taps>{});
  }

  /// A stencil, with a second operand that is reversed, sliced or broadcast. Mostly the arrays are plain, as slabs
  /// need.
  template <class T, border Mode>
  void slabs(trial& t) {
    t.favours_plain_buffers = true;
    const auto x = leaf<T, 3, space>(
        t, t.one_in(2) ? t.shape(3, 5000) : integers{t.between(4, 20), t.between(9, 40), t.between(20, 140)});
    const auto other = leaf<u16, 3, space>(t, broadcastable(t, x.model.shape)) | flip;
    collect(mixed<u16>(x | tap<Mode>, x | tap<Mode>, x | roll, other, counting(t, x.model.shape[2])) | stride);
  }

  /// Short rows of whole packets, with an operand that may be broadcast, a counter, and one that is read twice.
  void packets(trial& t) {
    t.favours_plain_buffers = true;
    const integers shape{t.between(1, 9), t.between(1, 30), 8 * t.between(1, 12)};
    const auto a = leaf<u16, 3, space>(t, shape) | shift<>;
    collect(mixed<u16>(a, leaf<u8, 3, space>(t, broadcastable(t, shape)), counting(t, shape[2]), a));
  }

  void opaque_rules(trial& t) { collect(leaf<u32, 3, space>(t) | apply_rule<opaque_shear<3>> | permute | pad<>); }

  void joins(trial& t) { collect(leaf<u16, 3, space>(t) | permute | join | roll | shift<>); }

  /// Leaves of several widths and ranks, with fills below and above the functor.
  void trees(trial& t) {
    const auto a = leaf<u8, 3, space>(t) | permute | shift<>;
    const integers& shape = a.model.shape;
    const auto b = leaf<u32, 2, space>(t, broadcastable(t, {shape[1], shape[2]})) | roll;
    collect(mixed<u16>(a, b, counting(t, shape[2])) | permute | pad<>);
  }

  void destination_views(trial& t) {
    const auto to = leaf<u32, 3, space>(t) | roll | slice | permute | stride | flip;
    const integers shape = t.one_in(4) ? broadcastable(t, to.model.shape) : to.model.shape;
    assign(to, leaf<u32, 3, space>(t, shape) | shift<> | shift<>);
  }

  void filling_destinations(trial& t) {
    const auto to = leaf<u8, 3, space>(t) | shift<> | permute | crop_or_pad | roll;
    assign(to, leaf<u8, 3, space>(t, to.model.shape) | roll);
  }

  void reshaped_destinations(trial& t) {
    const auto to = leaf<u32, 2, space>(t) | permute | reshape<3> | permute;
    assign(to, leaf<u32, 3, space>(t, to.model.shape));
  }

  void zipped_destinations(trial& t) {
    const auto first = leaf<u32, 2, space>(t) | permute;
    const auto second = leaf<u16, 2, space>(t, first.model.shape) | shift<>;
    const auto a = leaf<u32, 2, space>(t, first.model.shape) | roll;
    const auto b = leaf<u16, 2, space>(t, first.model.shape);
    t.expect(first.model, a.model, sizeof(u32));
    t.expect(second.model, b.model, sizeof(u16));
    execute(t, vf::zipped(first.view, second.view), vf::zipped(a.view, b.view));
  }

  /// Two views of one buffer, or two buffers that share memory.
  void overlaps(trial& t) {
    const placement one = t.place(t.shape(3, t.size), sizeof(u32), alignof(u32));
    const placement other = t.one_in(2) ? one : t.place(one.shape, sizeof(u32), alignof(u32), &one);
    assign(leaf_at<u32, 3, space>(t, one) | roll | flip, leaf_at<u32, 3, space>(t, other) | shift<> | flip | shift<>);
  }

  void updates_in_place(trial& t) {
    const auto u = leaf<u16, 3, space>(t) | permute | slice;
    assign(u, mixed<u16>(u, leaf<u16, 3, space>(t, u.model.shape) | roll));
  }

  void stencils(trial& t) {
    t.favours_plain_buffers = true;
    const integers shape{t.between(1, 70), 16 * t.between(1, 20)};
    const auto x = leaf<u16, 2, space>(t, shape);
    collect(mixed<u16>(x | shift<>, x | roll));
  }

  void unary_updates_in_place(trial& t) {
    const auto u = leaf<record, 3, space>(t) | permute | slice;
    assign(u, mixed<record>(u));
  }

  /// These elements straddle sectors, so blocks that shared one would read what the other had half written.
  void wide_updates_in_place(trial& t) {
    // Tiles cut a lone axis into rows, of which the last two overlap unless the job is in place.
    const bool lone_axis = t.one_in(6);
    const auto other = (lone_axis ? leaf<u32, 2, space>(t, {2, t.between(66'000, 70'000)}) : leaf<u32, 2, space>(t)) |
                       permute | stride;
    const auto u = leaf<record, 2, space>(t, other.model.shape);
    assign(u, mixed<record>(u, other));
  }

  template <class V>
  static auto field_of(const twin<V>& whole, int64_t k) {
    reference::array model = whole.model;
    for (cell& c : model.cells) c += k * int64_t{sizeof(u32)};
    const std::array members{&record::first, &record::second, &record::third};
    return whole.then(text("field ", k), vf::field(whole.view, members[k]), model);
  }

  void fields(trial& t) {
    const auto whole = leaf<record, 2, space>(t) | permute;
    const auto to = field_of(whole, t.below(3));
    assign(to, field_of(whole, t.below(3)) | roll);
  }

  /// The two may be neighbours, at an address that lets one store hold both.
  void zipped_fields(trial& t) {
    const auto whole = leaf<record, 2, space>(t);
    const int64_t k = t.below(3);
    const auto first = field_of(whole, k);
    const auto second = field_of(whole, (k + 1) % 3);
    const auto a = leaf<u32, 2, space>(t, whole.model.shape);
    const auto b = leaf<u32, 2, space>(t, whole.model.shape);
    t.expect(first.model, a.model, sizeof(u32));
    t.expect(second.model, b.model, sizeof(u32));
    execute(t, vf::zipped(first.view, second.view), vf::zipped(a.view, b.view));
  }
  // NOLINTEND(misc-redundant-expression)

  using entry = std::pair<const char*, void (scenarios::*)(trial&)>;
  const std::vector<entry> all_{
      {"rank 0", &scenarios::plain_chain<u32, 0>},
      {"rank 1", &scenarios::plain_chain<u32, 1>},
      {"rank 2", &scenarios::plain_chain<u32, 2>},
      {"rank 3", &scenarios::plain_chain<u8, 3>},
      {"rank 4", &scenarios::plain_chain<u16, 4>},
      {"rank 5", &scenarios::plain_chain<u32, 5>},
      {"rank 6", &scenarios::plain_chain<u8, 6>},
      {"rank 7", &scenarios::plain_chain<std::uint64_t, 7>},
      {"rank 8", &scenarios::plain_chain<u32, 8>},
      {"rank 10", &scenarios::plain_chain<u32, 10>},
      {"3 bytes", &scenarios::plain_chain<blob<3, 1>, 3>},
      {"12 bytes", &scenarios::plain_chain<blob<12, 4>, 3>},
      {"16 bytes", &scenarios::plain_chain<blob<16, 8>, 3>},
      {"40 bytes", &scenarios::plain_chain<blob<40, 8>, 2>},
      {"64 bytes", &scenarios::plain_chain<blob<64, 16>, 2>},
      {"1-byte tiles", &scenarios::narrow_tiles<u8>},
      {"2-byte tiles", &scenarios::narrow_tiles<u16>},
      {"3-byte tiles", &scenarios::narrow_tiles<blob<3, 1>>},
      {"pad modes", &scenarios::pad_modes},
      {"reshapes", &scenarios::reshapes},
      {"repeats", &scenarios::repeats},
      {"gathers", &scenarios::gathers},
      {"varying shifts", &scenarios::varying_shifts},
      {"user rules", &scenarios::user_rules},
      {"wrappers", &scenarios::wrappers},
      {"tables", &scenarios::tables},
      {"grids", &scenarios::grids<false>},
      {"filling grids", &scenarios::grids<true>},
      {"row gathers", &scenarios::row_gathers},
      {"indirections", &scenarios::indirections},
      {"filters with more fills than marks", &scenarios::filters<border::fill, 2, 34>},
      {"reflecting filters", &scenarios::filters<border::reflect, 3, 6>},
      {"wrapping slabs", &scenarios::slabs<u8, border::wrap>},
      {"filling slabs", &scenarios::slabs<u32, border::fill>},
      {"packets", &scenarios::packets},
      {"opaque rules", &scenarios::opaque_rules},
      {"joins", &scenarios::joins},
      {"trees", &scenarios::trees},
      {"destination views", &scenarios::destination_views},
      {"filling destinations", &scenarios::filling_destinations},
      {"reshaped destinations", &scenarios::reshaped_destinations},
      {"zipped destinations", &scenarios::zipped_destinations},
      {"stencils", &scenarios::stencils},
      {"overlaps", &scenarios::overlaps},
      {"updates in place", &scenarios::updates_in_place},
      {"unary updates in place", &scenarios::unary_updates_in_place},
      {"wide updates in place", &scenarios::wide_updates_in_place},
      {"fields", &scenarios::fields},
      {"zipped fields", &scenarios::zipped_fields},
  };

  Machine machine_;
  tally paths_;
};

}  // namespace differential
