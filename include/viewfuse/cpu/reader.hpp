// Copies the boxes of one input to dense scratch memory, in the destination's order.
#pragma once

#include <optional>
#include <viewfuse/cpu/shuffler.hpp>
#include <viewfuse/cpu/transposer.hpp>

namespace viewfuse::detail::cpu {

template <class = on_demand>
class reader {
 public:
  reader(const route& r, const box& full, instruction_set set) : route_(&r), transposer_(r, full, set) {
    if (!r.counts() && !transposer_.pays()) shuffler_.emplace(r, full, set);
  }

  /// The bytes after the copy that `read` may fill with rubbish.
  [[nodiscard]] index_t overrun(const box& b) const { return shuffler_ ? shuffler<>::overrun : transposer_.overrun(b); }

  /// Returns the address of the copy: `scratch`, or the input itself if it lies that way. Hidden elements are
  /// undefined.
  index_t read(const box& b, index_t scratch, lookahead& ahead) {
    if (const index_t address = route_->dense_address(b)) return address;
    if (route_->counts()) {
      count(b, scratch);
    } else if (shuffler_) {
      shuffler_->read(b, scratch, ahead);
    } else {
      transposer_.read(b, scratch, ahead);
    }
    return scratch;
  }

 private:
  void count(const box& b, index_t to) {
    counted_.update(*route_, b, route_->destination_order());
    for (const stretch s : counted_.items()) {
      const index_t first = s.address + counted_.shift();
      index_t* const values = &memory_at<index_t>(to) + s.position;
      for (index_t k = 0; k < s.count; ++k) values[k] = first + k * s.slope;
    }
  }

  const route* route_;
  transposer<> transposer_;
  std::optional<shuffler<>> shuffler_;
  stretch_list<> counted_;
};

}  // namespace viewfuse::detail::cpu
