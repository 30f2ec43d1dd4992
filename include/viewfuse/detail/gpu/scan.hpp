// Inclusive scans of a dense array's lines on the GPU.
#pragma once

#include <viewfuse/detail/core/lines.hpp>
#include <viewfuse/detail/gpu/algorithms.hpp>
#include <viewfuse/detail/reduce/partial.hpp>

#ifdef __CUDACC__
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_scan.cuh>
#endif

namespace viewfuse::detail::inline VF_BUILD {

#ifdef __CUDACC__

/// Elements are numbered line by line. The terms may be the results.
template <class Term, class Op>
struct scanned_lines {
  using accumulator = typename Op::accumulator;
  const Term* terms;
  typename Op::result* results;
  divider length;
  divider after;
  Op op;

  [[nodiscard]] VF_INLINE index_t place_of(index_t number) const {
    if (after.divisor() == 1) return number;
    const index_t along = length.take_remainder(number);
    const index_t across = after.take_remainder(number);
    return (number * length.divisor() + along) * after.divisor() + across;
  }
  [[nodiscard]] VF_INLINE accumulator load(index_t place) const { return converted<accumulator>(terms[place]); }
  VF_INLINE void store(index_t place, const accumulator& total) const {
    reinterpret_cast<bytes_of<typename Op::result>*>(results)[place] =
        pun<bytes_of<typename Op::result>>(op.finish(total));
  }

  /// One whole line.
  __device__ void operator()(index_t line) const {
    partial<accumulator, device> total;
    index_t place = place_of(line * length.divisor());
    for (index_t left = length.divisor(); left > 0; --left, place += after.divisor()) {
      total.add(op, load(place));
      store(place, total.get());
    }
  }

  // For CUB.
  struct line_of {
    divider length;
    VF_INLINE index_t operator()(index_t number) const {
      length.take_remainder(number);
      return number;
    }
  };
  struct reader {
    scanned_lines lines;
    VF_INLINE accumulator operator()(index_t number) const { return lines.load(lines.place_of(number)); }
  };
  struct writer {
    scanned_lines lines;
    VF_INLINE void operator()(index_t number, const accumulator& total) const {
      lines.store(lines.place_of(number), total);
    }
  };
};

template <class Term, class Op>
void scan_lines(device /*where*/, const Term* terms, typename Op::result* results, const lines_along& lines,
                const Op& op, use_list uses, stream on) {
  using scanned = scanned_lines<Term, Op>;
  const scanned all{terms, results, divider(lines.length), divider(lines.after), op};
  constexpr scan_tuning tuned;
  const bool is_coalesced = lines.after >= tuned.least_neighbours || lines.length <= tuned.short_line;
  if (is_coalesced && lines.before * lines.after >= tuned.least_lines) {
    const ordered_use<device> order(uses.items(), on);
    return launch_each(all, lines.before * lines.after, on);
  }
  const thrust::counting_iterator<index_t> numbers(0);
  const auto by_lines = [&](void* room, std::size_t& bytes) {
    return cub::DeviceScan::InclusiveScanByKey(
        room, bytes, thrust::make_transform_iterator(numbers, typename scanned::line_of{all.length}),
        thrust::make_transform_iterator(numbers, typename scanned::reader{all}),
        thrust::make_tabulate_output_iterator(typename scanned::writer{all}), op, lines.size(), cuda::std::equal_to{},
        on.get());
  };
  run_in_order("scanning", by_lines, std::move(uses), on);
}

#else

template <class Term, class Op>
__attribute__((unavailable("viewfuse: device views are scanned by nvcc: move this call to a .cu file"))) void
scan_lines(device where, const Term* terms, typename Op::result* results, const lines_along& lines, const Op& op,
           use_list uses, stream on);

#endif

}  // namespace viewfuse::detail::inline VF_BUILD
