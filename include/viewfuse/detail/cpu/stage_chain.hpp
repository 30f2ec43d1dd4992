// Runs stages together, a chunk at a time, so that what one leaves for the next never leaves the cache. For each chunk
// of the last stage a thread works out which part of each temporary that needs, and makes it in a window of its own.
#pragma once

#include <viewfuse/detail/cpu/stage.hpp>
#include <viewfuse/detail/lower/overlap.hpp>

namespace viewfuse::detail::cpu {

template <class Demand = on_demand>
class stage_chain {
  using stage_list = span_of<const shared<stage<Demand>>>;

 public:
  /// Each stage reads only the results of earlier ones, and no one else will read any but the last's.
  static void run_all(stage_list stages, const tuning& limits) {
    list_of<stage_chain> chains;
    list_of<char> is_taken(stages.size());
    for (index_t last = stages.size() - 1; last >= 0; --last) {
      if (is_taken[last] == 0) chains.push_back(stage_chain(stages, last, is_taken, limits));
    }
    for (; !chains.empty(); chains.pop_back()) chains.back().run();
  }

 private:
  /// Members read the results of later members.
  struct member {
    const stage<Demand>* work;
    index_t number;  ///< among all stages
  };

  /// One thread's state for a member.
  struct progress : counted {
    progress(const stage<Demand>& s, const row_plan<>& plan)
        : leaves(s.leaves), finder(plan.geometry, plan.rules.channels, *s.job->lookups) {}

    list_of<leaf_memory> leaves;
    run_finder<> finder;
    shared<stage_worker> worker;
    scratch_memory window;
    index_t first_item = 0;
    index_t end_item = 0;
  };
  using progress_list = list_of<shared<progress>>;

  stage_chain(stage_list stages, index_t last, list_of<char>& is_taken, const tuning& limits)
      : members_{{stages[last].get(), last}}, least_prefetched_(limits.min_prefetched_bytes / 4) {
    if (last == 0 || !can_pull(*stages[last])) return;
    index_t bytes = 0;
    for (const auto& s : stages.first(last + 1)) bytes += bytes_touched(*s);
    chunks_ = lesser(bytes / limits.chunk_bytes, stages[last]->items().count());
    if (chunks_ < least_chunks) return;

    for (index_t number = last - 1; number >= 0; --number) {
      if (is_taken[number] != 0 || !may_join(stages, number)) continue;
      members_.push_back({stages[number].get(), number});
      if (repeats_too_much()) {
        members_.pop_back();
      } else {
        is_taken[number] = 1;
      }
    }
  }

  static constexpr index_t least_chunks = 4;

  static const byte_range& results_of(const stage<Demand>& s) { return s.leaves[0].span; }
  static bool can_pull(const stage<Demand>& s) { return s.grid() != nullptr && s.grid()->is_listed; }

  static index_t bytes_touched(const stage<Demand>& s) {
    index_t largest_input = 0;
    for (const outline_node& node : s.job->tree->source_nodes())
      largest_input = greater(largest_input, node.span.size());
    return results_of(s).size() + largest_input;
  }

  /// Only members may read its results, and only as channels. It may not read what the chain has begun to overwrite.
  [[nodiscard]] bool may_join(stage_list stages, index_t number) const {
    const stage<Demand>& joining = *stages[number];
    if (joining.grid() == nullptr || joining.ordered_result_size == 0) return false;
    for (const outline_node& node : joining.job->tree->source_nodes()) {
      if (is_written(*members_[0].work->job->tree, node.span)) return false;
    }
    for (index_t later = number + 1; later < stages.size(); ++later) {
      const stage<Demand>& reader = *stages[later];
      index_t leaves = 0;
      for (const outline_node& node : reader.job->tree->source_nodes()) leaves += node.span.meets(results_of(joining));
      if (leaves == 0) continue;
      for (const leaf_memory& channel : reader.leaves) leaves -= channel.span.meets(results_of(joining));
      if (leaves > 0 || !is_member(later) || !can_pull(reader)) return false;
    }
    return true;
  }

  [[nodiscard]] bool is_member(index_t number) const {
    bool found = false;
    for (const member& m : members_) found |= m.number == number;
    return found;
  }

  /// Whether neighbouring chunks share so much of the newest member's results that it had better run once.
  [[nodiscard]] bool repeats_too_much() const {
    constexpr index_t most_repeats = 2;
    const progress_list own = start();
    index_t items = 0;
    const index<3> samples{chunks_ / 3, chunks_ / 2, chunks_ - 1};
    for (const index_t chunk : samples) {
      find_items(own, chunk);
      items += own.back()->end_item - own.back()->first_item;
    }
    return items * chunks_ > most_repeats * std::ssize(samples) * members_.back().work->items().count();
  }

  [[nodiscard]] progress_list start() const {
    progress_list own;
    for (const member& m : members_) own.push_back(shared<progress>(new progress(*m.work, *m.work->grid())));
    return own;
  }

  void find_items(const progress_list& own, index_t chunk) const {
    const index_t all = members_[0].work->items().count();
    own[0]->first_item = static_cast<index_t>(__int128_t{all} * chunk / chunks_);
    own[0]->end_item = static_cast<index_t>(__int128_t{all} * (chunk + 1) / chunks_);
    for (std::size_t m = 1; m < members_.size(); ++m) {
      const stage<Demand>& maker = *members_[m].work;
      const byte_range& results = results_of(maker);
      byte_range wanted = item_grid<>::nothing;
      for (std::size_t r = 0; r < m; ++r) wanted = hull(wanted, reach_into(results, *members_[r].work, *own[r]));
      own[m]->first_item = own[m]->end_item = 0;
      if (wanted.begin >= wanted.end) continue;
      own[m]->first_item = maker.items().item_of((wanted.begin - results.begin) / maker.ordered_result_size);
      own[m]->end_item = maker.items().item_of((wanted.end - 1 - results.begin) / maker.ordered_result_size) + 1;
    }
  }

  /// The addresses in a temporary that a member's present items read.
  static byte_range reach_into(const byte_range& temporary, const stage<Demand>& reader, progress& present) {
    byte_range all = item_grid<>::nothing;
    const strip_rules& rules = reader.grid()->rules;
    for (index_t k = rules.outputs; k < std::ssize(rules.channels); ++k) {
      const leaf_memory& leaf = reader.leaves[rules.channels[k]];
      if (!leaf.span.meets(temporary) || present.first_item == present.end_item) continue;
      const byte_range offsets = reader.items().reach_of(k, present.first_item, present.end_item, present.finder);
      if (offsets.begin < offsets.end) all = hull(all, {leaf.address + offsets.begin, leaf.address + offsets.end});
    }
    return all;
  }

  /// Points every leaf that lies in a member's temporary at its window.
  void open_window(const progress_list& own, std::size_t m) const {
    const stage<Demand>& maker = *members_[m].work;
    const index_t first = maker.items().first_result_of(own[m]->first_item) * maker.ordered_result_size;
    const index_t bytes = maker.items().first_result_of(own[m]->end_item) * maker.ordered_result_size - first;
    const index_t window = own[m]->window.reserve(greater(bytes, cache_line));
    const index_t moved = window - (results_of(maker).begin + first);
    for (std::size_t r = 0; r <= m; ++r) {
      const list_of<leaf_memory>& leaves = members_[r].work->leaves;
      for (std::size_t c = 0; c < leaves.size(); ++c) {
        if (leaves[c].span.meets(results_of(maker)))
          own[r]->leaves[c] = {leaves[c].address + moved, {window, window + bytes}};
      }
    }
  }

  /// Lists what a chunk reads densely of large arrays, and returns how many elements it evaluates.
  index_t list_inputs(const progress_list& own, line_list<>& lines) const {
    index_t elements = 0;
    list_of<byte_range> ranges;
    for (std::size_t m = 0; m < own.size(); ++m) {
      const stage<Demand>& s = *members_[m].work;
      const index_t evaluated = s.grid()->geometry.size() / s.items().count() * (own[m]->end_item - own[m]->first_item);
      elements += evaluated;
      for (index_t read = 0; read < std::ssize(s.grid()->reads.channels) && can_pull(s); ++read) {
        const leaf_memory& leaf = s.leaves[s.grid()->reads.channels[read]];
        if (leaf.span.size() < least_prefetched_ || is_temporary(leaf.span)) continue;
        const byte_range offsets =
            s.items().reach_of(s.grid()->rules.outputs + read, own[m]->first_item, own[m]->end_item, own[m]->finder);
        if (offsets.begin < offsets.end && offsets.size() <= 2 * evaluated * s.grid()->reads.sizes[read])
          add_range(ranges, {leaf.address + offsets.begin, leaf.address + offsets.end});
      }
    }
    lines.clear();
    lines.add(ranges, 0);
    return elements;
  }

  static void add_range(list_of<byte_range>& ranges, const byte_range& next) {
    for (byte_range& known : ranges) {
      if (!known.meets(next)) continue;
      known = hull(known, next);
      return;
    }
    ranges.push_back(next);
  }

  [[nodiscard]] bool is_temporary(const byte_range& span) const {
    bool found = false;
    for (std::size_t m = 1; m < members_.size(); ++m) found |= span.meets(results_of(*members_[m].work));
    return found;
  }

  /// Only the first stage to read an input waits for memory, so the next chunk's are fetched during all of them.
  void run_chunks(index_t first, index_t end) const {
    const progress_list own = start();
    line_list<> lines;
    lookahead ahead;
    for (std::size_t m = 0; m < own.size(); ++m) {
      const stage<Demand>& s = *members_[m].work;
      own[m]->worker = s.worker(s.bound_to(own[m]->leaves, &ahead), m > 0);
    }
    for (index_t chunk = first; chunk < end; ++chunk) {
      ahead = {};
      if (chunk + 1 < end) {
        find_items(own, chunk + 1);
        const index_t elements = list_inputs(own, lines);
        ahead = {lines.ranges(), lines.bytes(), elements};
      }
      find_items(own, chunk);
      for (std::size_t m = own.size(); m-- > 0;) {
        if (m > 0) open_window(own, m);
        members_[m].work->items().for_each_patch(own[m]->first_item, own[m]->end_item,
                                                 [&](const patch& area) { own[m]->worker->run(area); });
      }
    }
    own[0]->worker->finish();
  }

  void run() const {
    if (members_.size() == 1) return members_[0].work->run();
    parallel_ranges(chunks_, true, [&](index_t first, index_t end) { run_chunks(first, end); });
  }

  list_of<member> members_;  ///< the last stage first
  index_t chunks_ = 1;
  index_t least_prefetched_;  ///< bytes of an array
};

}  // namespace viewfuse::detail::cpu
