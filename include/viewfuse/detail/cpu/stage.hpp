// One stage of a tree with reductions, with its types forgotten. It runs whole, or some items at a time.
#pragma once

#include <viewfuse/detail/cpu/execute.hpp>
#include <viewfuse/detail/cpu/kernels/reducer.hpp>

namespace viewfuse::detail::cpu {

/// What one thread needs to run a stage's items.
struct stage_worker : counted {
  virtual void run(const patch& area) = 0;
  virtual void finish() {}
};

/// A job with all that its plan lacks.
template <class = on_demand>
struct prepared_job : counted {
  const outline* tree = nullptr;
  const loop_tree<>* program = nullptr;  ///< null if the job has no plan
  const erased_lookups* lookups = nullptr;
  void (*by_elements)(const prepared_job&) = nullptr;
};

template <class Job, class Demand = on_demand>
class typed_job : public prepared_job<Demand> {
 public:
  explicit typed_job(const Job& j) : job_(j), outline_(job_) { this->tree = &outline_; }

  void prepare_elements() {
    this->by_elements = [](const prepared_job<Demand>& self) {
      assign_by_elements(static_cast<const typed_job&>(self).job_, {});
    };
  }

  /// What it is given must outlive this.
  void prepare_program(const read_list& reads, span_of<const fill_mask> marks_of_fill) {
    auto* const made = new bound(job_, outline_, reads, marks_of_fill);
    bound_ = shared<counted>(made);
    this->program = &made->loops;
    this->lookups = &made->lookups;
  }

 private:
  struct bound : counted {
    bound(const Job& j, const outline& o, const read_list& reads, span_of<const fill_mask> marks_of_fill)
        : program(program_of<true>(j)),
          loops(program, typename Job::outputs{}, reads, marks_of_fill),
          data(data_of(j, o)) {}

    const decltype(program_of<true>(std::declval<const Job&>())) program;
    const loop_tree<> loops;
    const data_for<Job> data;
    const erased_lookups lookups{data};
  };

  Job job_;
  outline outline_;
  shared<counted> bound_;
};

template <class Demand = on_demand>
class stage : public counted {
 public:
  shared<prepared_job<Demand>> job;
  list_of<leaf_memory> leaves;
  /// If the items give the results in order, the size of each, and else 0.
  index_t ordered_result_size = 0;

  explicit stage(shared<prepared_job<Demand>> prepared) : job(std::move(prepared)), leaves(leaves_of(*job->tree)) {}

  /// On all threads.
  virtual void run() const = 0;
  /// Null unless it can run some items at a time.
  [[nodiscard]] virtual const row_plan<>* grid() const = 0;
  [[nodiscard]] virtual item_grid<> items() const = 0;
  /// The leaves of `bound` need not be the stage's own, and may change between patches.
  [[nodiscard]] virtual shared<stage_worker> worker(const bound_job& bound, bool stays_in_cache) const = 0;

  [[nodiscard]] bound_job bound_to(span_of<const leaf_memory> memory, lookahead* ahead = nullptr) const {
    return {*job->program, *job->lookups, memory, ahead};
  }
};

template <class Demand = on_demand>
class storing_stage : public stage<Demand> {
 public:
  /// Without a plan it goes one element at a time.
  storing_stage(shared<prepared_job<Demand>> prepared, shared_plan<basic_cpu_plan<Demand>> plan)
      : stage<Demand>(std::move(prepared)), plan_(std::move(plan)) {
    if (goes_by_rows() && plan_->is_in_order) this->ordered_result_size = plan_->by_rows.geometry.operands[0].size;
  }

  void run() const override {
    if (this->job->program == nullptr) return this->job->by_elements(*this->job);
    run_plan(*plan_, this->bound_to(this->leaves));
  }
  [[nodiscard]] const row_plan<>* grid() const override { return goes_by_rows() ? &plan_->by_rows : nullptr; }
  [[nodiscard]] item_grid<> items() const override { return {plan_->by_rows, {}}; }

  [[nodiscard]] shared<stage_worker> worker(const bound_job& bound, bool stays_in_cache) const override {
    choices chosen = plan_->choices;
    chosen.streams &= !stays_in_cache;
    return shared<stage_worker>(new collecting(plan_->by_rows, bound, chosen));
  }

 private:
  struct collecting : stage_worker {
    row_collector<Demand> collector;
    collecting(const row_plan<>& plan, const bound_job& bound, const choices& chosen)
        : collector(plan, bound, chosen) {}
    void run(const patch& area) override { collector.run(area); }
    void finish() override { collector.finish(); }
  };

  [[nodiscard]] bool goes_by_rows() const { return plan_.get() != nullptr && plan_->method == cpu_plan::rows; }

  shared_plan<basic_cpu_plan<Demand>> plan_;
};

template <class Demand = on_demand>
class reducing_stage : public stage<Demand> {
 public:
  /// `holder` keeps the loops alive.
  reducing_stage(shared<prepared_job<Demand>> prepared, shared_plan<reduction_plan<Demand>> plan,
                 const reduction_loops& loops, shared<counted> holder, const byte_range& results)
      : stage<Demand>(std::move(prepared)), plan_(std::move(plan)), loops_(loops), holder_(std::move(holder)) {
    this->leaves[0] = {results.begin, results};
    if (plan_->is_in_order) this->ordered_result_size = loops.result_size;
  }

  void run() const override {
    if (plan_->shares > 1) return run_in_shares();
    const item_grid<> all = items();
    parallel_ranges(all.count(), plan_->threads, [&](index_t first, index_t end) {
      reducer<Demand> own(*plan_, this->bound_to(this->leaves), loops_);
      all.for_each_patch(first, end, [&](const patch& area) { own.run(area); });
    });
  }
  [[nodiscard]] const row_plan<>* grid() const override { return plan_->shares == 1 ? &plan_->grid : nullptr; }
  [[nodiscard]] item_grid<> items() const override { return plan_->items(); }

  [[nodiscard]] shared<stage_worker> worker(const bound_job& bound, bool /*stays_in_cache*/) const override {
    return shared<stage_worker>(new reducing(*plan_, bound, loops_));
  }

 private:
  struct reducing : stage_worker {
    reducer<Demand> own;
    reducing(const reduction_plan<Demand>& plan, const bound_job& bound, const reduction_loops& loops)
        : own(plan, bound, loops) {}
    void run(const patch& area) override { own.run(area); }
  };

  void run_in_shares() const {
    const item_grid<> all = items();
    const index_t results = all.first_result_of(all.count());
    const index_t share_bytes = results * loops_.accumulator_size;
    scratch_memory memory;
    const index_t partials = memory.reserve(plan_->shares * share_bytes);
    parallel_ranges(all.count() * plan_->shares, true, [&](index_t first, index_t end) {
      reducer<Demand> own(*plan_, this->bound_to(this->leaves), loops_);
      for (index_t task = first; task < end; ++task) {
        const index_t item = task / plan_->shares;
        const index_t share = task % plan_->shares;
        all.for_each_patch(item, item + 1,
                           [&](const patch& area) { own.run(share_of(area, share), partials + share * share_bytes); });
      }
    });
    reducer<Demand>(*plan_, this->bound_to(this->leaves), loops_).join_shares(partials, results);
  }

  [[nodiscard]] patch share_of(const patch& item, index_t share) const {
    const row_plan<>& rows = plan_->grid;
    const auto cut = [&](index_t whole, index_t k) { return whole * k / plan_->shares; };
    if (plan_->shares_bands) {
      return {item.first_row, item.end_row, rows.start_of_band(cut(rows.bands(), share)),
              rows.start_of_band(cut(rows.bands(), share + 1))};
    }
    const index_t depth = plan_->groups.depth;
    return {item.first_row + cut(depth, share), item.first_row + cut(depth, share + 1), item.first_column,
            item.end_column};
  }

  shared_plan<reduction_plan<Demand>> plan_;
  const reduction_loops& loops_;
  shared<counted> holder_;
};

}  // namespace viewfuse::detail::cpu
