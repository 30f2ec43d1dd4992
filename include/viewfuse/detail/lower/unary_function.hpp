// Turns a borrowed tree that is a function of one operand and of scalars, such as `sqrt(x / n)`, into a functor.
#pragma once

#include <viewfuse/detail/lower/channels.hpp>

namespace viewfuse::detail {

template <class V>
inline constexpr bool is_scalar = false;
template <class T>
inline constexpr bool is_scalar<zip<constant<T>>> = true;

// The parts of such a function. Each takes an element of the operand, and can list the bytes of its scalars.

struct the_operand {
  VF_INLINE auto operator()(const auto& operand) const { return operand; }
  void list_scalars(list_of<char>& /*bytes*/) const {}
};

template <class T>
struct the_scalar {
  T value;

  VF_INLINE T operator()(const auto& /*operand*/) const { return value; }
  void list_scalars(list_of<char>& bytes) const {
    for (const char byte : span_of(reinterpret_cast<const char*>(&value), sizeof value)) bytes.push_back(byte);
  }
};

template <class F, class Indices, class... Parts>
struct the_call;
template <class F, std::size_t... Ks, class... Parts>
struct the_call<F, std::index_sequence<Ks...>, Parts...> {
  using author = library;
  pack<Parts...> parts;

  VF_INLINE auto operator()(const auto& operand) const { return F{}(at<Ks>(parts)(operand)...); }
  void list_scalars(list_of<char>& bytes) const { (at<Ks>(parts).list_scalars(bytes), ...); }
};

template <class Operand, class Tree>
auto function_of(const Tree& tree);

template <class Operand, class F, class... Parents, std::size_t... Ks>
auto call_of(const zip<F, Parents...>& node, std::index_sequence<Ks...> parents) {
  using call_type = the_call<F, decltype(parents), decltype(function_of<Operand>(at<Ks>(node.inputs())))...>;
  return call_type{{{function_of<Operand>(at<Ks>(node.inputs()))}...}};
}

/// Every part of the tree that has the operand's type stands for it.
template <class Operand, class Tree>
auto function_of([[maybe_unused]] const Tree& tree) {
  if constexpr (std::same_as<Tree, Operand>) {
    return the_operand{};
  } else if constexpr (is_scalar<Tree>) {
    return the_scalar<element_t<Tree>>{tree.functor().value};
  } else {
    return call_of<Operand>(tree, std::make_index_sequence<parent_count<Tree>>{});
  }
}

}  // namespace viewfuse::detail
