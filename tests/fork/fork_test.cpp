// Large host jobs in the child of a `fork`, where OpenMP's threads are gone. Each test has a process of its own, in
// which OpenMP has not yet run. HIDDEN_LIBRARY is the path of library.cpp, built with -fvisibility=hidden.
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <sys/wait.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <thread>

#include "large_job.hpp"

#ifdef _OPENMP
#include <omp.h>

namespace {

namespace vf = viewfuse;

constexpr int team_size = 3;

/// Whether `action` gives true in a child, and in good time.
bool succeeds_in_child(const std::function<bool()>& action) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(action() ? EXIT_SUCCESS : EXIT_FAILURE);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && status == 0;
}

/// Runs `scenario` in a program that was just started.
void expect_in_new_process(const std::function<bool()>& scenario) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    omp_set_num_threads(team_size);
    _exit(scenario() ? EXIT_SUCCESS : EXIT_FAILURE);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(EXIT_SUCCESS), "");
}

bool runs_own_parallel_region() {
  std::atomic<int> threads = 0;
#pragma omp parallel
  ++threads;
  return threads == team_size;
}

auto load_hidden_library() {
  void* const library = dlopen(HIDDEN_LIBRARY, RTLD_NOW);
  return reinterpret_cast<bool (*)()>(dlsym(library, "library_does_large_job"));
}

TEST(child_of_fork, collects_and_reduces_after_its_parent_did) {
  expect_in_new_process([] { return does_large_job() && succeeds_in_child(does_large_job) && does_large_job(); });
}

TEST(child_of_fork, collects_after_the_users_own_openmp) {
  expect_in_new_process([] { return runs_own_parallel_region() && succeeds_in_child(does_large_job); });
}

TEST(child_of_fork, may_fork_again) {
  const auto child = [] { return does_large_job() && succeeds_in_child(does_large_job); };
  expect_in_new_process([&] { return does_large_job() && succeeds_in_child(child); });
}

TEST(child_of_fork, collects_when_another_thread_than_the_main_one_forked) {
  expect_in_new_process([] {
    bool succeeded = false;
    std::thread([&] { succeeded = does_large_job() && succeeds_in_child(does_large_job); }).join();
    return succeeded;
  });
}

TEST(child_of_fork, still_uses_every_thread) {
  const auto child = [] {
    const auto team = vf::generated({1 << 20}, [](vf::index_t /*i*/) { return omp_get_num_threads(); });
    return vf::collect(team)(0) == team_size;
  };
  expect_in_new_process([&] { return does_large_job() && succeeds_in_child(child); });
}

TEST(child_of_fork, collects_in_a_library_with_hidden_symbols) {
  expect_in_new_process([] { return does_large_job() && succeeds_in_child(load_hidden_library()); });
}

TEST(child_of_fork, collects_in_a_library_that_it_loads_itself) {
  if (!succeeds_in_child(vf::detail::kernel_reports_fork)) GTEST_SKIP() << "/proc does not record forks here";
  const auto child = [] { return load_hidden_library()(); };
  expect_in_new_process([&] { return runs_own_parallel_region() && succeeds_in_child(child); });
}

TEST(new_process, keeps_to_openmps_pool) {
  expect_in_new_process([] { return !vf::detail::thread_came_through_fork(); });
}

}  // namespace
#else
TEST(child_of_fork, collects_and_reduces_after_its_parent_did) { GTEST_SKIP() << "this build has no OpenMP"; }
#endif
