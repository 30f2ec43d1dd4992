// What the library keeps for each CUDA context. `cudaDeviceReset` ends a context and all of its events, and the next
// call finds a new one.
#pragma once

#include <viewfuse/detail/core/shared.hpp>
#include <viewfuse/detail/memory/cuda_status.hpp>
#include <viewfuse/detail/memory/mutex.hpp>

struct CUctx_st;

namespace viewfuse::detail {

class mark;

/// The driver's calls on contexts, which the runtime lacks. Each returns 0 on success.
struct driver_calls {
  int (*current)(CUctx_st**);
  int (*identify)(CUctx_st*, unsigned long long*);  ///< null means the current one; an id is never reused
  int (*push)(CUctx_st*);
  int (*pop)(CUctx_st**);

  [[gnu::noinline]] static const driver_calls& get() {
    static const driver_calls calls = load();
    return calls;
  }

 private:
  template <class Function>
  static void find(Function*& function, const char* name) {
    constexpr int cuda_12 = 12'000;
    void* found = nullptr;
    check(cudaGetDriverEntryPointByVersion(name, &found, cuda_12, cudaEnableDefault, nullptr), "loading the driver");
    function = reinterpret_cast<Function*>(found);
  }

  [[gnu::cold]] static driver_calls load() {
    current_gpu();  // which names a missing GPU or driver
    driver_calls calls{};
    find(calls.current, "cuCtxGetCurrent");
    find(calls.identify, "cuCtxGetId");
    find(calls.push, "cuCtxPushCurrent");
    find(calls.pop, "cuCtxPopCurrent");
    return calls;
  }
};

/// None is ever destroyed, as static arrays may outlive them.
class context {
 public:
  const int gpu;

  detail::mutex mutex;  ///< guards the members below
  list_of<cudaEvent_t> spare_events;
  /// It stands for all recent work on the legacy stream, for as long as no other stream has been used.
  shared<mark> legacy_mark;
  bool has_other_streams = false;

  /// The calling thread's, which is made if there is none.
  [[gnu::noinline]] static context& current() {
    thread_local context* known = nullptr;
    if (known == nullptr || !known->has_id_of(nullptr)) known = &find_current();
    return *known;
  }

  /// Whether this thread is running a host callback, where the driver refuses even questions.
  static bool is_in_callback() {
    unsigned long long id = 0;
    return driver_calls::get().identify(nullptr, &id) == cudaErrorNotPermitted;  // the driver's code is the same
  }

  /// Not to be asked in a callback, where every context looks dead.
  [[nodiscard]] bool is_alive() const { return has_id_of(handle_); }

  /// Makes a live context current for a while. Unlike `cudaSetDevice`, it leaves a thread without one as it was.
  class entered {
   public:
    explicit entered(const context& c) : driver_(c.driver_) { driver_.push(c.handle_); }
    entered(const entered&) = delete;
    entered& operator=(const entered&) = delete;
    ~entered() {
      CUctx_st* left = nullptr;
      driver_.pop(&left);
    }

   private:
    const driver_calls& driver_;
  };

 private:
  explicit context(context* older) : gpu(current_gpu()), older_(older) {
    driver_.current(&handle_);
    driver_.identify(handle_, &id_);
  }

  [[nodiscard]] bool has_id_of(CUctx_st* handle) const {
    unsigned long long id = 0;
    return driver_.identify(handle, &id) == 0 && id == id_;
  }

  [[gnu::cold, gnu::noinline]] VF_ONE_A_PROCESS static context& find_current() {
    static detail::mutex list_mutex;
    static context* newest = nullptr;
    const driver_calls& driver = driver_calls::get();
    CUctx_st* handle = nullptr;
    unsigned long long id = 0;
    driver.current(&handle);  // first, as compute-sanitizer reports asking for the id of no context
    if (handle == nullptr || driver.identify(handle, &id) != 0) check(cudaSetDevice(current_gpu()), "starting the GPU");
    const scoped_lock lock(list_mutex);
    for (context* c = newest; c != nullptr; c = c->older_) {
      if (c->has_id_of(nullptr)) return *c;
    }
    return *(newest = new context(newest));
  }

  const driver_calls& driver_ = driver_calls::get();  ///< kept, as `get` may throw and destructors need it
  context* older_;
  CUctx_st* handle_ = nullptr;
  unsigned long long id_ = 0;
};

}  // namespace viewfuse::detail
