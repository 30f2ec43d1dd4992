// Places in streams, which other streams and the host can wait for.
#pragma once

#include <atomic>
#include <utility>
#include <viewfuse/detail/memory/context.hpp>
#include <viewfuse/detail/memory/stream.hpp>

namespace viewfuse::detail {

[[gnu::noinline]] inline bool is_capturing(stream on) {
  if (on.is_legacy()) return false;
  cudaStreamCaptureStatus status{};
  check(cudaStreamIsCapturing(on.get(), &status), "asking whether a stream is capturing");
  return status != cudaStreamCaptureStatusNone;
}

/// Whether touching the legacy stream would destroy a capture, as it does while any blocking stream is capturing.
inline bool legacy_stream_is_barred() {
  cudaStreamCaptureStatus status{};
  const bool barred = cudaStreamIsCapturing(cudaStreamLegacy, &status) != cudaSuccess;
  if (barred) forget_error();
  return barred;
}

/// Unlike a handle, this is never reused, and differs between the default streams of two threads.
struct stream_id {
  context* home = nullptr;
  unsigned long long number = legacy;

  static constexpr unsigned long long legacy = ~0ULL;

  /// `on` is in the current context, and is not capturing.
  [[gnu::noinline]] static stream_id of(stream on) {
    stream_id id{&context::current()};
    if (!on.is_legacy()) check(cudaStreamGetId(on.get(), &id.number), "identifying a stream");
    return id;
  }
  friend bool operator==(const stream_id&, const stream_id&) = default;
};

/// The end of the work that had been queued on a stream when the mark was made.
///
/// A program that keeps to the legacy stream records no events: its calls share one mark, whose event is recorded only
/// if somebody waits for it. That stream cannot be destroyed meanwhile.
class mark final : public counted {
 public:
  const stream_id place;

  explicit mark(const stream_id& id) : place(id) {}
  [[gnu::noinline]] ~mark() override {
    if (event_ == nullptr) return;
    const scoped_lock lock(place.home->mutex);
    place.home->spare_events.push_back(event_);
  }

  /// Marks the present end of a stream. Only a mark that is `polled` is sure to be seen as reached without a wait.
  [[gnu::noinline]] static shared<mark> end_of(stream on, const stream_id& id, bool polled = false) {
    context& home = *id.home;
    shared<mark> made;  // it outlives the lock, which its destructor takes
    const scoped_lock lock(home.mutex);
    home.has_other_streams |= !on.is_legacy();
    const bool is_shared = !home.has_other_streams && !polled;
    if (is_shared && home.legacy_mark) return home.legacy_mark;
    made = shared<mark>(new mark(id));
    if (is_shared) {
      home.legacy_mark = made;
    } else {
      made->record(on);
    }
    return made;
  }

  /// Waits for a stream on the host.
  [[gnu::noinline]] static void finish(stream on, const char* doing) {
    shared<mark> finished;
    if (on.is_legacy()) {
      context& home = context::current();
      const scoped_lock lock(home.mutex);
      finished = std::move(home.legacy_mark);
    }
    const relaxed_capture relaxed;
    check(cudaStreamSynchronize(on.get()), doing);
    if (finished) finished->reached_ = true;
  }

  [[nodiscard, gnu::noinline]] bool is_reached() {
    if (!is_known_reached() && event_ != nullptr) {
      const relaxed_capture relaxed;
      reached_ = cudaEventQuery(event_) == cudaSuccess;
    }
    return reached_;
  }

  /// Whether `hold_back` and `await` would spare every capture.
  [[nodiscard]] bool can_be_waited_for() {
    return is_known_reached() || event_ != nullptr || !legacy_stream_is_barred();
  }

  /// Makes later work on a stream wait for this mark.
  [[gnu::noinline]] void hold_back(stream on, const stream_id& id) {
    if (id != place && !is_known_reached()) check(cudaStreamWaitEvent(on.get(), event()), "waiting for another stream");
  }

  /// Waits on the host.
  void await() {
    if (is_known_reached()) return;
    const context::entered inside(*place.home);
    const relaxed_capture relaxed;
    check(cudaEventSynchronize(event()), "waiting for a stream");
    reached_ = true;
  }

 private:
  [[gnu::noinline]] bool is_known_reached() {
    if (!reached_ && !place.home->is_alive()) reached_ = true;
    return reached_;
  }

  /// The context is current, and locked.
  void record(stream on) {
    list_of<cudaEvent_t>& spares = place.home->spare_events;
    if (spares.empty()) {
      cudaEvent_t made = nullptr;
      check(cudaEventCreateWithFlags(&made, cudaEventDisableTiming), "making an event");
      spares.push_back(made);
    }
    check(cudaEventRecord(spares.back(), on.get()), "recording an event");
    event_ = spares.back();
    spares.pop_back();
  }

  [[gnu::cold]] void record_late() {
    const context::entered inside(*place.home);
    if (legacy_stream_is_barred()) fail("cannot wait for the legacy stream while a blocking stream is capturing");
    const scoped_lock lock(place.home->mutex);
    if (event_ == nullptr) record({});
    if (place.home->legacy_mark.get() == this) place.home->legacy_mark = nullptr;  // the caller shares it still
  }

  cudaEvent_t event() {
    if (event_ == nullptr) record_late();
    return event_;
  }

  std::atomic<cudaEvent_t> event_ = nullptr;
  std::atomic<bool> reached_ = false;
};

}  // namespace viewfuse::detail
