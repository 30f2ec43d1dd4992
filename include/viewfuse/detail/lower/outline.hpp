// A job's trees with their types forgotten. Everything that plans reads this, and so is compiled once.
#pragma once

#include <viewfuse/detail/lower/job.hpp>

namespace viewfuse::detail {

inline constexpr int no_node = -1;

/// What a rule on terms is given in place of its array of indices.
struct lookup_request {
  formula_builder& builder;
  index_t number;  ///< of the array, among those of the job
  span_of<const index_t> shape;
  interval positions{};

  template <std::size_t R>
  VF_HOST_DEVICE term operator()([[maybe_unused]] const index<R, term>& i) const {
    return VF_RECORDED(record({i.data(), R}));
  }

 private:
  [[nodiscard]] term record(span_of<const term> i) const {
    const index_t unused_axes = i.size() - shape.size();
    term position = 0;
    for (index_t k = 0; k < shape.size(); ++k)
      position = position * shape[k] + (shape[k] == 1 ? 0 : i[unused_axes + k]);
    return {builder, builder.add_step(step::lookup, position.sum().value, {number}, positions)};
  }
};

/// Runs a rule on terms. `lookup` is null unless the rule reads an array.
using rule_on_terms = void (*)(const void* rule, const term* i, lookup_request* lookup, term* result);

template <class Rule, std::size_t R, std::size_t ParentRank, bool LooksUp>
VF_PLANNER void run_on_terms(const void* erased, const term* i, [[maybe_unused]] lookup_request* lookup, term* result) {
  const Rule& rule = *static_cast<const Rule*>(erased);
  index<R, term> position;
  for (term& c : position) c = *i++;
  index<ParentRank, term> found;
  if constexpr (LooksUp) {
    lookup->positions = rule.positions();
    found = rule(position, *lookup);
  } else {
    found = rule(position);
  }
  for (const term& c : found) *result++ = c;
}

/// g++ 13 gets a bare `requires` wrong in an expression that is evaluated at run time.
template <class Rule>
concept index_finder = Rule::finds_indices;

/// Its address stands for a type.
template <class T>
inline char type_tag;

struct outline_node {
  enum kind : std::uint8_t { memory, counter, remap, zip };

  kind role = zip;
  span_of<const index_t> shape{};
  int first_parent = no_node;
  int next_sibling = no_node;  ///< the next parent of the same node; of a remap, its array of indices

  // Of memory.
  index_t address = 0;
  int element_bytes = 0;
  const index_t* strides = nullptr;
  byte_range span{};

  // Of a remap.
  span_of<const char> rule{};
  const void* rule_type = nullptr;
  rule_on_terms follow = nullptr;  ///< null if the rule is opaque
  bool fills = false;
  bool is_users = false;
  bool finds_indices = false;

  [[nodiscard]] index_t size() const {
    index_t product = 1;
    for (const index_t extent : shape) product *= extent;
    return product;
  }
  [[nodiscard]] bool is_empty() const { return size() == 0; }
};

/// It points into the job, which must outlive it.
class outline {
 public:
  list_of<outline_node> nodes;  ///< parents come before their wrappers, and the destination before the source
  int destination = no_node;
  int source = no_node;
  std::size_t fills;                   ///< that a program or a destination has
  const range_guard* guard = nullptr;  ///< that of any user's rule that must land inside its parent

  template <class Where, class Destination, class Source>
  explicit outline(const job<Where, Destination, Source>& j) : fills(j.fills) {
    destination = walk(j.destination, lister{*this});
    source = walk(j.source, lister{*this});
  }
  template <class Where, class Destination, class Source>
  explicit outline(const job<Where, Destination, Source>&& j) = delete;

  [[nodiscard]] span_of<const index_t> shape() const { return nodes[destination].shape; }
  [[nodiscard, gnu::noinline]] index_t size() const { return nodes[destination].size(); }
  [[nodiscard, gnu::noinline]] index_t destination_bytes() const {
    index_t bytes = 0;
    for (const outline_node& node : destination_nodes()) bytes += node.span.size();
    return bytes;
  }
  [[nodiscard]] span_of<const outline_node> destination_nodes() const { return {nodes.data(), destination + 1}; }
  [[nodiscard]] span_of<const outline_node> source_nodes() const {
    return span_of<const outline_node>(nodes).after(destination + 1);
  }

 private:
  /// Lists a node whose parents are listed, and returns its number.
  struct lister {
    outline& made;

    template <class T, std::size_t R, class Space>
    int operator()(const ref<T, R, Space>& leaf) const {
      return made.add_memory(leaf.data(), sizeof(T), leaf.shape(), leaf.byte_strides().data());
    }

    template <std::size_t R>
    int operator()(const counter<R>& leaf) const {
      return made.add(outline_node::counter, leaf.shape(), {});
    }

    template <std::size_t R, class Rule, class Parent, class... Operands>
    int operator()(const remap<R, Rule, Parent, Operands...>& node, std::same_as<int> auto... parents) const {
      constexpr bool looks_up = sizeof...(Operands) > 0;
      const auto& rule = index_rule(node.rule());
      using bare = std::remove_cvref_t<decltype(rule)>;
      const int number = made.add(outline_node::remap, node.shape(), {parents...});
      outline_node& added = made.nodes[number];
      added.rule = {reinterpret_cast<const char*>(&rule), std::is_empty_v<bare> ? 0 : index_t{sizeof rule}};
      added.rule_type = &type_tag<bare>;
      added.fills = has_fill<Rule>;
      added.is_users = is_users_rule<Rule>;
      added.finds_indices = index_finder<bare>;
      if constexpr (takes_terms<Rule, R, looks_up>()) added.follow = run_on_terms<bare, R, rank_v<Parent>, looks_up>;
      if constexpr (!looks_up && requires { requires bare::guarded; }) made.guard = &rule.guard;
      return number;
    }

    template <class F, class... Parents>
    int operator()(const zip<F, Parents...>& node, std::same_as<int> auto... parents) const {
      // A table is no parent, as the functor reads it, but it is listed for the sake of its memory.
      if constexpr (is_table_read<F>) walk(node.functor().table, *this);
      return made.add(outline_node::zip, node.shape(), {parents...});
    }
  };

  [[gnu::noinline]] int add(outline_node::kind role, span_of<const index_t> shape, std::initializer_list<int> parents) {
    outline_node added{role, shape};
    int* link = &added.first_parent;
    for (const int parent : parents) {
      *link = parent;
      link = &nodes[parent].next_sibling;
    }
    nodes.push_back(added);
    return static_cast<int>(nodes.size()) - 1;
  }

  [[gnu::noinline]] int add_memory(const void* data, int element_bytes, span_of<const index_t> shape,
                                   const index_t* strides) {
    const int number = add(outline_node::memory, shape, {});
    outline_node& added = nodes[number];
    added.address = reinterpret_cast<index_t>(data);
    added.element_bytes = element_bytes;
    added.strides = strides;
    added.span = strided_span(bytes_at(data, element_bytes), shape.size(), shape.data(), strides);
    return number;
  }
};

/// The leaves that are channels, the destination's first. Arrays of indices and tables are not.
class channel_leaves {
 public:
  template <class Visit>
  static void for_each(const outline& o, const Visit& visit) {
    below(o, o.destination, visit);
    below(o, o.source, visit);
  }

 private:
  template <class Visit>
  [[gnu::noinline]] static void below(const outline& o, int number, const Visit& visit) {
    const outline_node& node = o.nodes[number];
    if (node.role == outline_node::remap) return below(o, node.first_parent, visit);
    if (node.role != outline_node::zip) return visit(node);
    for (int parent = node.first_parent; parent != no_node; parent = o.nodes[parent].next_sibling)
      below(o, parent, visit);
  }
};

}  // namespace viewfuse::detail
