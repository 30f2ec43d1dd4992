// One rank's block of a sharded array, as a distant source.
#pragma once

#include <viewfuse/detail/distant/box_reader.hpp>
#include <viewfuse/detail/mpi/block_layout.hpp>
#include <viewfuse/detail/mpi/team.hpp>

namespace viewfuse::detail {

/// Elements of an array that lie densely in this rank's memory.
struct held_box {
  index_box box;
  char* data = nullptr;
};

/// It can read only its own block and its `ghosts`. Other elements of a part are left as they were.
class shard : public distant_source {
 public:
  const shared<team> ranks;
  const index_t number = ranks->arrays_made++;
  block_layout layout;
  held_box own;
  list_of<held_box> ghosts;  ///< what other ranks have sent, during one job

  shard(shared<team> owners, span_of<const index_t> extents, index_t bytes)
      : distant_source(extents, bytes), ranks(std::move(owners)) {}

  /// Copies a box that both hold.
  virtual void copy(const held_box& to, const held_box& from, const index_box& box) const = 0;

  void read(const excerpt& part, char* to) override {
    part.for_each_box([&](const index_box& box, const index_box& place) {
      held_box frame{box, to};  // the whole excerpt, moved so that `place` falls on `box`
      for (index_t k = 0; k < std::ssize(box); ++k)
        frame.box[k] = interval{0, part.extent(k) - 1}.moved_by(box[k].low - place[k].low);
      for_each_held([&](const held_box& held) {
        const index_box both = common_part(box, held.box);
        if (!is_empty(both)) copy(frame, held, both);
      });
    });
  }

  double cost_of(const excerpt& part) override {
    return static_cast<double>(part.size() * element_bytes) +
           static_cast<double>(part.run_count()) * distant_tuning::memory_run_cost;
  }

  strided_bytes find(excerpt& part) override {
    index_box box;
    for (index_t k = 0; k < std::ssize(shape); ++k) box.push_back(hull(part.along(k).front(), part.along(k).back()));
    strided_bytes found;
    for_each_held([&](const held_box& held) {
      if (common_part(box, held.box) == box) found = corner_in(held, box);
    });
    if (found.data != nullptr) part = {shape, box};
    return found;
  }

  const char* element_at(const index_t* i) override {
    index_box box;
    for (index_t k = 0; k < std::ssize(shape); ++k) box.push_back({i[k], i[k]});
    if (own.data == nullptr || is_empty(common_part(box, own.box)))
      fail("element ", span_of(i, std::ssize(shape)), " of a sharded array is not on rank ", ranks->rank);
    return corner_in(own, box).data;
  }

  [[nodiscard]] strided_bytes corner_in(const held_box& held, const index_box& box) const {
    strided_bytes found{held.data, list_of<index_t>(box.size())};
    index_t stride = element_bytes;
    for (index_t k = std::ssize(box) - 1; k >= 0; stride *= held.box[k--].length()) {
      found.strides[k] = stride;
      found.data += (box[k].low - held.box[k].low) * stride;
    }
    return found;
  }

 private:
  template <class Visit>
  void for_each_held(const Visit& visit) const {
    if (own.data != nullptr) visit(own);
    for (const held_box& ghost : ghosts) visit(ghost);
  }
};

inline namespace VF_BUILD {

template <class T, std::size_t R>
class typed_shard : public shard {
 public:
  array<T, R, host> local;

  typed_shard(const shared<team>& owners, const index<R>& extents) : shard(owners, extents, sizeof(T)) {}

  /// Allocates this rank's block, without setting it.
  void lay_out(const block_layout& chosen) {
    layout = chosen;
    own.box = layout.block_of(layout.cell_of(ranks->rank));
    if (R > 0 && ranks->rank >= box_size(layout.all_cells())) own.box[0] = {0, -1};
    local = array<T, R, host>(box_shape<R>(own.box), uninitialized);
    if (layout.has_elements_on(ranks->rank)) own.data = reinterpret_cast<char*>(local.data());
  }

  void copy(const held_box& to, const held_box& from, const index_box& box) const override {
    const index<R> extents = box_shape<R>(box);
    assign_apart<host>(ref_to<T>(corner_in(to, box), extents), ref_to<const T>(corner_in(from, box), extents), {});
  }
};

}  // namespace VF_BUILD
}  // namespace viewfuse::detail
