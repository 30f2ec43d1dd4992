// Keeps what has been gathered of reads that come back to the same few places row after row, as weights do.
#pragma once

#include <viewfuse/detail/cpu/plan/row_plan.hpp>
#include <viewfuse/detail/cpu/scratch.hpp>

namespace viewfuse::detail::cpu {

template <class = on_demand>
class recurring_copies {
 public:
  struct found {
    index_t place;
    bool is_made;  ///< if not, the caller must gather to it
  };

  explicit recurring_copies(const row_plan<>& plan) : plan_(plan) {}

  /// For when the placements change.
  void forget() {
    known_.clear();
    used_bytes_ = 0;
  }

  /// The place for a strip of a read, which starts at `offset` in its leaf. If it is not kept, that is `room`.
  found find(index_t read, const placement& where, index_t offset, index_t length, index_t room) {
    if ((plan_.recurring & only_read(read)) == 0) return {room, false};
    for (std::size_t tried = 0; tried < known_.size(); ++tried) {
      last_ = last_ + 1 < known_.size() ? last_ + 1 : 0;  // they mostly come in the same order
      if (known_[last_].where == &where && known_[last_].offset == offset) return {known_[last_].place, true};
    }
    const index_t bytes = staggered_room(length * plan_.reads.sizes[read]);
    if (used_bytes_ + bytes > most_bytes || known_.size() == most_copies) return {room, false};
    known_.push_back({&where, offset, memory_.reserve(most_bytes) + used_bytes_});
    used_bytes_ += bytes;
    return {known_.back().place, false};
  }

 private:
  static constexpr index_t most_bytes = 256 << 10;
  static constexpr std::size_t most_copies = 2 * most_recurring_places;

  struct copy {
    const placement* where;
    index_t offset;
    index_t place;
  };

  const row_plan<>& plan_;
  list_of<copy> known_;
  std::size_t last_ = 0;
  scratch_memory memory_;
  index_t used_bytes_ = 0;
};

}  // namespace viewfuse::detail::cpu
