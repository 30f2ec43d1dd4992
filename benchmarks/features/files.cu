// .npy files from 4 KB up. The "copy" of each is the C library's call on the same bytes, with no header and no sync.
#include <filesystem>

#include "../harness.hpp"

namespace {

using namespace bench;

void run_files(index_t side) {
  const auto x = vf::collect(vf::iota<float>(side * side * side) | vf::reshaped({side, side, side}));
  const std::string path = std::filesystem::temp_directory_path() / "viewfuse-benchmark.npy";
  const auto with_file = [&](const char* mode, const auto& transfer) {
    std::FILE* const file = std::fopen(path.c_str(), mode);
    if (file == nullptr || std::cmp_not_equal(transfer(x.data(), sizeof(float), x.size(), file), x.size())) {
      throw vf::error("cannot use " + path);
    }
    std::fclose(file);
  };
  const std::string size = "_cube_of_" + std::to_string(side);
  report("save_npy" + size, "copy", [&] { with_file("wb", std::fwrite); });
  report("save_npy" + size, "viewfuse", [&] { vf::save_npy(path, x); });
  if (std::memcmp(vf::load_npy<float, 3>(path).data(), x.data(), x.size() * sizeof(float)) != 0)
    throw vf::error("load_npy" + size + " is wrong");
  report("load_npy" + size, "copy", [&] { with_file("rb", std::fread); });
  report("load_npy" + size, "viewfuse", [&] { vf::load_npy<float, 3>(path); });
  std::filesystem::remove(path);
}

}  // namespace

int main() {
  for (const index_t side : {10, 100, 320}) run_files(side);
  if constexpr (std::same_as<space, vf::host>) run_files(1000);  // too long to hold a GPU for
}
