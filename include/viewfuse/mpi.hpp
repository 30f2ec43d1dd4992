// Arrays that are cut into blocks over the ranks of an MPI communicator. Every call here is made by all ranks.
#pragma once

#include <viewfuse/detail/core/config.hpp>

VF_BEGIN_PUBLIC_HEADER

#include <viewfuse/detail/mpi/collective.hpp>
#include <viewfuse/detail/mpi/saving.hpp>
#include <viewfuse/io/explain.hpp>
#include <viewfuse/io/npy.hpp>
#include <viewfuse/reduce.hpp>
#include <viewfuse/views/broadcast.hpp>

namespace viewfuse {
namespace detail {

/// `grid` with its zeros chosen.
template <std::size_t R>
list_of<index_t> completed_grid(const index<R>& grid, int ranks) {
  index<R, int> counts{};
  index_t given = 1;
  bool is_open = false;
  for (const index_t k : axes<R>()) {
    if (grid[k] < 0) fail("sharded_array: grid ", grid, " has a negative count");
    given = saturating_mul(given, greater<index_t>(grid[k], 1));
    is_open |= grid[k] == 0;
    counts[k] = static_cast<int>(grid[k]);
  }
  if (is_open ? ranks % given != 0 : ranks != given)
    fail("sharded_array: grid ", grid, " does not fit ", ranks, " ranks");
  MPI_Dims_create(ranks, R, counts.data());
  list_of<index_t> chosen;
  for (const int count : counts) chosen.push_back(count);
  return chosen;
}

}  // namespace detail

inline namespace VF_BUILD {

/// A view of the whole array, of which each rank holds one block. Copies share it.
template <class T, std::size_t R, class Space = host>
class sharded_array : public detail::view_interface<sharded_array<T, R, Space>, R, Space> {
  static_assert(std::same_as<Space, host>, "viewfuse: sharded arrays are on the host");
  static_assert(R > 0, "viewfuse: a view of rank 0 cannot be sharded: use vf::gather");

 public:
  using value_type = typename detail::checked_element<T>::type;

  /// Zeroed. The grid has the number of ranks along each axis, and 0 lets `MPI_Dims_create` choose.
  template <integer_list Shape, integer_list Grid>
  sharded_array(MPI_Comm comm, const Shape& shape, const Grid& grid)
      : sharded_array(detail::team::of(comm), detail::to_index<R>(shape),
                      [&](int ranks) { return detail::completed_grid(detail::to_index<R>(grid), ranks); }) {
    detail::memory<Space>::zero(*local().block(), {});
  }
  template <std::size_t N, std::size_t M>
  sharded_array(MPI_Comm comm, const braces<N>& shape, const braces<M>& grid)
      : sharded_array(comm, detail::to_index(shape), detail::to_index(grid)) {}
  template <integer_list Shape, std::size_t M>
  sharded_array(MPI_Comm comm, const Shape& shape, const braces<M>& grid)
      : sharded_array(comm, shape, detail::to_index(grid)) {}
  template <std::size_t N, integer_list Grid>
  sharded_array(MPI_Comm comm, const braces<N>& shape, const Grid& grid)
      : sharded_array(comm, detail::to_index(shape), grid) {}

  // There is no move, which would leave it with no block.
  sharded_array(const sharded_array&) = default;
  sharded_array& operator=(const sharded_array&) & = default;
  using detail::assigned_only_as_handle<sharded_array>::operator=;
  ~sharded_array() = default;

  /// Of the whole array.
  [[nodiscard]] VF_INLINE const index<R>& shape() const { return shape_; }
  [[nodiscard]] static const char* name() { return "sharded_array"; }

  /// This rank's block, which may be empty, and the index of its first element. These two are not collective.
  [[nodiscard]] const array<T, R, Space>& local() const { return shard_->local; }
  [[nodiscard]] index<R> offset() const { return detail::box_corner<R>(shard_->own.box); }

  /// It throws unless the element is on this rank.
  template <class Where>
  [[nodiscard]] VF_INLINE T element(const index<R>& i) const {
    return detail::with_numbers<R>([&](auto... k) { return detail::call<Where>(reader_, i[k]...); });
  }

  // For the library. `choose_grid` takes the number of ranks.
  template <std::invocable<int> Choose>
  sharded_array(const detail::shared<detail::team>& ranks, const index<R>& shape, const Choose& choose_grid)
      : shard_(new detail::typed_shard<T, R>(ranks, shape)), shape_(shape), reader_{shard_.get()} {
    ranks->together(name(), [&](detail::claims& own) {
      detail::checked_size(name(), shape, sizeof(T));
      shard_->lay_out({shard_->shape, choose_grid(ranks->size)});
      own.arguments.add(shape).add(shard_->layout.grid).add(index_t{sizeof(T)});
    });
  }
  [[nodiscard]] const detail::shard& own_shard() const { return *shard_; }
  [[nodiscard]] auto borrowed_leaf() const { return detail::distant_leaf<T, R, detail::on_other_ranks>(*shard_); }

 private:
  detail::shared<detail::typed_shard<T, R>> shard_;
  index<R> shape_;
  detail::element_reader<T> reader_;
};

}  // namespace VF_BUILD

namespace detail {

template <class T, std::size_t R, class Space>
inline constexpr unsigned distant_kinds<sharded_array<T, R, Space>> = on_other_ranks;

/// A borrowed tree with the elements and the shape of its destination.
template <class T, class Tree, std::size_t R>
auto conformed(const Tree& tree, const index<R>& shape) {
  if constexpr (std::same_as<element_t<Tree>, T>) {
    return broadcast(tree, shape);
  } else {
    return broadcast(zip(convert<T>{}, tree), shape);
  }
}

template <class Tree>
bool reads_shard(const Tree& borrowed, const shard& source) {
  bool reads = false;
  for_each_view(borrowed, [&]<class Node>(const Node& node) {
    if constexpr (is_distant_leaf<Node>) reads |= node.functor().source == &source;
  });
  return reads;
}

}  // namespace detail

inline namespace VF_BUILD {

/// Writes a view, or a scalar, to a sharded array. Each rank is sent the elements that its block reads, once.
template <class T, std::size_t R, class Source>
void collect_into(const sharded_array<T, R>& destination, const Source& source) {
  if constexpr (!view<Source>) {
    collect_into(destination.local(), source);
  } else {
    static_assert(std::same_as<element_t<Source>, T> || detail::fits_in<element_t<Source>, T>,
                  "viewfuse: the source's elements do not fit the destination's without loss: use vf::cast<T>");
    const detail::shard& own = destination.own_shard();
    detail::collective<host> stages("collect_into", own);
    const auto tree = stages.resolved(source);
    const auto& block = destination.local();
    const bool is_in_place = detail::reads_shard(tree, own) || detail::may_touch<host>(source, block.borrow().span());
    const auto conformed = [&] { return detail::conformed<T>(tree, destination.shape()); };
    host_array<T, R> results = block;
    own.ranks->together("collect_into", [&](detail::claims& claimed) {
      claimed.arguments.add(own.number);
      conformed();  // so that shapes which do not broadcast are an error on all ranks
      if (is_in_place) results = host_array<T, R>(block.shape(), uninitialized);
    });
    stages.evaluate(results.borrow(), conformed(), own.layout);
    if (is_in_place) collect_into(block, results);
  }
}

/// A new sharded array, on the grid of the view's first one, as far as it has the axes.
template <view V>
  requires detail::reads_sharded<V>
auto collect(const V& v, stream /*on*/ = {}) {
  const detail::shard& first = *detail::first_shard_in(detail::borrow<host>(v));
  const auto shape = detail::shape_of(v);
  const sharded_array<element_t<V>, rank_v<V>> result(
      first.ranks, shape, [&](int /*ranks*/) { return first.layout.adapted_to(shape).grid; });
  collect_into(result, v);
  return result;
}

/// The whole of a view, as an ordinary array on every rank.
template <view V>
auto gather(const V& v) {
  return to_host(v);
}

/// Writes one file, each rank its own block.
template <view V>
  requires detail::reads_sharded<V>
void save_npy(const file_path& path, const V& source) {
  if constexpr (std::same_as<V, sharded_array<element_t<V>, rank_v<V>>>) {
    detail::save_shards(path, source.own_shard(), npy_dtype_of<element_t<V>>);
  } else {
    save_npy(path, collect(source));
  }
}

/// What this rank would send and receive for `collect_into(destination, source)`. It is not collective.
template <class T, std::size_t R, view V>
std::string explain(const sharded_array<T, R>& destination, const V& source) {
  static_assert(!detail::has_reductions<V>, "viewfuse: each reduction has exchanges of its own: explain its parent");
  std::string lines = detail::text("view:   ", detail::describe_tree(source), "\n");
  if (destination.size() == 0) return lines;
  const auto reader = detail::reader_for(broadcast(detail::borrow<host>(source), destination.shape()));
  const detail::shard& own = destination.own_shard();
  const detail::exchange<> messages(*own.ranks, reader.planner(), own.layout);
  const auto describe = [&](const char* verb, const char* way, const detail::box_message& m) {
    detail::list_of<std::array<index_t, 2>> sides;
    for (const detail::interval& side : m.box) sides.push_back({side.low, side.high + 1});
    lines += detail::text(verb, messages.bytes_of(m), " bytes ", way, " rank ", m.peer, ", of source ", m.source,
                          " at ", sides, "\n");
  };
  for (const detail::box_message& m : messages.plan().sends) describe("sends:  ", "to", m);
  for (const detail::box_message& m : messages.plan().receives) describe("gets:   ", "from", m);
  return lines;
}

}  // namespace VF_BUILD
}  // namespace viewfuse

VF_END_PUBLIC_HEADER
