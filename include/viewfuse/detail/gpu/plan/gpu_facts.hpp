// What the planner and all kernels agree on.
#pragma once

#include <bit>
#include <numeric>
#include <viewfuse/detail/gpu/tuning.hpp>
#include <viewfuse/detail/lower/task.hpp>

namespace viewfuse::detail {

inline constexpr int block_threads = 256;
inline constexpr int warp_threads = 32;
inline constexpr int sector_bytes = 32;  ///< the unit of GPU memory traffic
inline constexpr int line_bytes = 128;   ///< of its caches
inline constexpr int chunk_bytes = 16;   ///< the widest load or store

inline constexpr int max_shared_bytes = 48 << 10;      ///< that a block gets on any GPU
inline constexpr int reserved_shared_bytes = 1 << 10;  ///< that CUDA keeps for each block
inline constexpr std::size_t max_parameter_bytes = 32'764;

/// Kernels count positions in an `int`, and a thread may move well past the end.
inline constexpr index_t longest_int_axis = INT32_MAX / 4;

/// With more, the walk kernel would run out of registers for packets, and for loads that a fill then hides.
inline constexpr std::size_t few_walked_inputs = 8;

/// The blocks of a launch. So many at a time form a cluster, whose blocks share barriers and shared memory.
struct launch_size {
  index_t blocks;
  int cluster_blocks;

  launch_size(index_t count, int a_cluster = 1)  // NOLINT(google-explicit-constructor)
      : blocks(count), cluster_blocks(a_cluster) {}
};
inline constexpr int portable_cluster_blocks = 8;

/// The nearest power of two, upwards or downwards, to a positive number.
constexpr index_t power_of_two_from(index_t n) {
  return static_cast<index_t>(std::bit_ceil(static_cast<std::uint64_t>(n)));
}
constexpr index_t power_of_two_to(index_t n) {
  return static_cast<index_t>(std::bit_floor(static_cast<std::uint64_t>(n)));
}

constexpr int floor_log2(index_t n) { return static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n))) - 1; }

/// What plans depend on in a GPU. Where there is none to ask, `explain` shows the plan for these values, an H100's.
struct gpu_traits {
  int multiprocessors = 132;
  int shared_bytes = 228 << 10;  ///< of each
  int l2_bytes = 50 << 20;
  tile_cost_weights tile_weights{};
  double slab_weight = 1;  ///< of the estimated cost of slabs, beside that of a walk
  /// To evaluate a formula once costs as much as to evaluate the whole tree for so many elements.
  index_t formula_elements = 8;

  /// The shared memory that a block may ask for: what any GPU gives, or half of a multiprocessor's.
  [[nodiscard]] int most_block_bytes() const {
    return greater(max_shared_bytes, shared_bytes / 2 - reserved_shared_bytes);
  }
};

/// What planning and a kernel that walks agree on.
struct walk_facts {
  int packet = 0;  ///< elements; 0 if it takes none
  int batch = 1;   ///< moves whose loads are in flight together
  int packet_batch = 1;
  int elements = 0;  ///< that a thread should do; 0 for the usual number
};

/// What planning and the kernels agree on for a task's types. A GPU keeps only so many loads in flight, which is why
/// narrow elements and many inputs are loaded several elements at a time.
struct task_facts {
  int result_bytes;
  int widest;
  bool moves_narrow = false;  ///< it only moves elements of less than 4 bytes
  int packet = 1;             ///< elements that a thread of the runs kernel moves together
  int word = 1;   ///< elements that a thread of the tile kernel evaluates together; at least whole 4-byte words
  int batch = 1;  ///< words whose loads it issues before using any, to cover the latency of memory
  walk_facts walk{};
};

/// 1 for 0.
constexpr int power_of_two_below(std::size_t n) {
  return 1 << floor_log2(greater<index_t>(static_cast<index_t>(n), 1));
}

inline constexpr std::size_t bytes_in_flight = 64;  ///< for each thread

/// The sizes of the channels that are loaded or stored in packets, which indices are not.
template <class Task>
struct packed_sizes {
  std::size_t widest = 1;
  std::size_t of_indices = 0;  ///< together, as they are loaded

  constexpr packed_sizes() {
    std::uint64_t indices = Task::index_inputs;
    for (std::size_t c = 0; c < Task::channel_count; ++c) {
      const bool is_index = c >= Task::outputs && std::exchange(indices, indices >> 1) % 2 == 1;
      const auto size = static_cast<std::size_t>(Task::sizes[c]);
      if (is_index) of_indices += size > 0 ? size : sizeof(position);
      if (!is_index) widest = greater(widest, size);
    }
  }
};

template <class Task>
inline constexpr int run_packet = power_of_two_below((2 * chunk_bytes - 1) / packed_sizes<Task>{}.widest);

/// Counters that are steady take no part in a batch.
template <class Task, bool HasSteadyCounters = false>
inline constexpr walk_facts walk_facts_of = [] {
  constexpr std::size_t most_loads = 24;
  constexpr int most_copies = 8;  // of a program in a loop, each of which must be compiled
  constexpr std::size_t steady = HasSteadyCounters ? Task::counters : 0;
  constexpr std::size_t inputs = greater<std::size_t>(Task::inputs - steady, 1);
  constexpr std::size_t bytes = greater<std::size_t>(sizeof(typename Task::values) - steady * sizeof(position), 1);
  constexpr std::size_t values_in_flight = bytes_in_flight / bytes;
  walk_facts facts;
  facts.batch = lesser(power_of_two_below(lesser(most_loads / inputs, 2 * values_in_flight)), most_copies);
  if (Task::inputs <= few_walked_inputs) {
    // Narrow results are stored in whole chunks, even if a wider input then takes two loads.
    const int whole_chunk =
        lesser(power_of_two_below(chunk_bytes / sizeof(typename Task::result)), 2 * run_packet<Task>);
    facts.packet = Task::passes_on ? run_packet<Task> : lesser(greater(run_packet<Task>, whole_chunk), most_copies);
    const std::size_t packed_bytes = bytes - lesser(packed_sizes<Task>{}.of_indices, bytes - 1);
    const int packets = power_of_two_below(bytes_in_flight / packed_bytes / facts.packet);
    facts.packet_batch = lesser(packets, Task::passes_on ? 4 : most_copies / facts.packet);
  }
  return facts;
}();

/// The moves that a walk takes together when it loads lazily. Of a join it loads only one part, so it needs several.
template <class Task>
inline constexpr int lazy_batch = Task::joins_parts && Task::widest <= 8 ? 4 : 1;

template <class Task>
inline constexpr bool walk_prefetches = Task::inputs > few_walked_inputs;

template <class Task>
inline constexpr task_facts facts_of = [] {
  task_facts facts{sizeof(typename Task::result), Task::widest};
  facts.moves_narrow = Task::only_moves && facts.result_bytes < 4;
  facts.packet = run_packet<Task>;
  facts.word = 4 / std::gcd(4, facts.result_bytes);
  constexpr std::size_t values_in_flight = bytes_in_flight / sizeof(typename Task::values);
  const std::size_t loads = lesser<std::size_t>(Task::only_moves && Task::widest <= 2 ? 16 : 8, values_in_flight);
  facts.batch = power_of_two_below(loads / facts.word);
  facts.walk = walk_facts_of<Task>;
  return facts;
}();

}  // namespace viewfuse::detail
