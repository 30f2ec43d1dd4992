// Scatters on the CPU. Each thread owns a part of the axis, and takes the values for it in order.
#pragma once

#include <viewfuse/detail/cpu/parallel.hpp>
#include <viewfuse/detail/cpu/tuning.hpp>
#include <viewfuse/detail/lower/scatter_job.hpp>
#include <viewfuse/detail/memory/use_list.hpp>

namespace viewfuse::detail {

template <class Destination, class Op>
class cpu_scatterer {
  using element = element_t<Destination>;
  static constexpr index_t rank = rank_v<Destination>;

 public:
  cpu_scatterer(const scatter_job<Destination>& j, const Op& op) : job_(j), op_(op) {}

  /// The values whose positions lie from `first` to before `end`.
  void run(index_t first, index_t end) const {
    const auto slots = job_.slots();
    const lines_along lines = job_.lines;
    for (index_t plane = 0; plane < lines.before; ++plane) {
      const element* values = job_.values + plane * lines.length * lines.after;
      index<rank> cell = slots(plane * lines.length * lines.after);
      for (index_t k = 0; k < lines.length; ++k, values += lines.after) {
        cell[job_.axis] = job_.positions[k];
        if (cell[job_.axis] >= first && cell[job_.axis] < end) put_slice(cell, values);
      }
    }
  }

 private:
  /// Over the axes after the job's own.
  VF_INLINE void put_slice(index<rank> cell, const element* values) const {
    const index_t count = job_.lines.after;
    if (count == 1) return put(cell, *values);
    if constexpr (is_ref<Destination> && std::same_as<Op, overwriting>) {
      if (is_dense_)
        return void(std::memcpy(&job_.destination.template element<host>(cell), values, count * sizeof(element)));
    }
    const auto& shape = job_.destination.shape();
    for (const element* const end = values + count; values != end; values += shape[rank - 1]) {
      for (index_t k = 0; k < shape[rank - 1]; ++k) {
        cell[rank - 1] = k;
        put(cell, values[k]);
      }
      for (index_t k = rank - 2; k > job_.axis && ++cell[k] == shape[k]; --k) cell[k] = 0;
    }
  }

  VF_INLINE void put(const index<rank>& i, const element& value) const {
    for_each_cell<host>(job_.destination, i, [&]<class Cell>([[maybe_unused]] auto k, Cell& cell) {
      if constexpr (std::same_as<Op, overwriting>) {
        reinterpret_cast<bytes_of<Cell>&>(cell) = part_for<k, Cell>(value);
      } else {
        cell = converted<Cell>(op_(cell, value));
      }
    });
  }

  static bool is_dense([[maybe_unused]] const Destination& destination) {
    if constexpr (is_ref<Destination>) return destination.is_dense();
    return false;
  }

  const scatter_job<Destination> job_;
  const Op op_;
  const bool is_dense_ = is_dense(job_.destination);
};

template <class Destination, class Op>
void run_scatter(host /*where*/, const scatter_job<Destination>& j, const Op& op, use_list uses, stream on) {
  constexpr index_t worth_reading_twice = 8;  // values for each position, as every thread reads all positions
  const bool threads = j.lines.size() >= cpu::tuning{}.min_threaded_elements && j.lines.after >= worth_reading_twice;
  const ordered_use<host> order(uses.items(), on);
  parallel_ranges(j.destination.shape()[j.axis], threads,
                  [&](index_t first, index_t end) { cpu_scatterer(j, op).run(first, end); });
}

}  // namespace viewfuse::detail
