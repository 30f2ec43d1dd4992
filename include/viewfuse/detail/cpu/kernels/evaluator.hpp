// Runs a `loop_tree` over one span of elements after another, with each node's values in a buffer in cache.
#pragma once

#include <viewfuse/detail/cpu/kernels/loop_tree.hpp>
#include <viewfuse/detail/cpu/plan/strips.hpp>
#include <viewfuse/detail/cpu/scratch.hpp>

namespace viewfuse::detail::cpu {

/// What holds of the elements that are evaluated together.
struct span_facts {
  index_t count = 0;
  fill_mask everywhere = 0;          ///< the marks of all of them
  fill_mask somewhere = 0;           ///< of any
  const fill_mask* marks = nullptr;  ///< of each, apart from those everywhere
  read_set varying = all_reads;      ///< the other reads are one element throughout
  index_t column = 0;                ///< of the first element, among those whose values may be kept
  index_t number = 0;                ///< of the span, among those of its row
  span_of<const marked_run> runs{};  ///< say the same as `marks`, if there are any
};

/// Repeats an element over an array.
template <class = on_demand>
struct repeat_kernel {
  static constexpr auto widest_set = instruction_set::avx512;

  template <int Width>
  VF_SIMD_INLINE static void run(index_t to, index_t element, index_t size, index_t bytes) {
    if (!is_word_size(size) || bytes < Width) {
      copy_bytes(to, element, size);
      for (index_t done = size; done < bytes; done *= 2) copy_bytes(to + done, to, lesser(done, bytes - done));
      return;
    }
    std::uint64_t pattern = 0;
    with_size(size,
              [&](auto known) { __builtin_memcpy(&pattern, pointer_to(element), lesser<std::size_t>(known, 8)); });
    for (index_t bits = 8 * size; bits < 64; bits *= 2) pattern |= pattern << bits;
    using words = simd<std::uint64_t, Width>;
    const typename words::vector all = typename words::vector{} + pattern;
    for (index_t done = 0; done < bytes; done += Width) words::store(to + lesser(done, bytes - Width), all);
  }
};

/// `Source` gives the reads of the present span:
///   in_place(read)           the address at which its elements lie densely, or 0;
///   copy(read, count, room)  the address of a dense copy of its first elements, which is `room` or lasts as long.
template <class Source>
class evaluator {
 public:
  /// Spans have at most `longest` elements. The values of what has only reads in `same_in_each_row` are kept from one
  /// row to the next, over so many columns.
  evaluator(const loop_tree<>& tree, Source& source, instruction_set set, index_t longest,
            read_set same_in_each_row = 0, index_t columns = 0)
      : tree_(tree), source_(source), set_(set), states_(tree.nodes.size()) {
    for (const int root : tree.roots()) choose_kept(root, same_in_each_row);
    index_t total = 0;
    for (std::size_t n = 0; n < states_.size(); ++n) {
      const auto reserve = [&](index_t count) {
        return std::exchange(total, total + staggered_room(count * tree.nodes[n].size));
      };
      states_[n].buffer = reserve(longest);
      if (states_[n].kept_number >= 0) states_[n].kept_buffer = reserve(columns);
    }
    buffers_ = memory_.reserve(total);
  }

  /// Rows now consist of other spans, so many.
  void forget_kept_values(index_t spans) {
    kept_.clear();
    kept_.grow_to(spans * kept_count_);
  }

  void start(const span_facts& span) {
    span_ = span;
    ++stamp_;
  }

  /// The address of a root's values: `room`, or memory that lasts as long as the row's columns do.
  index_t values_of(int root, index_t room) { return values({root, span_.count, 0}, room); }

  /// The same, but for a node that has one value throughout the span, that one alone, with its address negated.
  index_t one_or_all_of(int node, index_t room) {
    return is_uniform(node) ? -values({node, 1, 0}, room) : values_of(node, room);
  }

 private:
  /// Elements for each run, from which copying the runs beats a blend.
  static constexpr index_t least_patched_spacing = 48;

  struct state {
    index_t buffer = 0;
    index_t kept_buffer = 0;
    index_t kept_number = -1;
    index_t repeats = 0;  ///< the buffer starts with so many copies of one element
    // The last result.
    index_t stamp = 0;
    index_t count = 0;
    index_t address = 0;
  };

  struct request {
    int node;
    index_t count;
    fill_mask unwanted;  ///< elements with these marks will be replaced
  };

  void choose_kept(int n, read_set same_in_each_row) {
    const loop_node& node = tree_.nodes[n];
    if (node.is_pure && node.reads != 0 && (node.reads & ~same_in_each_row) == 0) {
      if (states_[n].kept_number < 0) states_[n].kept_number = kept_count_++;
      return;
    }
    for (const int operand : tree_.operands_of(node)) choose_kept(operand, same_in_each_row);
  }

  [[nodiscard]] VF_SIMD_INLINE bool is_uniform(int n) const {
    return tree_.nodes[n].is_pure && (tree_.nodes[n].reads & span_.varying) == 0;
  }

  /// Without `room`, the values may be left in the node's buffer.
  VF_SIMD_INLINE index_t values(const request& r, index_t room = 0) {
    if (tree_.nodes[r.node].role == loop_node::read) {
      if (const index_t address = source_.in_place(r.node)) return address;
    }
    state& s = states_[r.node];
    if (s.stamp != stamp_ || s.count < r.count) {
      s.address = find(r, room);
      s.stamp = stamp_;
      s.count = r.count;
    }
    return s.address;
  }

  [[gnu::noinline]] index_t find(const request& r, index_t room) {
    const loop_node& node = tree_.nodes[r.node];
    state& s = states_[r.node];
    if (r.count > 1 && is_uniform(r.node)) return repeated(r, room);
    if (s.kept_number >= 0 && r.count == span_.count) {
      index_t& kept = kept_[span_.number * kept_count_ + s.kept_number];
      if (kept == 0) kept = work_out(r, buffers_ + s.kept_buffer + span_.column * node.size, true);
      return kept;
    }
    if (room != 0) return work_out(r, room, true);
    s.repeats = 0;
    return work_out(r, buffers_ + s.buffer, false);
  }

  /// For a node that has one value throughout the span.
  index_t repeated(const request& r, index_t room) {
    const index_t size = tree_.nodes[r.node].size;
    state& s = states_[r.node];
    alignas(cache_line) index<max_planned_element, char> own;
    if (size > std::ssize(own)) return work_out(r, room != 0 ? room : buffers_ + s.buffer, room != 0);
    const index_t element = work_out({r.node, 1, 0}, address_of(own.data()), false);
    if (room == 0) {
      room = buffers_ + s.buffer;
      if (s.repeats >= r.count && __builtin_memcmp(pointer_to(room), pointer_to(element), size) == 0) return room;
      s.repeats = r.count;
    }
    run_on<repeat_kernel<>>(set_, room, element, size, r.count * size);
    return room;
  }

  /// If the result `must_last`, it is not left in the buffer of an operand.
  index_t work_out(const request& r, index_t room, bool must_last) {
    const loop_node& node = tree_.nodes[r.node];
    switch (node.role) {
      case loop_node::read: return source_.copy(r.node, r.count, room);
      case loop_node::choice: return choose(r, room, must_last);
      case loop_node::loop: run_loop(r, room); return room;
      default: run_on<repeat_kernel<>>(set_, room, address_of(node.data), node.size, r.count * node.size); return room;
    }
  }

  index_t choose(const request& r, index_t room, bool must_last) {
    const loop_node& node = tree_.nodes[r.node];
    const span_of<const int> choices = tree_.operands_of(node);
    const auto only = [&](int chosen, fill_mask unwanted) {
      return values({chosen, r.count, unwanted}, must_last ? room : 0);
    };
    if ((span_.somewhere & node.hidden_by) == 0) return only(choices[0], r.unwanted);
    const bool is_all_hidden = (span_.everywhere & node.hidden_by) != 0;
    if (choices.size() == 1) return is_all_hidden ? room : only(choices[0], r.unwanted | node.hidden_by);
    if (is_all_hidden) return only(choices[1], r.unwanted);
    if (span_.runs.size() > 0 && span_.runs.size() * least_patched_spacing <= r.count) return patched(r, room);
    const index<3> operands{address_of(span_.marks), values({choices[0], r.count, r.unwanted | node.hidden_by}),
                            values({choices[1], r.count, r.unwanted})};
    node.run(&node.hidden_by, operands.data(), room, r.count, set_);
    return room;
  }

  /// Makes a choice whose runs are few, by writing over its first operand.
  index_t patched(const request& r, index_t room) {
    const loop_node& node = tree_.nodes[r.node];
    const span_of<const int> choices = tree_.operands_of(node);
    const index_t visible = values({choices[0], r.count, r.unwanted | node.hidden_by}, room);
    if (visible != room) copy_bytes(room, visible, r.count * node.size);
    const index_t others = values({choices[1], r.count, r.unwanted});
    with_size(node.size, [&, runs = span_.runs, hidden_by = node.hidden_by](auto size) {
      for (const marked_run& run : runs) {
        const index_t first = run.position * index_t(size);
        if ((run.marks & hidden_by) == 0) continue;
        run.count == 1 ? copy_bytes(room + first, others + first, size)
                       : copy_bytes(room + first, others + first, run.count * size);
      }
    });
    return room;
  }

  void run_loop(const request& r, index_t room) {
    const loop_node& node = tree_.nodes[r.node];
    const span_of<const int> below = tree_.operands_of(node);
    index<2 * max_channels> operands;
    assert(below.size() <= std::ssize(operands));
    for (index_t k = 0; k < below.size(); ++k) {
      const bool stands_still = node.takes_still_operands && r.count > longest_batch && is_uniform(below[k]);
      operands[k] = stands_still ? -values({below[k], longest_batch, 0}) : values({below[k], r.count, r.unwanted});
    }
    if (node.is_safe || r.unwanted == 0) return node.run(node.data, operands.data(), room, r.count, set_);

    for (index_t first = 0, end = 0; first < r.count; first = end) {
      const auto is_wanted = [&](index_t k) { return (span_.marks[k] & r.unwanted) == 0; };
      while (end < r.count && is_wanted(end) == is_wanted(first)) ++end;
      if (is_wanted(first)) node.run(node.data, operands.data(), room + first * node.size, end - first, set_);
      for (index_t k = 0; k < below.size(); ++k) operands[k] += (end - first) * tree_.nodes[below[k]].size;
    }
  }

  const loop_tree<>& tree_;
  Source& source_;
  instruction_set set_;
  list_of<state> states_;
  scratch_memory memory_;
  index_t buffers_ = 0;
  index_t kept_count_ = 0;
  list_of<index_t> kept_;  ///< for each span of a row and each kept node, the address of its values, or 0
  span_facts span_;
  index_t stamp_ = 0;  ///< of the present span
};

}  // namespace viewfuse::detail::cpu
