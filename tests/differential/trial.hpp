// One random case: its memory, and views that are each paired with their eager model.
#pragma once

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

#include <cstring>
#include <stdexcept>
#include <string>
#include <viewfuse/viewfuse.hpp>
#include "dice.hpp"

namespace differential {

namespace vf = viewfuse;
using reference::cell;
using vf::detail::text;

template <std::size_t R>
vf::index<R> fixed(const integers& values) {
  vf::index<R> all{};
  std::ranges::copy(values, all.begin());
  return all;
}

/// Where a strided buffer lies in the arena, in bytes.
struct placement {
  integers shape;
  integers strides;
  int64_t origin = 0;

  [[nodiscard]] reference::array cells() const {
    return reference::tabulate(
        shape, [&](const integers& i) { return std::inner_product(i.begin(), i.end(), strides.begin(), origin); });
  }
};

/// All buffers of a case lie in one arena of random bytes, with guards between them. A model's cell is an offset into
/// the arena as it was before the case ran or, if negative, into a list of fills and computed values.
class trial : public dice {
 public:
  static constexpr int64_t arena_bytes = int64_t{512} << 20;

  const int64_t size;  ///< roughly how many elements a view should have
  std::string log;
  bool favours_plain_buffers = false;  ///< dense, in row-major order, and aligned

  trial(std::uint64_t seed, int64_t elements, std::byte* arena) : dice(seed), size(elements), arena_(arena) {}

  /// Whether a step should change this axis. Sparse cases leave long runs, and busy ones many pieces.
  bool acts() { return one_in(sparseness_); }

  /// Draws an order of axes, gaps, signs and an alignment. With `over`, the buffer starts near that one.
  placement place(const integers& shape, int64_t bytes, int64_t alignment, const placement* over = nullptr) {
    placement p{shape, integers(shape.size())};
    const bool plain = favours_plain_buffers ? !one_in(8) : one_in(2);
    integers order = plain || one_in(2) ? reference::count_to(std::ssize(shape)) : permutation(std::ssize(shape));
    std::ranges::reverse(order);
    int64_t span = bytes;
    int gaps = 0;
    for (const int64_t k : order) {
      if (!plain && one_in(4) && ++gaps <= 2) span += one_of({alignment, bytes, span});
      p.strides[k] = !plain && one_in(3) ? -span : span;
      if (p.strides[k] < 0 && shape[k] > 0) p.origin += span * (shape[k] - 1);
      span *= std::max<int64_t>(shape[k], 1);
    }
    const int64_t fresh = (std::ssize(before_) + guard_bytes) / guard_bytes * guard_bytes + guard_bytes;
    const int64_t start = (over != nullptr ? over->origin : fresh) +
                          ((favours_plain_buffers ? !one_in(8) : one_in(2)) ? 0 : alignment * below(9));
    p.origin += start;
    grow_to(start + span + guard_bytes);
    buffers_.emplace_back(start, span);
    log += text("\n  buffer of ", bytes, "-byte elements at ", p.origin, ", shape ", shape, ", strides ", p.strides);
    return p;
  }

  template <class T, std::size_t R, class Space>
  [[nodiscard]] vf::ref<T, R, Space> borrow(const placement& p) const {
    return vf::detail::borrower<Space>{}(reinterpret_cast<T*>(arena_ + p.origin), fixed<R>(p.shape),
                                         fixed<R>(p.strides), vf::in_bytes);
  }

  template <class T>
  [[nodiscard]] T read(cell c) const {
    T value;
    std::memcpy(&value, bytes_of(c), sizeof(T));
    return value;
  }
  /// Sets an element of the arena, before the case runs.
  template <class T>
  void preset(cell c, const T& value) {
    std::memcpy(&before_[c], &value, sizeof(T));
  }
  template <class T>
  cell keep(const T& value) {
    const cell c = random_value(sizeof(T));
    std::memcpy(&values_[~c], &value, sizeof(T));
    return c;
  }
  cell random_value(int64_t bytes) {
    const cell c = ~std::ssize(values_);
    while (bytes-- > 0) values_.push_back(static_cast<std::byte>(bits()));
    return c;
  }

  /// Notes what an assignment must do. Writes to a destination's fills are dropped.
  void expect(const reference::array& destination, const reference::array& source, int64_t bytes) {
    if (expected_.empty()) expected_ = before_;
    const auto values = reference::broadcast(source, destination.shape).cells;
    for (std::size_t k = 0; k < values.size(); ++k) {
      if (destination.cells[k] >= 0) std::memcpy(&expected_[destination.cells[k]], bytes_of(values[k]), bytes);
    }
  }

  /// Calls `work` on the arena, which `copy(to, from, bytes)` reaches, and throws unless every byte is as expected.
  void verify(void (*copy)(void*, const void*, std::size_t), const std::function<void()>& work) {
    copy(arena_, before_.data(), before_.size());
    poison_guards(true);
    work();
    poison_guards(false);
    std::vector<std::byte> after(before_.size());
    copy(after.data(), arena_, after.size());
    if (std::memcmp(after.data(), expected_.data(), after.size()) == 0) return;
    const int64_t at = std::ranges::mismatch(after, expected_).in1 - after.begin();
    throw std::logic_error(text("byte ", at, after[at] == before_[at] ? " was not written" : " was written wrongly"));
  }

 private:
  static constexpr int64_t guard_bytes = 256;

  /// Under AddressSanitizer, makes even reading a guard a fault.
  void poison_guards([[maybe_unused]] bool poisoned) const {
#ifdef __SANITIZE_ADDRESS__
    if (!poisoned) return ASAN_UNPOISON_MEMORY_REGION(arena_, before_.size());
    ASAN_POISON_MEMORY_REGION(arena_, before_.size());
    for (const auto& [start, span] : buffers_) ASAN_UNPOISON_MEMORY_REGION(arena_ + start, span);
#endif
  }

  [[nodiscard]] const std::byte* bytes_of(cell c) const { return c >= 0 ? &before_[c] : &values_[~c]; }

  void grow_to(int64_t end) {
    if (end > arena_bytes) throw std::length_error("the case outgrew its arena");
    std::size_t used = before_.size();
    before_.resize(std::max<std::size_t>(used, (end + 7) / 8 * 8));
    for (; used < before_.size(); used += 8) preset(static_cast<cell>(used), bits());
  }

  std::byte* arena_;
  int64_t sparseness_ = one_of({2, 3, 6, 20});
  std::vector<std::byte> before_;
  std::vector<std::byte> expected_;
  std::vector<std::byte> values_;
  std::vector<std::pair<int64_t, int64_t>> buffers_;
};

/// A view, and what it ought to hold.
template <class View>
struct twin {
  trial& t;
  View view;
  reference::array model;

  /// The next link of a chain.
  template <class Next>
  twin<Next> then(const std::string& step, Next next, reference::array next_model) const {
    t.log += " | " + step;
    if (!std::ranges::equal(next.shape(), next_model.shape)) {
      throw std::logic_error(text("the shape is ", next.shape(), " rather than ", next_model.shape));
    }
    return {t, std::move(next), std::move(next_model)};
  }

  template <std::invocable<const twin&> Step>
  auto operator|(const Step& step) const {
    return step(*this);
  }
};

}  // namespace differential
