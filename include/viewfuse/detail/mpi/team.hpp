// The ranks of a communicator, and how they fail together.
#pragma once

#include <mpi.h>

#include <exception>
#include <string>
#include <viewfuse/detail/core/shared.hpp>
#include <viewfuse/detail/core/span.hpp>

namespace viewfuse::detail {

/// Stands for some numbers, so that ranks can compare them cheaply.
struct digest {
  std::uint64_t value = 0;

  digest& add(index_t number) {
    value = (value + static_cast<std::uint64_t>(number) + 1) * hash_factor;
    value ^= value >> 32;
    return *this;
  }
  digest& add(span_of<const index_t> numbers) {
    for (const index_t number : numbers) add(number);
    return add(numbers.size());
  }
};

/// What each rank brings to an agreement.
struct claims {
  digest arguments;           ///< equal on all ranks
  std::uint64_t balance = 0;  ///< sums to 0 over them
};

/// It has its own duplicate of the user's communicator, so that no message of the user's can match one of ours.
class team : public counted {
 public:
  MPI_Comm comm = MPI_COMM_NULL;
  int rank = 0;
  int size = 0;
  index_t arrays_made = 0;

  /// Collective the first time. The user's communicator then keeps the team, until it is freed.
  static shared<team> of(MPI_Comm users) {
    int is_initialised = 0;
    MPI_Initialized(&is_initialised);
    if (is_initialised == 0 || is_finalised()) fail("sharded_array: MPI is not running: call MPI_Init first");
    if (users == MPI_COMM_NULL) fail("sharded_array: the communicator is null");
    void* kept = nullptr;
    int is_kept = 0;
    MPI_Comm_get_attr(users, key(), static_cast<void*>(&kept), &is_kept);
    if (is_kept == 0) {
      kept = new shared<team>(new team(users));
      MPI_Comm_set_attr(users, key(), kept);
    }
    return *static_cast<shared<team>*>(kept);
  }

  team(const team&) = delete;
  team& operator=(const team&) = delete;
  ~team() override {
    if (!is_finalised()) MPI_Comm_free(&comm);
  }

  /// Calls `work(claims&)`. If that throws on any rank, or the claims do not hold, all ranks throw one error.
  template <class Work>
  void together(const char* call, const Work& work) const {
    claims own;
    std::string failure;
    try {
      work(own);
    } catch (const std::exception& thrown) {
      failure = text("rank ", rank, ": ", thrown.what());
    } catch (...) {
      failure = text("rank ", rank, ": ", call, ": a functor threw");
    }
    agree(call, own, failure);
  }

  void share(std::string& words, int from) const {
    int length = static_cast<int>(words.size());
    MPI_Bcast(&length, 1, MPI_INT, from, comm);
    words.resize(length);
    MPI_Bcast(words.data(), length, MPI_CHAR, from, comm);
  }

 private:
  explicit team(MPI_Comm users) {
    MPI_Comm_dup(users, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);  // nothing could bring the ranks back into step
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }

  static bool is_finalised() {
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    return has_ended != 0;
  }

  static int forget(MPI_Comm /*users*/, int /*key*/, void* kept, void* /*state*/) {
    delete static_cast<shared<team>*>(kept);
    return MPI_SUCCESS;
  }

  VF_ONE_A_PROCESS static int key() {
    static int made = MPI_KEYVAL_INVALID;
    if (made == MPI_KEYVAL_INVALID) MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &made, nullptr);
    return made;
  }

  /// Digests are equal if their variance is 0, which every rank judges alike.
  void agree(const char* call, const claims& own, std::string failure) const {
    const std::uint64_t mine = own.arguments.value;
    index<4, std::uint64_t> sums{failure.empty() ? 0U : 1U, own.balance, mine, mine * mine};
    MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_UINT64_T, MPI_SUM, comm);
    const auto [failures, balance, total, squares] = sums;
    if (failures > 0) {
      int first = failure.empty() ? size : rank;
      MPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, comm);
      share(failure, first);
      fail(failure);
    }
    if (balance != 0 || squares * size != total * total) fail(call, ": the ranks were given different arguments");
  }
};

}  // namespace viewfuse::detail
