// Brings a kernel's report of an index out of range to whoever reads its result, or anything computed from that.
//
// Each launch that checks indices gets a *check*: a flag in pinned memory, which the host reads with no transfer. Its
// destination becomes a *suspect*, and so does the destination of any later call that reads a suspect. A check that
// ends with its flag down is forgotten.
#pragma once

#include <pthread.h>

#include <bitset>
#include <viewfuse/detail/core/span.hpp>
#include <viewfuse/detail/memory/mark.hpp>
#include <viewfuse/detail/memory/storage.hpp>

namespace viewfuse::detail {

/// Only a file whose views check indices compiles the ledger itself, `suspect_ledger`. The others call through this.
class fault_ledger {
 public:
  /// The check that views are made with. The library's launches replace it, so it is left to users' own kernels.
  static constexpr int common_check = 0;

  /// Null until some view checks its indices on a GPU, so that other programs pay nothing.
  static fault_ledger* if_in_use() { return instance().load(std::memory_order_acquire); }

  /// For memory that is freed.
  static void forget(const byte_range& span) {
    if (fault_ledger* const ledger = if_in_use()) ledger->forget_suspects(span);
  }

  [[nodiscard]] int* flag(int number) const { return flags_.load() + number; }

  /// A check for a launch that is about to be queued, or to be captured if `on` is empty.
  virtual int open(span_of<const use> uses, const stream_id& on) = 0;

  /// Notes a call. If it has opened a check, `own` is that, and `end` follows its launch unless that was captured.
  virtual void note(span_of<const use> uses, int own, const shared<mark>& end, bool is_captured) = 0;

  /// Throws if memory, whose queued work has ended, holds what a bad index gave.
  virtual void verify(const byte_range& span) = 0;

  /// Throws, once, for the bad indices in the work on a stream. All threads share the legacy stream, so there each
  /// hears only of its own. A graph may be replayed on any stream.
  virtual void verify(const stream_id& on) = 0;

 protected:
  ~fault_ledger() = default;

  VF_ONE_A_PROCESS static std::atomic<fault_ledger*>& instance() {
    static std::atomic<fault_ledger*> only = nullptr;
    return only;
  }

  std::atomic<int*> flags_ = nullptr;

 private:
  virtual void forget_suspects(const byte_range& span) = 0;
};

template <class = on_demand>
class suspect_ledger final : public fault_ledger {
 public:
  [[gnu::noinline]] static int* common_flag() {
    if (if_in_use() == nullptr) {
      auto* const made = new suspect_ledger;  // it lives as long as the process
      if (fault_ledger* none = nullptr; !instance().compare_exchange_strong(none, made)) delete made;
    }
    auto& ledger = static_cast<suspect_ledger&>(*if_in_use());
    const scoped_lock lock(ledger.mutex_);
    if (!ledger.has_flags()) ledger.allocate_flags();
    return ledger.flag(common_check);
  }

  int open(span_of<const use> uses, const stream_id& on) override {
    const scoped_lock lock(mutex_);
    const bool is_captured = on.home == nullptr;
    if (is_captured) {
      if (const int known = captured_check_of(uses); known != common_check) return known;
      if (captured_.count() >= max_checks / 2) return common_check;
    }
    const int number = free_check();
    checks_[number] = {.end = nullptr, .place = on, .thread = pthread_self()};
    taken_.set(number);
    captured_.set(number, is_captured);
    return number;
  }

  void note(span_of<const use> uses, int own, const shared<mark>& end, bool is_captured) override {
    const scoped_lock lock(mutex_);
    suspect result;
    if (own != common_check) {
      result.checks.set(own);
      checks_[own].end = end;
    }
    for (const use& u : uses) {
      for (const suspect& s : suspects_) {
        if (u.kind != access::overwrite && s.span.meets(u.span)) result.inherit(s);
      }
    }
    result.is_replayed = is_captured;
    for (const use& u : uses) {
      if (u.kind == access::overwrite) erase_within(u.span, false);
      if (u.kind == access::read || result.is_cleared()) continue;
      result.span = u.span;
      result.is_only_ours = u.owner != nullptr && u.owner->gpu >= 0 && !u.owner->handed_out;
      add(result);
    }
  }

  void verify(const byte_range& span) override {
    const scoped_lock lock(mutex_);
    suspect read;
    for (const suspect& s : suspects_) {
      if (s.span.meets(span)) read.inherit(s);
    }
    const bool raised = close_raised([&](int number) { return read.checks[number]; });
    if (read.has_failed) {
      for (suspect& s : suspects_) s.has_failed &= s.is_only_ours;
    }
    if (raised || read.has_failed) fail_on_index();
  }

  void verify(const stream_id& on) override {
    const scoped_lock lock(mutex_);
    const auto was_awaited = [&](int number) {
      const check& c = checks_[number];
      const bool is_own = pthread_equal(c.thread, pthread_self()) != 0;
      return captured_[number] ? is_own : c.place == on && (is_own || on.number != stream_id::legacy);
    };
    if (close_raised(was_awaited)) fail_on_index();
  }

 private:
  /// About as many launches as CUDA itself lets the host run ahead by.
  static constexpr int max_checks = 1024;
  using check_set = std::bitset<max_checks>;

  struct check {
    shared<mark> end;  ///< null until its launch is queued, and for a captured one, which never ends
    stream_id place;
    pthread_t thread{};
  };

  struct suspect {
    byte_range span;
    check_set checks;
    bool has_failed = false;    ///< a check that is now closed was raised
    bool is_only_ours = false;  ///< no write to it goes unseen, so a failure is remembered once it has been thrown
    bool is_replayed = false;   ///< a graph writes it, at times that the library does not see

    void inherit(const suspect& source) {
      checks |= source.checks;
      has_failed |= source.has_failed;
    }
    [[nodiscard]] bool is_cleared() const { return !has_failed && checks.none(); }
  };

  void forget_suspects(const byte_range& span) override {
    const scoped_lock lock(mutex_);
    erase_within(span, true);
  }

  [[noreturn]] static void fail_on_index() {
    fail("a kernel met an index out of range in take or remapped: pass a fill, vf::pad::edge or vf::pad::wrap to ",
         "allow that");
  }

  /// A reset frees them.
  [[nodiscard]] bool has_flags() const { return flags_home_ != nullptr && flags_home_->is_alive(); }

  [[gnu::cold]] void allocate_flags() {
    context& home = context::current();
    const relaxed_capture relaxed;
    void* pinned = nullptr;
    detail::check(cudaHostAlloc(&pinned, max_checks * sizeof(int), cudaHostAllocPortable | cudaHostAllocMapped),
                  "allocating pinned memory");
    flags_ = static_cast<int*>(std::memset(pinned, 0, max_checks * sizeof(int)));
    flags_home_ = &home;
    taken_ = captured_ = {};
    suspects_.clear();
  }

  [[nodiscard]] bool is_raised(int number) const { return __atomic_load_n(flag(number), __ATOMIC_RELAXED) != 0; }
  void lower(int number) const { __atomic_store_n(flag(number), 0, __ATOMIC_RELAXED); }

  /// Checks are handed out in turn, so the next to be closed is the oldest. Looking a little way back as well keeps
  /// the list of suspects short.
  int free_check() {
    constexpr int usual_lag = 8;
    for (;;) {
      newest_ = newest_ % (max_checks - 1) + 1;
      const int recent = (newest_ + max_checks - usual_lag) % max_checks;
      if (can_end(recent) && checks_[recent].end->is_reached() && !is_raised(recent)) close(recent);
      if (can_end(newest_)) close(newest_);
      if (!taken_[newest_]) return newest_;
    }
  }

  [[nodiscard]] bool can_end(int number) const { return taken_[number] && checks_[number].end; }

  /// Graphs that write the same memory share a check, so that capturing again and again takes no more.
  [[nodiscard]] int captured_check_of(span_of<const use> uses) const {
    for (const use& u : uses) {
      for (const suspect& s : suspects_) {
        if (u.kind == access::read || !s.is_replayed || s.span != u.span) continue;
        for (int number = 0; number < max_checks; ++number) {
          if (s.checks[number] && captured_[number]) return number;
        }
      }
    }
    return common_check;
  }

  /// Passes the outcome of a check on to its suspects, which forget it unless a graph may raise it again.
  void close(int number, bool is_thrown = false) {
    if (can_end(number)) checks_[number].end->await();
    const bool raised = is_raised(number);
    for (suspect& s : suspects_) {
      if (!s.checks[number] || (s.is_replayed && captured_[number])) continue;
      s.checks.reset(number);
      s.has_failed |= raised && (s.is_only_ours || !is_thrown);
    }
    suspects_.erase_if([](const suspect& s) { return s.is_cleared(); });
    lower(number);
    checks_[number].end = nullptr;
    taken_[number] = captured_[number];
  }

  /// Closes the raised checks among the chosen, and the common one. Returns whether there were any.
  template <class Chosen>
  bool close_raised(const Chosen& chosen) {
    if (!has_flags()) return false;
    bool found = false;
    for (int number = 0; number < max_checks; ++number) {
      const bool is_closable = number == common_check || ((captured_[number] || can_end(number)) && chosen(number));
      if (!is_closable || !is_raised(number)) continue;
      close(number, true);
      found = true;
    }
    return found;
  }

  void add(const suspect& next) {
    for (suspect& s : suspects_) {
      if (s.span == next.span && s.is_replayed == next.is_replayed) return s.inherit(next);
    }
    suspects_.push_back(next);
  }

  void erase_within(const byte_range& span, bool replayed_too) {
    suspects_.erase_if([&](const suspect& s) { return span.holds(s.span) && (replayed_too || !s.is_replayed); });
  }

  mutex mutex_;
  context* flags_home_ = nullptr;
  index<max_checks, check> checks_;
  check_set taken_;
  check_set captured_;
  int newest_ = common_check;
  list_of<suspect> suspects_;
};

}  // namespace viewfuse::detail
