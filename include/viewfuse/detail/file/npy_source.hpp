// A .npy file as a distant source.
#pragma once

#include <viewfuse/detail/distant/source.hpp>
#include <viewfuse/detail/file/npy_file.hpp>

namespace viewfuse::detail {

/// Its axes are in the order of the file's bytes: a column-major file is the row-major file of the transpose.
template <class Demand = on_demand>
class npy_source : public distant_source {
 public:
  /// Axes of extent 1 go before the file's own, to make up the rank.
  npy_source(npy_reader<Demand>&& reader, std::size_t rank)
      : distant_source(stored_shape(reader.header(), rank), static_cast<index_t>(reader.header().dtype.bytes)),
        reader_(std::move(reader)) {
    gap_bytes = distant_tuning::page_bytes;
  }

  [[nodiscard]] const npy_header& header() const { return reader_.header(); }

  void read(const excerpt& part, char* to) override {
    share_runs(part, element_bytes, [&](const excerpt::run& r) {
      reader_.read_data(r.in_array * element_bytes, to + r.in_excerpt * element_bytes, r.length * element_bytes);
    });
  }

  double cost_of(const excerpt& part) override {
    return static_cast<double>(part.size() * element_bytes) +
           static_cast<double>(part.run_count()) * distant_tuning::seek_cost;
  }

 private:
  static list_of<index_t> stored_shape(const npy_header& header, std::size_t rank) {
    const std::size_t added = rank - header.shape.size();
    list_of<index_t> extents(rank);
    for (std::size_t k = 0; k != rank; ++k)
      extents[header.column_major ? rank - 1 - k : k] = k < added ? 1 : header.shape[k - added];
    return extents;
  }

  npy_reader<Demand> reader_;
};

}  // namespace viewfuse::detail
