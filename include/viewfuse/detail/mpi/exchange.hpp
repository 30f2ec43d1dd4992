// Brings each rank the elements that its block of a job reads.
#pragma once

#include <viewfuse/detail/mpi/exchange_plan.hpp>
#include <viewfuse/detail/mpi/shard.hpp>

namespace viewfuse::detail {

/// The ghosts that it brings last as long as it does.
template <class Demand = on_demand>
class exchange {
 public:
  exchange(const team& ranks, const box_planner<Demand>& job, const block_layout& results) : ranks_(ranks) {
    list_of<int> source_of_leaf;
    list_of<block_layout> layouts;
    for (distant_source* const leaf : job.leaves) {
      shard* const sharded = dynamic_cast<shard*>(leaf);
      source_of_leaf.push_back(sharded == nullptr ? -1 : number_of(*sharded));
    }
    for (const shard* source : sources_) layouts.push_back(source->layout);
    note_arguments(job.job, results);
    if (sources_.empty()) return;

    const auto footprint = [&](const index_box& box) {
      list_of<source_box> boxes;
      for (const source_box& found : footprint_finder::of(job.job, box, job.lookups.get())) {
        const index_t leaf = job.leaf_of_source[found.source];
        if (leaf >= 0 && source_of_leaf[leaf] >= 0) add_box(boxes, {source_of_leaf[leaf], found.box});
      }
      return boxes;
    };
    plan_ = exchange_planner<decltype(footprint)>::of(results, layouts, ranks.rank, footprint);
  }

  exchange(const exchange&) = delete;
  exchange& operator=(const exchange&) = delete;
  ~exchange() {
    for (shard* const source : sources_) source->ghosts.clear();
  }

  [[nodiscard]] const exchange_plan& plan() const { return plan_; }
  [[nodiscard]] index_t bytes_of(const box_message& m) const {
    return box_size(m.box) * sources_[m.source]->element_bytes;
  }

  /// Does all that can fail. The claims hold only if every message is expected.
  claims prepare() {
    claims made{arguments_};
    for (const box_message& m : plan_.sends) made.balance += digest_of(m, ranks_.rank, m.peer);
    for (const box_message& m : plan_.receives) made.balance -= digest_of(m, m.peer, ranks_.rank);

    for (const box_message& m : plan_.sends)
      for_each_chunk(m, [&](const box_message& chunk) { slot_bytes_ = greater(slot_bytes_, room_for(chunk)); });
    index_t bytes = slots * slot_bytes_;
    for (const box_message& m : plan_.receives) bytes += room_for(m);
    memory_ = array<char, 1, host>({bytes}, uninitialized);
    char* next = memory_.data() + slots * slot_bytes_;
    for (const box_message& m : plan_.receives) {
      places_.push_back(std::exchange(next, next + room_for(m)));
      sources_[m.source]->ghosts.push_back({m.box, places_.back()});
    }
    return made;
  }

  /// All receives are posted first, so no send can wait for ever. A chunk is packed while those before it travel.
  void run() {
    list_of<MPI_Request> receiving;
    for (std::size_t k = 0; k < places_.size(); ++k) {
      const box_message& m = plan_.receives[k];
      char* to = places_[k];
      for_each_chunk(m, [&](const box_message& chunk) {
        receiving.push_back(MPI_REQUEST_NULL);
        MPI_Irecv(to, static_cast<int>(bytes_of(chunk)), MPI_BYTE, m.peer, tag, ranks_.comm, &receiving.back());
        to += bytes_of(chunk);
      });
    }

    auto sending = repeat<slots, MPI_Request>(MPI_REQUEST_NULL);
    index_t sent = 0;
    for (const box_message& m : in_turn(plan_.sends)) {
      for_each_chunk(m, [&](const box_message& chunk) {
        const index_t slot = sent++ % slots;
        MPI_Wait(&sending[slot], MPI_STATUS_IGNORE);
        MPI_Isend(packed(chunk, slot), static_cast<int>(bytes_of(chunk)), MPI_BYTE, m.peer, tag, ranks_.comm,
                  &sending[slot]);
      });
    }
    MPI_Waitall(slots, sending.data(), MPI_STATUSES_IGNORE);
    MPI_Waitall(static_cast<int>(receiving.size()), receiving.data(), MPI_STATUSES_IGNORE);
  }

 private:
  static constexpr int tag = 0;
  static constexpr int slots = 4;  ///< for chunks on their way out
  static constexpr index_t most_chunk_bytes = 512 << 10;

  int number_of(shard& source) {
    if (source.ranks.get() != &ranks_) fail("the sharded arrays of one call must have one communicator");
    for (int k = 0; k < std::ssize(sources_); ++k) {
      if (sources_[k] == &source) return k;
    }
    sources_.push_back(&source);
    return static_cast<int>(sources_.size()) - 1;
  }

  void note_arguments(const lowered_job& job, const block_layout& results) {
    arguments_.add(results.shape).add(results.grid);
    for (const shard* source : sources_) arguments_.add(source->number);
    for (const summand& part : job.steps.summands) arguments_.add(part.variable).add(part.factor);
    for (const step& s : job.steps.steps)
      arguments_.add(s.a.constant).add(s.b.constant).add(s.range.low).add(s.range.high);
    for (const read& r : job.reads) {
      for (const bounded_sum& coordinate : r.coordinates) arguments_.add(coordinate.value.constant);
    }
  }

  static std::uint64_t digest_of(const box_message& m, int from, int to) {
    digest made;
    made.add(from).add(to).add(m.source);
    for (const interval& side : m.box) made.add(side.low).add(side.high);
    return made.value;
  }

  [[nodiscard]] index_t room_for(const box_message& m) const { return round_up(bytes_of(m), source_part::alignment); }

  /// From the next rank on, so that not all ranks start with the same peer.
  [[nodiscard]] list_of<box_message> in_turn(const list_of<box_message>& sends) const {
    list_of<box_message> ordered;
    for (const bool is_later : {true, false}) {
      for (const box_message& m : sends) {
        if ((m.peer > ranks_.rank) == is_later) ordered.push_back(m);
      }
    }
    return ordered;
  }

  /// Chunks follow one another in the row-major order of their message.
  template <class Visit>
  void for_each_chunk(const box_message& m, const Visit& visit) const {
    if (bytes_of(m) <= most_chunk_bytes || box_size(m.box) == 1) return visit(m);
    index_t first_long = 0;
    while (m.box[first_long].length() == 1) ++first_long;
    for (const index_box& half : halves_along(m.box, first_long)) for_each_chunk({m.peer, m.source, half}, visit);
  }

  const char* packed(const box_message& chunk, index_t slot) {
    const shard& source = *sources_[chunk.source];
    list_of<index_t> block_shape;
    for (const interval& side : source.own.box) block_shape.push_back(side.length());
    const bool is_contiguous = excerpt(block_shape, relative_to(chunk.box, source.own.box)).run_count() == 1;
    if (is_contiguous) return source.corner_in(source.own, chunk.box).data;
    const held_box room{chunk.box, memory_.data() + slot * slot_bytes_};
    source.copy(room, source.own, chunk.box);
    return room.data;
  }

  const team& ranks_;
  list_of<shard*> sources_;
  digest arguments_;
  exchange_plan plan_;
  index_t slot_bytes_ = 0;
  array<char, 1, host> memory_;  ///< the slots, and then the ghosts
  list_of<char*> places_;        ///< of each message that is received
};

}  // namespace viewfuse::detail
