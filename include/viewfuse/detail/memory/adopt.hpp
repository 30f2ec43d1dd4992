// Storage over memory that the library's own allocators did not make.
#pragma once

#include <memory>
#include <viewfuse/detail/core/bytes.hpp>
#include <viewfuse/detail/memory/spaces.hpp>
#ifdef VF_HAS_CUDA_RUNTIME
#include <viewfuse/detail/memory/janitor.hpp>
#endif

namespace viewfuse::detail {

/// Plain host memory, which lasts as long as `owner` does.
inline storage adopt(const byte_range& span, std::shared_ptr<void> owner) {
  struct adopted : block {
    std::shared_ptr<void> owner;
  };
  auto* const made = new adopted;
  made->data = &memory_at<char>(span.begin);
  made->bytes = span.size();
  made->owner = std::move(owner);
  return storage(shared<block>(made));
}

#ifdef VF_HAS_CUDA_RUNTIME

/// An empty block that the current GPU can reach, as memory of `Space`. `release(block, context)` owns it once its
/// last user has gone.
template <class Space, class Release>
storage adopt_for_gpu(Release release) {
  const context& current = context::current();
  janitor::get();  // a destructor could not report that its thread failed to start
  struct adopted final : block {
    adopted(Release&& given, const context& made_in) : releaser(std::move(given)), home(made_in) {}

    /// The first drop lends the block to `release`, and the second ends it.
    void drop() noexcept override {
      if (std::exchange(is_released, true)) return delete this;
      fault_ledger::forget(span());
      Release last_call = std::move(releaser);
      last_call(shared<block>(this), home);
    }

    Release releaser;
    const context& home;
    bool is_released = false;
  };
  const shared<block> made(new adopted(std::move(release), current));
  if constexpr (std::same_as<Space, device>) {
    made->gpu = current.gpu;
  } else {
    made->await_on_host = await_queued_uses;
  }
  return storage(made);
}

/// Memory from `allocate(&pointer, bytes)`, which goes to `free`. CUDA's frees wait for the GPU by themselves.
template <class Space, class Allocate>
storage adopt_allocation(std::size_t bytes, const Allocate& allocate, cudaError_t (*free)(void*), const char* doing) {
  storage made = adopt_for_gpu<Space>([free](const shared<block>& dropped, const context& home) {
    janitor::get().hand_over([free, data = dropped->data, &home] {
      if (!home.is_alive()) return;  // a reset has freed it
      const context::entered inside(home);
      const relaxed_capture relaxed;
      ignore(free(data));
    });
  });
  const relaxed_capture relaxed;
  if (bytes > 0) check(allocate(&made.get()->data, bytes), doing);
  made.get()->bytes = bytes;
  return made;
}

/// Waits until no queued work can touch a dropped block, and returns whether CUDA let this thread do so.
inline bool await_idle(const block& b, const context& home) noexcept try {
  if (context::is_in_callback()) return false;
  if (!home.is_alive()) return true;
  const context::entered inside(home);
  if (b.handed_out) check(cudaDeviceSynchronize(), "waiting for the GPU");
  for_each_earlier_mark(b, access::write, [](const shared<mark>& m) { m->await(); });
  return true;
} catch (const std::exception&) {
  return false;
}

/// Another library's memory, which is ready on `on`. `owner` is let go once the work queued on it has ended. The last
/// user waits for that, as it may go on to free the memory itself; only where it may not does the janitor.
template <class Space>
storage adopt_import(const byte_range& span, std::shared_ptr<void> owner, stream on) {
  if (is_capturing(on)) fail("cannot import while the stream is capturing: do so before the capture");
  storage made =
      adopt_for_gpu<Space>([owner = std::move(owner)](const shared<block>& dropped, const context& home) mutable {
        if (await_idle(*dropped, home)) return owner.reset();
        janitor::get().hand_over([dropped, owner = std::move(owner), &home] { await_idle(*dropped, home); });
      });
  block& b = *made.get();
  b.data = &memory_at<char>(span.begin);
  b.bytes = span.size();
  b.last_write = mark::end_of(on, stream_id::of(on));
  if constexpr (std::same_as<Space, host>) b.last_write->await();  // its elements may be read at once
  return made;
}

#endif

}  // namespace viewfuse::detail
