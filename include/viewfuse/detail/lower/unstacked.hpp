// Turns a job that stacks some parts into one with a destination for each. One position then works out all the parts,
// so they share what they read, and no two positions take different branches. All trees here are borrowed.
#pragma once

#include <viewfuse/detail/lower/job.hpp>
#include <viewfuse/views/strided.hpp>

namespace viewfuse::detail {

template <class F>
concept stacks = F::stacks_parts;

/// The parts of the one stack in a tree that lies under nothing but built-in functions; else 0.
template <class Tree>
inline constexpr std::size_t layers_in = 0;
template <stacks F, class... Parts>
inline constexpr std::size_t layers_in<zip<F, Parts...>> = sizeof...(Parts);
template <built_in_functor F, class... Parents>
  requires(!stacks<F> && (0 + ... + int{layers_in<Parents> > 0}) == 1)
inline constexpr std::size_t layers_in<zip<F, Parents...>> = (layers_in<Parents> + ...);

/// The axis of that stack, counted back from the end, as broadcasting aligns axes.
/// @pre it has several parts
template <class F, class... Parents>
index_t axes_from_stack(const zip<F, Parents...>& node) {
  if constexpr (stacks<F>) {
    index_t axis = 0;
    while (at<1>(node.inputs()).rule().rule.offset[axis] == 0) ++axis;
    return std::ssize(node.shape()) - axis;
  } else {
    index_t found = 0;
    for_numbers<sizeof...(Parents)>([&](auto k) {
      if constexpr (layers_in<typename type_list<Parents...>::template type<k>> > 0)
        found = axes_from_stack(at<k>(node.inputs()));
    });
    return found;
  }
}

/// Cuts trees down to one position along the axis of a stack.
struct layer_cutter {
  index_t axes_from_end;

  template <std::size_t R>
  [[nodiscard]] index<R> flattened(index<R> shape) const {
    if (axes_from_end <= index_t{R}) shape[R - axes_from_end] = 1;
    return shape;
  }

  template <std::size_t K, class Tree>
  [[nodiscard]] auto layer(const Tree& tree) const {
    constexpr std::size_t rank = rank_v<Tree>;
    if constexpr (rank == 0) {
      return tree;
    } else if constexpr (layers_in<Tree> == 0) {
      stride_rule<rank> rule{{}, repeat<rank>(1)};
      const index_t axis = index_t{rank} - axes_from_end;
      if (axis >= 0 && tree.shape()[axis] > 1) rule.start[axis] = K;
      return remap(flattened(tree.shape()), rule, tree);
    } else if constexpr (stacks<std::remove_cvref_t<decltype(tree.functor())>>) {
      return at<K>(tree.inputs()).parent();
    } else {
      return layer_of_function<K>(tree.shape(), tree.functor(), tree.inputs());
    }
  }

  /// All the layers, as tuples.
  template <class Tree, std::size_t... Ks>
  [[nodiscard]] auto zipped(const Tree& tree, std::index_sequence<Ks...> /*layers*/) const {
    return zip<make_tuple, decltype(layer<Ks>(tree))...>(unchecked, flattened(tree.shape()), {}, layer<Ks>(tree)...);
  }

 private:
  template <std::size_t K, std::size_t R, class F, std::size_t... Ns, class... Parents>
  [[nodiscard]] auto layer_of_function(const index<R>& shape, const F& f,
                                       const slots<std::index_sequence<Ns...>, Parents...>& parents) const {
    return zip<F, decltype(layer<K>(at<Ns>(parents)))...>(unchecked, flattened(shape), f, layer<K>(at<Ns>(parents))...);
  }
};

template <class Job>
inline constexpr std::size_t layers_of = layers_in<decltype(Job::source)>;

template <class Job>
concept unstackable =
    Job::plannable && Job::outputs::size == 1 && channels<decltype(Job::destination)>::fills == 0 && layers_of<Job> > 1;

template <unstackable Job>
auto unstacked(const Job& j) {
  const layer_cutter cutter{axes_from_stack(j.source)};
  constexpr std::make_index_sequence<layers_of<Job>> layers;
  auto to = cutter.zipped(j.destination, layers);
  auto from = cutter.zipped(j.source, layers);
  return job<typename Job::where, decltype(to), decltype(from)>{to, from};
}

}  // namespace viewfuse::detail
