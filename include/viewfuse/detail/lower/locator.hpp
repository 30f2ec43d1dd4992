// The two ways for a kernel to find an output index in every channel: from folded pieces, or by tracing the tree.
#pragma once

#include <viewfuse/detail/core/divider.hpp>
#include <viewfuse/detail/lower/trace.hpp>

namespace viewfuse::detail {

struct axis {
  divider extent;
  std::uint8_t id = 0;           ///< its position in the job's shape; a spare one for the rows of a cut axis
  std::uint8_t first_piece = 0;  ///< in the fold
  std::uint8_t pieces = 0;
};

/// Axes that are walked as one flat range, the first fastest.
struct axis_group {
  index<max_planned_rank, axis> axes{};
  int count = 0;
  axis_set members = 0;
  index_t size = 1;

  void add(const axis& a) {
    axes[count++] = a;
    members |= axis_set{1} << a.id;
    size *= a.extent.divisor();
  }
  [[nodiscard]] const axis* begin() const { return axes.data(); }
  [[nodiscard]] const axis* end() const { return axes.data() + count; }
};

/// Up to `end`, position i of an axis adds `offset + slope * i` to each channel.
template <std::size_t C>
struct piece {
  index_t end;
  fill_mask filled;
  index<C> offset;
  index<C> slope;

  [[nodiscard]] index_t offset_at(std::size_t channel, index_t i) const { return offset[channel] + slope[channel] * i; }
};

/// A whole tree as a sum of one piecewise affine function an axis. Its cost does not depend on the tree's depth.
template <std::size_t C>
struct folded_locator {
  static constexpr int capacity = lesser<int>(64, 12'000 / sizeof(piece<C>));

  index<C> start;
  fill_mask always_filled;
  index<capacity, piece<C>> pieces{};

  [[nodiscard]] VF_INLINE index<C> origin() const { return start; }

  /// Position `flat` of a group, with the other axes at 0. Slopes and run are along the group's first axis.
  template <bool WholeIndex = false, std::signed_integral Flat>
  [[nodiscard]] VF_INLINE place<C> locate(const axis_group& group, Flat flat) const {
    place<C> found{start, {}, always_filled};
    const auto add = [&](int k) {
      const axis& a = group.axes[k];
      const Flat i = k + 1 == group.count ? flat : a.extent.take_remainder(flat);
      int p = a.first_piece;
      while (i >= static_cast<Flat>(pieces[p].end)) ++p;
      VF_UNROLL
      for (std::size_t c = 0; c < C; ++c)
        found.offset[c] += pieces[p].offset[c] + pieces[p].slope[c] * std::make_unsigned_t<Flat>(i);
      found.filled |= pieces[p].filled;
      if (k == 0) {
        found.slope = pieces[p].slope;
        found.run = static_cast<Flat>(pieces[p].end) - i;
      }
    };
    add(0);
    VF_UNROLL_BY(1)
    for (int k = 1; k < group.count; ++k) add(k);
    return found;
  }
};

/// The same answers from the tree itself, for tied axes, looked-up indices and more pieces than a fold holds.
template <class Job>
struct traced_locator {
  static constexpr std::size_t channel_count = Job::channel_count;
  Job job;
  index<channel_count> start;  ///< as the planner found it, which is right unless indices are looked up

  [[nodiscard]] VF_INLINE index<channel_count> origin() const {
    if constexpr (Job::looks_up) return trace<typename Job::where>(job, {}, 0).offset;
    return start;
  }

  /// `WholeIndex` promises that the group holds every axis, which spares tracking what depends on which.
  template <bool WholeIndex = false, std::signed_integral Flat>
  [[nodiscard]] VF_INLINE place<channel_count> locate(const axis_group& group, Flat flat) const {
    index<Job::rank> position{};
    index_t run = 0;
    VF_UNROLL
    for (int k = 0; k < int{Job::rank}; ++k) {
      if (k >= group.count) break;
      const axis& a = group.axes[k];
      const Flat i = k + 1 == group.count ? flat : a.extent.take_remainder(flat);
      if (k == 0) run = a.extent.divisor() - i;
      VF_UNROLL
      for (int id = 0; id < int{Job::rank}; ++id) position[id] = id == a.id ? i : position[id];
    }
    index<Job::rank, line> i{};
    VF_UNROLL
    for (int id = 0; id < int{Job::rank}; ++id) {
      const bool varies = !WholeIndex && job.shape()[id] > 1;
      i[id] = line{position[id], id == group.axes[0].id, unbounded, axis_set{varies} << id, 0};
    }
    auto found = trace<typename Job::where>(job, i, WholeIndex ? all_axes : group.members);
    found.run = lesser(found.run, run);
    return found;
  }
};

/// `locate` for the CPU. Tracing a tree takes much code, so all callers share one copy.
template <bool WholeIndex = false, class Locator>
[[gnu::noinline]] auto locate_run(const Locator& locator, const axis_group& group, index_t flat) {
  return locator.template locate<WholeIndex>(group, flat);
}

}  // namespace viewfuse::detail
