// Distant sources: arrays that are not in memory, such as files, and that are read an excerpt at a time.
#pragma once

#include <atomic>
#include <cstring>
#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/cpu/parallel.hpp>
#include <viewfuse/detail/distant/excerpt.hpp>
#include <viewfuse/detail/distant/tuning.hpp>
#include <viewfuse/detail/lower/channels.hpp>

namespace viewfuse {

/// The most memory that a call may use for the parts of files, and of results on their way to one.
struct memory_limit {
  index_t bytes = index_t{256} << 20;
};

namespace detail {

struct strided_bytes {
  char* data = nullptr;
  list_of<index_t> strides{};  ///< empty if it is dense
};

/// Calls `visit(run)` for all of an excerpt, on several threads if it is large.
template <class Visit>
void share_runs(const excerpt& part, index_t element_bytes, const Visit& visit) {
  const index_t size = part.size();
  const index_t unit = ceil_div(distant_tuning::bytes_a_thread, element_bytes);
  parallel_ranges(ceil_div(size, unit), true, [&](index_t first, index_t end) {
    part.for_each_run(first * unit, lesser(end * unit, size), visit);
  });
}

class distant_source : public counted {
 public:
  const list_of<index_t> shape;
  const index_t element_bytes;
  index_t working_bytes = 0;  ///< that `read` needs for each element, beside the element itself
  index_t gap_bytes = 0;      ///< fewer than this are better read than skipped
  memory_limit limit;

  distant_source(span_of<const index_t> extents, index_t bytes)
      : shape(extents.begin(), extents.end()), element_bytes(bytes) {}

  /// Any thread may call it.
  virtual void read(const excerpt& part, char* to) = 0;
  /// In the units of `distant_tuning`.
  [[nodiscard]] virtual double cost_of(const excerpt& part) = 0;

  /// Where a part lies in memory already, if it does. The part may then grow.
  virtual strided_bytes find(excerpt& /*part*/) { return {}; }

  /// For reads that no footprint foresees. It lasts until the thread's next call.
  virtual const char* element_at(const index_t* i) {
    index_t first = 0;  // of a page: whole trailing axes, and a piece of the axis before them
    index_t within = 0;
    index_t stride = 1;
    for (index_t k = std::ssize(shape) - 1; k >= 0; stride *= shape[k--]) {
      const index_t offset = page_shape_[k] == 1 ? 0 : page_shape_[k] == shape[k] ? i[k] : i[k] % page_shape_[k];
      first += (i[k] - offset) * stride;
      within += offset * stride;
    }
    const std::uint64_t hash = (static_cast<std::uint64_t>(first) + serial_) * hash_factor;
    thread_local page pages[1 << distant_tuning::log2_pages];
    page& found = pages[hash >> (64 - distant_tuning::log2_pages)];
    if (found.serial != serial_ || found.first != first) found = {serial_, first, page_round(i)};
    return found.bytes.data() + within * element_bytes;
  }

 private:
  struct page {
    std::uint64_t serial = 0;
    index_t first = 0;
    list_of<char> bytes;
  };

  VF_ONE_A_PROCESS static std::uint64_t next_serial() {
    static std::atomic<std::uint64_t> issued = 0;
    return ++issued;
  }

  [[nodiscard]] list_of<index_t> choose_page_shape() const {
    list_of<index_t> extents = shape;
    index_t room = distant_tuning::page_bytes / element_bytes;
    for (index_t k = std::ssize(shape) - 1; k >= 0; --k) {
      extents[k] = greater<index_t>(lesser(room, shape[k]), 1);
      room /= greater<index_t>(shape[k], 1);
    }
    return extents;
  }

  list_of<char> page_round(const index_t* i) {
    index_box box;
    for (index_t k = 0; k < std::ssize(shape); ++k) {
      const index_t low = i[k] - i[k] % page_shape_[k];
      box.push_back({low, lesser(low + page_shape_[k], shape[k]) - 1});
    }
    list_of<char> bytes(box_size(box) * element_bytes);
    read({shape, box}, bytes.data());
    return bytes;
  }

  const list_of<index_t> page_shape_ = choose_page_shape();
  const std::uint64_t serial_ = next_serial();
};

/// A distant source as a function of the index.
template <class T, unsigned Kind = on_disk>
struct element_reader {
  using space = host;
  using element = T;
  distant_source* source;

  T operator()(const auto&... i) const {
    const index<sizeof...(i)> position{i...};
    bytes_of<T> value;
    std::memcpy(&value, source->element_at(position.data()), sizeof value);
    return pun<T>(value);
  }
};

/// The borrowed form of a distant source. Any job can read it, an element at a time; `box_reader` does better.
template <class T, std::size_t R, unsigned Kind = on_disk>
auto distant_leaf(distant_source& source) {
  return tabulated(box_shape<R>(whole_box(source.shape)), element_reader<T, Kind>{&source});
}

template <class Tree>
inline constexpr bool is_distant_leaf = false;
template <class T, unsigned Kind, class... Counters>
inline constexpr bool is_distant_leaf<zip<element_reader<T, Kind>, Counters...>> = true;

template <class T, unsigned Kind, class... Counters>
inline constexpr unsigned distant_kinds<zip<element_reader<T, Kind>, Counters...>> = Kind;

/// Any box of it is, once it has been read.
template <class T, unsigned Kind, class... Counters>
inline constexpr bool is_strided<zip<element_reader<T, Kind>, Counters...>> = true;

}  // namespace detail

/// A read-only host view of an open file, which its copies share.
template <class T, std::size_t R>
class file_view : public detail::view_interface<file_view<T, R>, R, host> {
 public:
  using value_type = typename detail::checked_element<T>::type;

  explicit file_view(const detail::shared<detail::distant_source>& source)
      : source_(source), shape_(detail::box_shape<R>(detail::whole_box(source->shape))), reader_{source.get()} {}
  // There is no move, which would leave it reading a file that it does not hold open.
  file_view(const file_view&) = default;
  file_view& operator=(const file_view&) & = default;
  using detail::assigned_only_as_handle<file_view>::operator=;
  ~file_view() = default;

  [[nodiscard]] VF_INLINE const index<R>& shape() const { return shape_; }
  [[nodiscard]] static const char* name() { return "file"; }

  template <class Where>
  [[nodiscard]] VF_INLINE T element([[maybe_unused]] const index<R>& i) const {
    return detail::with_numbers<R>([&](auto... k) { return detail::call<Where>(reader_, i[k]...); });
  }

  [[nodiscard]] auto borrowed_leaf() const { return detail::distant_leaf<T, R>(*source_); }

 private:
  detail::shared<detail::distant_source> source_;
  index<R> shape_;
  detail::element_reader<T> reader_;
};

template <class T, std::size_t R>
inline constexpr unsigned detail::distant_kinds<file_view<T, R>> = detail::on_disk;

}  // namespace viewfuse
