// Each thread remembers its latest plans, so that a loop which builds its views anew plans them once.
#pragma once

#include <viewfuse/detail/core/shared.hpp>
#include <viewfuse/detail/lower/lowering.hpp>

namespace viewfuse::detail {

/// All that a plan may depend on in a job. Addresses count only by their alignment, and by how they lie to those whose
/// memory they meet, so new arrays of the same shapes have the same signature.
class signature {
 public:
  static constexpr index_t alignment = 128;  ///< no plan looks at higher bits of an address

  /// `planner` stands for the function that plans, and `context` is whatever else it reads. The job must not be empty.
  [[gnu::noinline]] signature(const outline& o, index_t planner, span_of<const index_t> context) {
    words_.reserve(words_a_node * o.nodes.size() + context.size());
    add(planner);
    add_list(context);
    add(o.destination);
    for (const outline_node& node : o.nodes) {
      add(node.role | index_t{node.fills} << 8 | index_t{node.element_bytes} << 16);
      add(index_t{node.first_parent} * std::ssize(o.nodes) + node.next_sibling);
      add_list(node.shape);
      if (node.role == outline_node::memory) add_memory(o, node);
      if (node.role == outline_node::remap) add_rule(node, o.nodes[node.first_parent]);
    }
  }

  friend bool operator==(const signature& a, const signature& b) {
    return a.hash_ == b.hash_ && same_items<index_t>(a.words_, b.words_);
  }

 private:
  static constexpr std::size_t words_a_node = 24;

  [[gnu::noinline]] void add(index_t word) {
    words_.push_back(word);
    hash_ = hash_ * hash_factor + static_cast<std::uint64_t>(word);
  }

  [[gnu::noinline]] void add_list(span_of<const index_t> words) {
    add(words.size());
    for (const index_t word : words) add(word);
  }

  void add_memory(const outline& o, const outline_node& leaf) {
    add_list({leaf.strides, leaf.shape.size()});
    add(leaf.address % alignment);
    for (const outline_node& earlier : span_of(o.nodes.data(), &leaf)) {
      if (earlier.role != outline_node::memory) continue;
      const bool is_twin = earlier.span == leaf.span && earlier.address == leaf.address;
      if (!is_twin && !earlier.span.meets(leaf.span)) continue;
      add(&earlier - o.nodes.data());
      add(leaf.address - earlier.address);
      if (is_twin) break;  // whose distances from the rest are known
    }
    add(no_node);
  }

  void add_rule(const outline_node& node, const outline_node& parent) {
    add(reinterpret_cast<index_t>(node.rule_type));
    if (parent.shape.size() == 0) return;  // it has no result
    if (node.is_users && node.follow != nullptr) return add_effect(node, parent);
    for (index_t k = 0; k < node.rule.size(); k += sizeof(index_t)) {
      index_t word = 0;
      std::memcpy(&word, &node.rule[k], lesser<index_t>(sizeof word, node.rule.size() - k));
      add(word);
    }
  }

  /// A user's rule may read more than its own bytes, so it is known by what it computes.
  [[gnu::noinline]] void add_effect(const outline_node& node, const outline_node& parent) {
    if (node.is_empty() || parent.is_empty()) return;
    formula_builder builder(node.shape);
    list_of<term> terms(node.shape.size() + parent.shape.size());
    for (index_t k = 0; k < node.shape.size(); ++k) terms[k] = {builder, builder.variable(k)};
    const span_of<term> results = span_of<term>(terms).after(node.shape.size());
    node.follow(node.rule.data(), terms.data(), nullptr, results.data());

    const formula& f = builder.made();
    for (const term& result : results) add_sum(f, result.sum().value);
    add(f.variables());
    for (const step& s : f.steps) {
      for (const index_t word : {index_t{s.operation}, s.range.low, s.range.high}) add(word);
      add_sum(f, s.a);
      add_sum(f, s.b);
    }
  }

  [[gnu::noinline]] void add_sum(const formula& f, const linear_sum& s) {
    add(s.constant);
    add(s.count);
    for (const summand& part : f.parts_of(s)) {
      add(part.variable);
      add(part.factor);
    }
  }

  std::uint64_t hash_ = 0;
  list_of<index_t> words_;
};

class plan_memory {
 public:
  using any_plan = shared<counted>;

  /// Null if there is none.
  [[gnu::noinline]] static any_plan find(const signature& wanted) {
    if (has_ended()) return nullptr;
    for (const entry& known : of_thread().entries_) {
      if (known.key == wanted) return known.plan;
    }
    return nullptr;
  }

  VF_PLANNER static void keep(signature key, const any_plan& plan) {
    if (has_ended()) return;
    plan_memory& own = of_thread();
    if (own.entries_.size() < capacity) return own.entries_.push_back({std::move(key), plan});
    own.entries_[own.oldest_++ % capacity] = {std::move(key), plan};
  }

 private:
  static constexpr std::size_t capacity = 128;

  struct entry {
    signature key;
    any_plan plan;
  };

  ~plan_memory() { has_ended() = true; }

  static plan_memory& of_thread() {
    thread_local plan_memory own;
    return own;
  }

  /// A destructor of the user's may collect after this thread's memory has gone.
  static bool& has_ended() {
    thread_local bool ended = false;
    return ended;
  }

  list_of<entry> entries_;
  std::size_t oldest_ = 0;
};

/// A pointer to a plan, which stays valid when the memory forgets it.
template <class Plan>
class shared_plan {
 public:
  struct holder : counted {
    template <class... Arguments>
    explicit holder(Plan (*make)(const Arguments&...), const Arguments&... arguments) : plan(make(arguments...)) {}
    const Plan plan;
  };

  shared_plan(std::nullptr_t) {}  // NOLINT(google-explicit-constructor)
  /// `held` is a `holder`.
  explicit shared_plan(plan_memory::any_plan held) : held_(std::move(held)) {}

  [[nodiscard]] const Plan* get() const { return held_ ? &**this : nullptr; }
  const Plan& operator*() const { return static_cast<const holder&>(*held_).plan; }
  const Plan* operator->() const { return &**this; }
  bool operator==(const shared_plan& other) const { return get() == other.get(); }

 private:
  plan_memory::any_plan held_;
};

template <class Plan, class... Arguments>
[[gnu::noinline]] shared_plan<Plan> remembered_by(const outline& o, span_of<const index_t> context,
                                                  Plan (*make)(const outline&, const Arguments&...),
                                                  const Arguments&... arguments) {
  signature key(o, reinterpret_cast<index_t>(make), context);
  plan_memory::any_plan plan = plan_memory::find(key);
  if (!plan) {
    plan = plan_memory::any_plan(new typename shared_plan<Plan>::holder(make, o, arguments...));
    plan_memory::keep(std::move(key), plan);
  }
  return shared_plan<Plan>(std::move(plan));
}

/// `make(o, arguments...)`, which must depend on nothing but the job's signature and `context`.
template <class Plan, class... Arguments>
shared_plan<Plan> remembered(const outline& o, std::initializer_list<index_t> context,
                             Plan (*make)(const outline&, const Arguments&...), const Arguments&... arguments) {
  return remembered_by(o, {context.begin(), context.end()}, make, arguments...);
}

/// The same, where a request that is made of `index_t`s is its own context.
template <class Plan, class Request>
shared_plan<Plan> remembered(const outline& o, Plan (*make)(const outline&, const Request&), const Request& request) {
  const auto words = pun<index<sizeof(Request) / sizeof(index_t)>>(request);
  return remembered_by(o, words, make, request);
}

}  // namespace viewfuse::detail
