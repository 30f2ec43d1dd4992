// A tree that uses statistics of its rows, made ready for their kernel.
#pragma once

#include <viewfuse/detail/gpu/plan/statistics_plan.hpp>
#include <viewfuse/detail/gpu/plan/threadwise_plan.hpp>
#include <viewfuse/detail/reduce/statistics.hpp>

namespace viewfuse::detail {

/// The elements in a packet of a task: enough for a wide load of its narrowest channel.
template <class Task>
inline constexpr int statistics_packet = [] {
  constexpr index_t most_elements = 8;
  constexpr index_t most_bytes = 2 * chunk_bytes;
  index_t narrowest = chunk_bytes;
  for (const index_t size : Task::sizes) narrowest = size == 0 ? narrowest : lesser(narrowest, size);
  const index_t elements = lesser(lesser(chunk_bytes / narrowest, most_bytes / index_t{Task::widest}), most_elements);
  return static_cast<int>(power_of_two_to(greater<index_t>(elements, 1)));
}();

/// A bit for each input of a job's source that numbers the rows.
template <class Tree>
inline constexpr std::uint64_t row_number_inputs = 0;
template <std::size_t R, class Rule, class Parent>
inline constexpr std::uint64_t row_number_inputs<remap<R, Rule, Parent>> = row_number_inputs<Parent>;
template <class Values, class Numbers>
inline constexpr std::uint64_t row_number_inputs<zip<with_row_number, Values, Numbers>> =
    std::uint64_t{1} << inputs_in<Values>;
template <class F, class... Parents>
inline constexpr std::uint64_t row_number_inputs<zip<F, Parents...>> =
    joined_bits<inputs_in<Parents>...>(row_number_inputs<Parents>...);

/// Dense results, one a row, as a destination that has the shape of their terms and stands still along each row.
template <class Where, class Results, std::size_t R>
ref<element_t<Results>, R, Where> results_of_rows(const Results& results, const index<R>& shape,
                                                  const index<R, bool>& is_reduced) {
  index<R> strides = numbering_of(collapsed(shape, is_reduced));
  for (index_t& stride : strides) stride *= index_t{sizeof(element_t<Results>)};
  return {unchecked, as_ref(results).data(), shape, strides};
}

/// One reduction of borrowed terms, as a job whose program is a statistic.
template <class Where, class Results, class Terms, class Op>
auto make_statistic_job(const Results& results, const Terms& terms, const index<rank_v<Terms>, bool>& is_reduced,
                        const Op& op) {
  const zip<statistic<Op>, Terms> values(unchecked, terms.shape(), {op, {}}, terms);
  return indirect(make_job<Where>(results_of_rows<Where>(results, terms.shape(), is_reduced), values));
}

/// Each total costs a thread of an interleaved team much, but long shares leave the cache before the results need them.
template <class Tree>
inline constexpr index_t interleaved_share = has_result_a_row<Tree> ? statistics_tuning{}.share_for_totals
                                             : passes_in<Tree> > 1  ? statistics_tuning{}.share_for_passes
                                                                    : statistics_tuning{}.share_for_one_pass;

/// Whether the kernel may be able to assign a borrowed tree to a destination.
template <class Destination, class Tree>
concept suits_statistics_kernel =
    uses_statistics<Tree> && rank_v<Destination> == rank_v<Tree> && (has_result_a_term<Tree> || in_memory<Destination>);

template <class Where, class Destination, class Tree>
  requires suits_statistics_kernel<Destination, Tree>
class statistics_job {
  static constexpr std::size_t rank = terms_rank<Tree>;

  static auto make(const Destination& destination, const Tree& tree, statistic_finder<rank>& finder) {
    const auto values = finder.numbered(tree);
    if constexpr (has_result_a_row<Tree>) {
      finder.all_agree &= as_ref(destination).is_dense();
      return indirect(make_job<Where>(results_of_rows<Where>(destination, finder.shape, finder.is_reduced), values));
    } else {
      return indirect(make_job<Where>(destination, values));
    }
  }

  statistic_finder<rank> finder_;

 public:
  using job_type = decltype(make(std::declval<Destination>(), std::declval<Tree>(), finder_));
  static constexpr bool is_plannable = job_type::plannable && channels<decltype(job_type::destination)>::fills == 0 &&
                                       job_type::channel_count <= statistics_tuning{}.most_channels;

  job_type job;
  const detail::outline outline{job};
  // At most one of these is not null.
  shared_plan<threadwise_plan> threadwise = nullptr;
  shared_plan<statistics_plan> plan = nullptr;

  statistics_job(const Destination& destination, const Tree& tree, [[maybe_unused]] int most_cluster_blocks,
                 [[maybe_unused]] const gpu_traits& gpu)
      : job(make(destination, tree, finder_)) {
    if constexpr (is_plannable) {
      if (!finder_.all_agree || shape_of(destination) != tree.shape() || outline.size() == 0) return;
      const index_t length = size_of(collapsed(finder_.shape, finder_.is_reduced, false));
      constexpr index_t numbering = row_number_inputs<decltype(job_type::source)> << job_type::outputs::size;
      if (length <= threadwise_tuning{}.most_terms_for_passes)
        threadwise = threadwise_plan_for<job_type>(outline, length, numbering);
      if (threadwise != nullptr) return;
      const statistics_request request{length,
                                       numbering,
                                       statistics_packet<task_for<job_type, false>>,
                                       most_cluster_blocks,
                                       gpu.most_block_bytes() - team_shared_bytes,
                                       gpu.l2_bytes,
                                       interleaved_share<Tree>};
      const auto found = remembered(outline, plan_statistics<job_type::channel_count>, request);
      if (found->teams.length > 0) {
        plan = found;
      } else {
        threadwise = threadwise_plan_for<job_type>(outline, length, numbering);
      }
    }
  }
  statistics_job(const statistics_job&) = delete;
  statistics_job& operator=(const statistics_job&) = delete;

  /// If not, the tree must be cut into stages after all.
  [[nodiscard]] bool has_plan() const { return threadwise != nullptr || plan != nullptr; }
};

}  // namespace viewfuse::detail
