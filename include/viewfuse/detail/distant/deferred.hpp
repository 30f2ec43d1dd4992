// Reductions as distant sources: a part of one is worked out when a box needs it, from boxes of its terms.
#pragma once

#include <viewfuse/detail/cpu/stages.hpp>
#include <viewfuse/detail/distant/streamed.hpp>
#include <viewfuse/detail/memory/mutex.hpp>
#include <viewfuse/views/broadcast.hpp>

namespace viewfuse::detail::inline VF_BUILD {

/// How the boxes of a stage's results are worked out.
class recipe : public counted {
 public:
  /// `results` is the place of `box` in `part`, whose elements start at `data`.
  virtual void make(const index_box& box, const excerpt& results, char* data, memory_limit limit) = 0;
  [[nodiscard]] virtual double cost_of(const index_box& box, memory_limit limit) const = 0;
};

class deferred_source : public distant_source {
 public:
  using distant_source::distant_source;
  shared<recipe> how;

  void read(const excerpt& part, char* to) override {
    const scoped_lock lock(in_use_);
    list_of<index_t> extents;
    for (index_t k = 0; k < std::ssize(shape); ++k) extents.push_back(part.extent(k));
    part.for_each_box(
        [&](const index_box& box, const index_box& place) { how->make(box, {extents, place}, to, limit); });
  }

  double cost_of(const excerpt& part) override {
    double cost = 0;
    part.for_each_box([&](const index_box& box, const index_box& /*place*/) { cost += how->cost_of(box, limit); });
    return cost;
  }

 private:
  mutex in_use_;
};

template <class Tree>
class storing_recipe : public recipe {
 public:
  explicit storing_recipe(const Tree& tree) : reader_(tree, tree.shape(), 0, distant_tuning::memory_run_cost) {}

  void make(const index_box& box, const excerpt& results, char* data, memory_limit limit) override {
    const auto whole = dense_at<element_t<Tree>>(data, box_shape<rank_v<Tree>>(whole_box(results.array_shape())));
    results.for_each_box(
        [&](const index_box& place, const index_box&) { reader_.store(box_in(whole, place), box, limit); });
  }

  [[nodiscard]] double cost_of(const index_box& box, memory_limit limit) const override {
    return reader_.cost_of(box, limit);
  }

 private:
  box_reader<Tree> reader_;
};

/// An operation whose results are its accumulators, whatever narrower ones a backend uses.
template <class Op>
struct totalling : Op {
  using result = typename Op::accumulator;
  [[nodiscard]] VF_INLINE result finish(const result& total) const { return total; }
};

template <class Terms, class Op>
class reducing_recipe : public recipe {
  static constexpr std::size_t rank = rank_v<Terms>;
  using accumulator = typename Op::accumulator;

 public:
  reducing_recipe(const Terms& terms, const reduction_facts<rank_v<Terms>>& facts, const Op& op)
      : reader_(terms, collapsed(terms.shape(), facts.is_reduced), sizeof(accumulator),
                distant_tuning::memory_run_cost),
        shape_(terms.shape()),
        facts_(facts),
        op_(op) {}

  void make(const index_box& box, const excerpt& results, char* data, memory_limit limit) override {
    const index_box region = terms_of(box);
    const index<rank> totals_shape = collapsed(box_shape<rank>(region), facts_.is_reduced);
    accumulator* const totals = totals_.room_for(size_of(totals_shape));
    reader_.for_each_box(region, limit, [&](const index_box& own, const auto& terms, char* room) {
      const excerpt place(totals_shape, place_of(own, region));
      const bool is_first = starts_totals(own);
      const bool is_direct = is_first && place.run_count() == 1;
      auto* const partials = is_direct ? totals + place.run_from(0).in_array : reinterpret_cast<accumulator*>(room);
      reduce(partials, terms);
      if (is_direct) return;
      share_runs(place, sizeof(accumulator), [&](const excerpt::run& r) {
        accumulator* const to = totals + r.in_array;
        const accumulator* const from = partials + r.in_excerpt;
        for (index_t k = 0; k < r.length; ++k) new (to + k) accumulator(is_first ? from[k] : op_(to[k], from[k]));
      });
    });
    share_runs(results, sizeof(accumulator), [&](const excerpt::run& r) {
      auto* const to = reinterpret_cast<typename Op::result*>(data) + r.in_array;
      const accumulator* const from = totals + r.in_excerpt;
      for (index_t k = 0; k < r.length; ++k) new (to + k) typename Op::result(op_.finish(from[k]));
    });
  }

  [[nodiscard]] double cost_of(const index_box& box, memory_limit limit) const override {
    return reader_.cost_of(terms_of(box), limit);
  }

 private:
  [[nodiscard]] index_box terms_of(const index_box& results) const {
    index_box box = whole_box(shape_);
    for (index_t next = 0; const index_t k : axes<rank>()) {
      if (!facts_.is_reduced[k]) box[k] = results[next];
      if (!facts_.is_reduced[k] || results.size() == rank) ++next;
    }
    return box;
  }

  /// Of a box's totals, among those of its region.
  [[nodiscard]] index_box place_of(index_box box, const index_box& region) const {
    for (const index_t k : axes<rank>()) box[k] = facts_.is_reduced[k] ? interval{} : box[k].moved_by(-region[k].low);
    return box;
  }

  [[nodiscard]] bool starts_totals(const index_box& box) const {
    bool is_first = true;
    for (const index_t k : axes<rank>()) is_first &= !facts_.is_reduced[k] || box[k].low == 0;
    return is_first;
  }

  template <class Box>
  void reduce(accumulator* partials, const Box& terms) const {
    const auto results = host_ref(partials, collapsed(terms.shape(), facts_.is_reduced));
    reduction_facts<rank> facts = facts_;
    facts.terms = terms.size() / results.size();
    cpu_stages<host> stages({}, {});
    stages.reduce(results, terms, facts, totalling<Op>{op_});
    stages.finish();
  }

  box_reader<Terms> reader_;
  reused_memory<accumulator> totals_;
  index<rank> shape_;
  reduction_facts<rank> facts_;
  Op op_;
};

/// The `Stages` of a `resolver`. Nothing runs until a temporary is read.
template <class Where>
class deferred_stages {
 public:
  using where = Where;
  template <class Tree>
  static constexpr bool fuses = false;

  template <class Tree>
  auto resolved(const Tree& tree) {
    return resolver(*this).resolved(tree);
  }

  /// Gives each stage an equal part of the limit, and returns the last stage's.
  memory_limit share_out(memory_limit limit) {
    const memory_limit share{limit.bytes / (std::ssize(sources_) + 1)};
    for (const shared<deferred_source>& source : sources_) source->limit = share;
    return share;
  }

  template <class T, std::size_t R>
  auto temporary(const index<R>& shape) {
    sources_.push_back(shared<deferred_source>(new deferred_source(shape, sizeof(T))));
    return distant_leaf<T, R>(*sources_.back());
  }

  template <class Results, class Tree>
  void store(const Results& results, const Tree& tree) {
    if (results.size() == 0) return;
    if constexpr (rank_v<Tree> < rank_v<Results>) {
      store(results, broadcast(tree, results.shape()));
    } else {
      source_of(results).how = shared<recipe>(new storing_recipe(tree));
    }
  }

  template <class Results, class Terms, class Op>
  void reduce(const Results& results, const Terms& terms, const reduction_facts<rank_v<Terms>>& facts, const Op& op) {
    source_of(results).how = shared<recipe>(new reducing_recipe(terms, facts, op));
    source_of(results).working_bytes = sizeof(typename Op::accumulator);
  }

 private:
  template <class Leaf>
  static deferred_source& source_of(const Leaf& leaf) {
    return static_cast<deferred_source&>(*leaf.functor().source);
  }

  list_of<shared<deferred_source>> sources_;
};

}  // namespace viewfuse::detail::inline VF_BUILD
