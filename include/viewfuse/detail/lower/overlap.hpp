// Decides whether writing a job's destination could change what its source has yet to read.
#pragma once

#include <viewfuse/detail/lower/fold.hpp>
#include <viewfuse/detail/memory/holdings.hpp>

namespace viewfuse::detail {

enum class overlap : std::uint8_t {
  none,
  in_place,  ///< an element is read only for the index that writes it
  unknown,   ///< the source must be read into a temporary first
};

/// The bytes that a channel may touch: `size` of them at `start + k * granularity`, within `span`.
struct footprint {
  byte_range span;
  index_t start = 0;
  index_t granularity = 0;
  index_t size = 0;

  [[nodiscard]] bool meets(const footprint& other) const {
    if (!span.meets(other.span)) return false;
    const index_t period = std::gcd(granularity, other.granularity);
    if (period == 0) return true;
    const index_t ahead = floor_mod(other.start - start, period);
    return ahead < size || period - ahead < other.size;
  }

  /// The same, if both repeat every `period` bytes.
  [[nodiscard]] bool meets_repeated(const footprint& other, index_t period) const {
    if (span.end - span.begin > period || other.span.end - other.span.begin > period) return true;
    const auto meets_moved = [&](index_t by) {
      return meets({{other.span.begin + by, other.span.end + by}, other.start + by, other.granularity, other.size});
    };
    const index_t distance = other.span.begin - span.begin;
    const index_t to_next = floor_mod(distance, period) - distance;
    return meets_moved(to_next) || meets_moved(to_next - period);
  }

  /// Whether, moving in step, the two only ever meet at the same index.
  [[nodiscard]] bool shares_element_with(const footprint& other) const {
    const auto holds = [](const footprint& a, const footprint& b) {
      return a.start <= b.start && b.start + b.size <= a.start + a.size &&
             (a.size == b.size || a.granularity % a.size == 0);
    };
    return holds(*this, other) || holds(other, *this);
  }
};

/// A leaf, with the rules that lead to it. Equal paths are equal mappings, even where they do not fold.
struct leaf_path {
  footprint memory;
  std::string path;
};

class path_finder {
 public:
  std::vector<leaf_path> channels;
  std::vector<leaf_path> lookups;

  template <class T, std::size_t R, class Space>
  void find(const ref<T, R, Space>& leaf, std::string path, bool looked_up) {
    index_t granularity = 0;
    for (const index_t k : axes<R>())
      granularity = std::gcd(granularity, leaf.shape()[k] > 1 ? leaf.byte_strides()[k] : 0);
    extend(path, leaf.shape());
    extend(path, leaf.byte_strides());
    (looked_up ? lookups : channels)
        .push_back({{leaf.span(), reinterpret_cast<index_t>(leaf.data()), granularity, sizeof(T)}, path});
  }

  template <std::size_t R>
  void find(const counter<R>& /*leaf*/, const std::string& /*path*/, bool looked_up) {
    if (!looked_up) channels.emplace_back();
  }

  template <std::size_t R, class Rule, class Parent, class... Operands>
  void find(const remap<R, Rule, Parent, Operands...>& node, std::string path, bool looked_up) {
    extend(path, node.shape());
    extend(path, index_rule(node.rule()));
    extend(path, node.parent().shape());
    find(node.parent(), path, looked_up);
    [&]<std::size_t... Ks>(std::index_sequence<Ks...>) {
      (find(at<Ks + 1>(node.inputs()), {}, true), ...);
    }(std::index_sequence_for<Operands...>{});
  }

  template <class F, class... Parents>
  void find(const zip<F, Parents...>& node, const std::string& path, [[maybe_unused]] bool looked_up) {
    [&]<std::size_t... Ks>(std::index_sequence<Ks...>) {
      (find(at<Ks>(node.inputs()), path, looked_up), ...);
    }(std::index_sequence_for<Parents...>{});
  }

 private:
  template <class T>
  static void extend(std::string& path, const T& step) {
    path += __PRETTY_FUNCTION__;  // it names T
    if constexpr (!std::is_empty_v<T>) path.append(reinterpret_cast<const char*>(&step), sizeof(T));
  }
};

/// What an exact fold knows of a channel as these axes vary, which is more than its leaf does.
template <std::size_t C>
footprint narrowed(const fold<C>& f, const axis_group& varied, std::size_t channel, index_t address, index_t size) {
  if (size == 0) return {};  // a counter
  const index_t start = address + f.locator.start[channel];
  footprint touched{{start, start + size}, start, f.granularity(varied, channel), size};
  for (const axis& a : varied) {
    const byte_range reach = f.reach(a, channel);
    touched.span = {touched.span.begin + reach.begin, touched.span.end + reach.end};
  }
  return touched;
}

template <std::size_t C>
bool move_in_step(const fold<C>& f, std::size_t first, std::size_t second) {
  bool same = true;
  for (const axis& a : f.axes) {
    f.for_each_piece(a, [&](const piece<C>& p, index_t begin) {
      for (const index_t i : {begin, p.end - 1}) {
        same &= p.offset_at(first, i) == p.offset_at(second, i);
      }
    });
  }
  return same;
}

/// The careful check, for a job whose leaves do share addresses. The job must not be empty.
template <class Job>
[[gnu::noinline]] overlap classify_overlap(const Job& job) {
  path_finder finder;
  finder.find(job.destination, {}, false);
  finder.find(job.source, {}, false);
  const auto judge = [&](const auto& footprint_of, const auto& in_step) {
    overlap worst = overlap::none;
    for (std::size_t out = 0; out < Job::outputs::size; ++out) {
      const footprint written = footprint_of(out);
      for (const leaf_path& read : finder.lookups) {
        if (written.meets(read.memory)) return overlap::unknown;
      }
      for (std::size_t in = Job::outputs::size; in < Job::channel_count; ++in) {
        if (!written.meets(footprint_of(in))) continue;
        if (!in_step(out, in) || !written.shares_element_with(footprint_of(in))) return overlap::unknown;
        worst = overlap::in_place;
      }
    }
    return worst;
  };

  const auto& paths = finder.channels;
  const auto same_path = [&](std::size_t a, std::size_t b) { return !Job::looks_up && paths[a].path == paths[b].path; };
  const overlap by_leaves = judge([&](std::size_t c) { return paths[c].memory; }, same_path);
  if constexpr (Job::plannable) {
    if (by_leaves != overlap::unknown || make_task(job).has_empty_view) return by_leaves;
    const fold<Job::channel_count> f(job);
    if (!f.exact) return by_leaves;
    // Where a fill hides one of several outputs, its offset is that of a neighbour, which the others may not read.
    constexpr bool hides_some = Job::outputs::size > 1 && channels<decltype(job.destination)>::fills > 0;
    return judge([&](std::size_t c) { return narrowed(f, f.axes, c, paths[c].memory.start, paths[c].memory.size); },
                 [&](std::size_t a, std::size_t b) { return hides_some ? same_path(a, b) : move_in_step(f, a, b); });
  } else {
    return by_leaves;
  }
}

/// Calls `visit` on the span of each array and ref in a tree.
template <view V, class Visit>
void for_each_span(const V& v, const Visit& visit) {
  for_each_view(v, [&]<class Node>(const Node& node) {
    if constexpr (owning<Node>) visit(node.borrow().span());
    if constexpr (is_ref<Node>) visit(node.span());
  });
}

/// Whether the user's code in a tree might read a job's destination, at any index.
template <class Job, view Tree>
bool users_code_reaches(const Job& job, const Tree& tree) {
  const holdings held = holdings_of(tree);
  bool reaches = false;
  for_each_span(job.destination, [&](const byte_range& written) {
    reaches |= held.may_reach<typename Job::where>(written);
    for_each_view(tree, [&]<class Node>(const Node& node) {
      if constexpr (user_wrapper<Node>)
        for_each_span(node, [&](const byte_range& read) { reaches |= written.meets(read); });
    });
  });
  return reaches;
}

/// `source` is the view that the job's source was borrowed from.
template <class Job, view Source>
overlap find_overlap(const Job& job, const Source& source) {
  if (users_code_reaches(job, source)) return overlap::unknown;
  bool shared = false;
  for_each_span(job.destination, [&](const byte_range& written) {
    for_each_span(job.source, [&](const byte_range& read) { shared |= written.meets(read); });
  });
  return shared ? classify_overlap(job) : overlap::none;
}

}  // namespace viewfuse::detail
