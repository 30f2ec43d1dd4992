// Scatters on the GPU, a thread for each value.
#pragma once

#include <viewfuse/detail/cpu/raw_memory.hpp>
#include <viewfuse/detail/gpu/algorithms.hpp>
#include <viewfuse/detail/lower/scatter_job.hpp>
#include <viewfuse/detail/numbers/operators.hpp>

#ifdef __CUDACC__
#include <cuda/atomic>
#endif

namespace viewfuse::detail::inline VF_BUILD {

#ifdef __CUDACC__

template <class T>
using device_atomic = cuda::atomic_ref<T, cuda::thread_scope_device>;

/// Marks each place along the axis with one more than the number of the last position that names it.
template <class = on_demand>
struct last_writer_finder {
  const index_t* positions;
  index_t* last_writers;

  __device__ void operator()(index_t k) const {
    device_atomic<index_t>(last_writers[positions[k]]).fetch_max(k + 1, cuda::memory_order_relaxed);
  }
};

/// It is called with each cell that a value goes to.
template <class Op, class Value>
struct cell_updater {
  const Op& op;
  Value value;

  template <std::size_t Output, class Cell>
  __device__ void operator()(number<Output> /*output*/, Cell& cell) const {
    constexpr auto relaxed = cuda::memory_order_relaxed;
    if constexpr (std::same_as<Op, overwriting>) {
      reinterpret_cast<bytes_of<Cell>&>(cell) = part_for<Output, Cell>(value);
    } else if constexpr (std::derived_from<Op, add> && std::is_arithmetic_v<Cell> && sizeof(Cell) >= sizeof(int)) {
      device_atomic<Cell>(cell).fetch_add(value, relaxed);
    } else {
      static_assert(sizeof(Cell) <= sizeof(std::uint64_t) && alignof(Cell) == sizeof(Cell),
                    "viewfuse: on the GPU a scatter combines only aligned elements of at most 8 bytes");
      using bits = cpu::word<sizeof(Cell)>;
      const device_atomic<bits> shared(reinterpret_cast<bits&>(cell));
      for (bits seen = shared.load(relaxed);;) {
        const auto wanted = pun<bits>(converted<Cell>(op(pun<Cell>(seen), value)));
        if (wanted == seen || shared.compare_exchange_weak(seen, wanted, relaxed)) return;
      }
    }
  }
};

template <class Destination, class Op>
struct value_scatterer {
  scatter_job<Destination> job;
  unflattener<rank_v<Destination>> slots;
  const index_t* last_writers;  ///< if values overwrite
  Op op;

  __device__ void operator()(index_t number) const {
    const auto to = job.target_of(number, slots);
    if (std::same_as<Op, overwriting> && last_writers[job.positions[to.along]] != to.along + 1) return;
    for_each_cell<device>(job.destination, to.cell, cell_updater<Op, element_t<Destination>>{op, job.values[number]});
  }
};

template <class Destination, class Op>
void run_scatter(device /*where*/, const scatter_job<Destination>& j, const Op& op, use_list uses, stream on) {
  array<index_t, 1, device> last_writers;
  if constexpr (std::same_as<Op, overwriting>)
    last_writers = array<index_t, 1, device>({j.destination.shape()[j.axis]}, on);
  value_scatterer<Destination, Op> scatterer{j, j.slots(), last_writers.borrow().data(), op};
  ordered_use<device> order(uses.add(access::write, last_writers).items(), on);
  order.watch(scatterer);
  if constexpr (std::same_as<Op, overwriting>)
    launch_each(last_writer_finder<>{j.positions, last_writers.borrow().data()}, j.lines.length, on);
  launch_each(scatterer, j.lines.size(), on);
}

#else

template <class Destination, class Op>
__attribute__((unavailable("viewfuse: nvcc scatters to device views: move this call to a .cu file"))) void run_scatter(
    device where, const scatter_job<Destination>& j, const Op& op, use_list uses, stream on);

#endif

}  // namespace viewfuse::detail::inline VF_BUILD
