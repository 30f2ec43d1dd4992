// Copies the boxes of one input to dense scratch memory, in the destination's order.
#pragma once

#include <optional>
#include <viewfuse/detail/cpu/kernels/shuffler.hpp>
#include <viewfuse/detail/cpu/kernels/transposer.hpp>

namespace viewfuse::detail::cpu {

/// Writes out the values of a counter.
template <class = on_demand>
struct count_kernel {
  static constexpr auto widest_set = instruction_set::avx512;

  /// Each stretch overwrites the rubbish that the one before it left.
  template <int Width>
  VF_SIMD_INLINE static void run(const stretch_list<>* counted, index_t to) {
    using numbers = simd<index_t, Width>;
    typename numbers::vector lanes;
    for (int k = 0; k < numbers::lanes; ++k) lanes[k] = k;
    for (const stretch s : counted->items()) {
      typename numbers::vector values = s.address + counted->shift() + lanes * s.slope;
      for (index_t k = 0; k < s.count; k += numbers::lanes, values += s.slope * numbers::lanes)
        numbers::store(to + (s.position + k) * index_t{sizeof(index_t)}, values);
    }
  }
};

template <class Demand = on_demand>
class reader {
 public:
  reader(const route& r, const box& full, instruction_set set) : route_(&r), set_(set), transposer_(r, full, set) {
    if (!r.counts() && !transposer_.pays()) shuffler_.emplace(r, full, set);
  }

  /// The bytes after the copy that `read` may fill with rubbish.
  [[nodiscard]] index_t overrun(const box& b) const {
    return transposer_.pays() ? transposer_.overrun(b) : shuffler<>::overrun;
  }

  /// Returns the address of the copy: `scratch`, or the input itself if it lies that way. Hidden elements are
  /// undefined.
  index_t read(const box& b, index_t scratch, lookahead& ahead) {
    if (const index_t address = route_->dense_address(b)) return address;
    if (route_->counts()) {
      counted_.update(*route_, b, route_->destination_order());
      run_on<count_kernel<>>(set_, &counted_, scratch);
    } else if (shuffler_) {
      shuffler_->read(b, scratch, ahead);
    } else {
      transposer_.read(b, scratch, ahead);
    }
    return scratch;
  }

 private:
  const route* route_;
  instruction_set set_;
  transposer<Demand> transposer_;
  std::optional<shuffler<Demand>> shuffler_;
  stretch_list<> counted_;
};

}  // namespace viewfuse::detail::cpu
