// A libFuzzer target for the .npy reader; scripts/fuzz builds and runs it.
// Any bytes must either load or be refused with a viewfuse::error, and a header that loads must survive rewriting.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include <viewfuse/detail/file/npy_file.hpp>

namespace {

namespace vf = viewfuse;

void require(bool holds) {
  if (!holds) std::abort();
}

/// The path of a file in memory that holds these bytes.
std::string as_file(const std::uint8_t* bytes, std::size_t size) {
  static const int descriptor = memfd_create("npy_fuzz", 0);
  require(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, bytes, size, 0) == static_cast<ssize_t>(size));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

void read_and_rewrite(vf::detail::npy_reader<>& reader, std::size_t file_size) {
  const vf::npy_header& header = reader.header();
  std::size_t data_bytes = header.dtype.bytes;
  for (const vf::index_t extent : header.shape) data_bytes *= extent;
  require(data_bytes < file_size);
  std::vector<std::byte> data(data_bytes);
  reader.read_data(0, data.data(), data_bytes);

  const vf::npy_header again = vf::detail::npy_header_parser(vf::detail::format_npy_header(header), "again").parse();
  require(again.dtype == header.dtype && again.shape == header.shape && again.column_major == header.column_major);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  bool accepted = false;
  try {
    vf::detail::npy_reader reader("fuzz", as_file(bytes, size));
    accepted = true;
    read_and_rewrite(reader, size);
  } catch (const vf::error&) {
    require(!accepted);
  }
  return 0;
}
