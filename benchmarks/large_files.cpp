// Usage: large_files JOB SOURCE.npy RESULT.npy LIMIT_BYTES
// One job of large_files.py, over a cube of floats.
#include <cstdio>
#include <string>
#include <viewfuse/reduce.hpp>
#include <viewfuse/viewfuse.hpp>

namespace vf = viewfuse;

int main(int argc, char** argv) try {
  if (argc != 5) throw vf::error("usage: large_files JOB SOURCE.npy RESULT.npy LIMIT_BYTES");
  const std::string job = argv[1];
  const auto x = vf::open_npy<float, 3>(argv[2], vf::memory_limit{std::stol(argv[4])});
  const auto save = [&](const auto& v) { vf::save_npy(argv[3], v); };
  const auto rolled = [&](int amount, int axis) { return vf::circshifted(x, amount, vf::along{axis}); };

  if (job == "roll") save(vf::circshifted(x, {101, -57, 33}));
  if (job == "flip") save(vf::reversed(x));
  if (job == "stencil")
    save(rolled(1, 0) + rolled(-1, 0) + rolled(1, 1) + rolled(-1, 1) + rolled(1, 2) + rolled(-1, 2) - 6 * x);
  if (job == "transpose_210") save(vf::permuted(x, {2, 1, 0}));
  if (job == "transpose_120") save(vf::permuted(x, {1, 2, 0}));
  if (job == "transpose_102") save(vf::permuted(x, {1, 0, 2}));
  if (job == "less_least_frame") save(x - vf::reduced(x, {0}, vf::min));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
