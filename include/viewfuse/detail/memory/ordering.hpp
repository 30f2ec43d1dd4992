// Orders the library's work on a block across streams and host threads. A read follows the last write, and a write
// follows the reads since then too.
#pragma once

#include <cstdlib>
#include <viewfuse/detail/memory/fault_ledger.hpp>

namespace viewfuse::detail {

/// Driver 580 never lets a thread exit while its default stream has unfinished work that follows a pool's allocation.
/// So a thread whose default stream the library has used waits for it as it exits.
[[gnu::noinline]] inline void drain_at_thread_exit(stream on, context& home) {
  struct drain {
    list_of<context*> contexts;
    [[gnu::cold]] ~drain() {
      for (const context* c : contexts) {
        if (!c->is_alive()) continue;
        const context::entered inside(*c);
        const relaxed_capture relaxed;
        ignore(cudaStreamSynchronize(cudaStreamPerThread));
      }
    }
  };
  if (on.get() != cudaStreamPerThread && on.get() != nullptr) return;
  thread_local drain used;
  for (const context* known : used.contexts) {
    if (known == &home) return;
  }
  used.contexts.push_back(&home);
}

/// Calls `visit` on the marks that an access to a block must follow. No other thread may be using the block.
template <class Visit>
void for_each_earlier_mark(const block& b, access kind, const Visit& visit) {
  if (b.last_write) visit(b.last_write);
  if (kind == access::read) return;
  for (const shared<mark>& read : b.reads) visit(read);
}

/// Notes that an access, which followed those marks, ends at `end`.
inline void note_access(block& b, access kind, const shared<mark>& end) {
  if (kind != access::read) {
    b.last_write = end;
    b.reads.clear();
    return;
  }
  if (end.get() == b.last_write.get()) return;
  for (shared<mark>& read : b.reads) {
    if (read->place != end->place) continue;
    read = end;
    return;
  }
  // Streams come and go. Sweeping only when the list is full keeps the cost of a read constant.
  if (b.reads.size() == b.reads.capacity())
    b.reads.erase_if([](const shared<mark>& read) { return read->is_reached(); });
  b.reads.push_back(end);
}

/// The `await_on_host` of page-locked memory.
inline void await_queued_uses(block& b, access kind) {
  list_of<shared<mark>> marks;  // waited for without the lock, which other threads need in order to queue
  {
    const scoped_lock lock(b.mutex);
    for_each_earlier_mark(b, kind, [&](const shared<mark>& earlier) { marks.push_back(earlier); });
  }
  for (const shared<mark>& earlier : marks) earlier->await();
  if (kind == access::overwrite) return fault_ledger::forget(b.span());
  if (fault_ledger* const ledger = fault_ledger::if_in_use()) ledger->verify(b.span());
}

/// Work queued on `on` while this lives is in order. Under capture nothing is.
template <>
class ordered_use<device> {
 public:
  /// `uses` is rearranged, and must outlive this.
  [[gnu::noinline]] ordered_use(span_of<use> uses, stream on) : uses_(uses), on_(on) {
    context& home = context::current();
    for (const use& u : uses) {
      if (u.owner != nullptr && u.owner->gpu >= 0 && u.owner->gpu != home.gpu)
        fail("an operand is on GPU ", u.owner->gpu, " but the current GPU is ", home.gpu);
    }
    if (is_capturing(on)) {
      for (const use& u : uses) {
        if (u.owner != nullptr) u.owner->handed_out = true;
      }
      return;
    }
    drain_at_thread_exit(on, home);
    id_ = stream_id::of(on);
    lock_and_wait();
  }

  ordered_use(const ordered_use&) = delete;
  ordered_use& operator=(const ordered_use&) = delete;

  [[gnu::noinline]] ~ordered_use() {
    try {
      note_end();
    } catch (...) {
      for_each_locked([](block& b, access /*kind*/) { b.handed_out = true; });
    }
    unlock();
  }

  /// Makes the rules in a kernel's parameter report a bad index to this call's check. They may lie inside a user's
  /// object, so they are found by the address of the flag that they hold.
  template <class Parameter>
  void watch(Parameter& parameter) {
    if constexpr (alignof(Parameter) >= alignof(int*)) {
      if (fault_ledger::if_in_use() != nullptr) watch_bytes(reinterpret_cast<char*>(&parameter), sizeof parameter);
    }
  }

 private:
  static constexpr int no_check = fault_ledger::common_check;

  /// Calls `visit(block, kind)` once for each block that is locked, with the strongest of its uses.
  template <class Visit>
  void for_each_locked(const Visit& visit) const {
    const block* previous = nullptr;
    for (const use& u : uses_.first(locked_)) {
      if (u.owner != nullptr && u.owner != previous && u.owner->is_ordered()) visit(*u.owner, u.kind);
      previous = u.owner;
    }
  }

  /// All threads lock blocks in one order. A block's writes come before its reads.
  static int compare_uses(const void* first, const void* second) {
    const use& a = *static_cast<const use*>(first);
    const use& b = *static_cast<const use*>(second);
    if (a.owner != b.owner) return reinterpret_cast<index_t>(a.owner) < reinterpret_cast<index_t>(b.owner) ? -1 : 1;
    return static_cast<int>(b.kind) - static_cast<int>(a.kind);
  }

  void lock_and_wait() {
    // Not std::sort: its header and its instances cost each file half a second of nvcc's time.
    if (uses_.size() > 1) std::qsort(uses_.data(), uses_.size(), sizeof(use), compare_uses);
    locked_ = uses_.size();
    for_each_locked([](block& b, access /*kind*/) { b.mutex.lock(); });
    try {
      for_each_locked([&](const block& b, access kind) {
        for_each_earlier_mark(b, kind, [&](const shared<mark>& earlier) { earlier->hold_back(on_, id_); });
      });
    } catch (...) {
      unlock();
      throw;
    }
  }

  [[gnu::noinline]] void unlock() const {
    for_each_locked([](block& b, access /*kind*/) { b.mutex.unlock(); });
  }

  void note_end() const {
    fault_ledger* const ledger = fault_ledger::if_in_use();
    const bool is_captured = id_.home == nullptr;
    bool has_blocks = false;
    for_each_locked([&](block& /*b*/, access /*kind*/) { has_blocks = true; });
    shared<mark> end;
    if (!is_captured && (has_blocks || check_ != no_check)) end = mark::end_of(on_, id_, check_ != no_check);
    if (ledger != nullptr) ledger->note(uses_, check_, end, is_captured);
    for_each_locked([&](block& b, access kind) { note_access(b, kind, end); });
  }

  [[gnu::noinline]] void watch_bytes(char* parameter, std::size_t size) {
    fault_ledger& ledger = *fault_ledger::if_in_use();
    const int* const common = ledger.flag(fault_ledger::common_check);
    for (char* place = parameter; common != nullptr && place < parameter + size; place += sizeof common) {
      if (std::memcmp(place, static_cast<const void*>(&common), sizeof common) != 0) continue;
      if (check_ == no_check) check_ = ledger.open(uses_, id_);
      const int* const own = ledger.flag(check_);
      std::memcpy(place, static_cast<const void*>(&own), sizeof own);
    }
  }

  span_of<use> uses_;
  index_t locked_ = 0;  ///< the blocks of so many uses
  stream on_;
  stream_id id_;  ///< empty under capture
  int check_ = no_check;
};

}  // namespace viewfuse::detail
