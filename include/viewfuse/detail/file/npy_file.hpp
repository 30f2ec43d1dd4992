// The bytes of a .npy file: magic, version, header length, header, elements. Nothing here depends on a C++ element
// type.
#pragma once

#include <bit>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <viewfuse/detail/core/error.hpp>
#include <viewfuse/detail/core/index.hpp>
#include <viewfuse/detail/distant/tuning.hpp>
#include <viewfuse/detail/file/file.hpp>
#include <viewfuse/detail/file/replacement_file.hpp>
#include <viewfuse/io/npy_header.hpp>

namespace viewfuse::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::size_t npy_header_limit = 10'000;  // NumPy's own

template <class Demand = on_demand>
class npy_reader {
 public:
  /// Postcondition: the file holds every element that its header promises, so allocating for them is safe.
  npy_reader(const char* call, const file_path& path) : file_(call, path) {
    read_magic();
    const std::string text = file_.read_string(read_header_length(), "header");
    header_ = npy_header_parser<Demand>(text, file_.context()).parse();
    file_.require(count_data_bytes(), "data");
  }

  const npy_header& header() const { return header_; }

  void require(npy_dtype dtype, std::size_t rank) const {
    if (header_.dtype == dtype && header_.shape.size() == rank) return;
    fail(file_.context(), ": the file holds ", header_.dtype.name(), " of rank ", header_.shape.size(), ", shape ",
         python_tuple(header_.shape), ", but ", dtype.name(), " of rank ", rank, " was asked for");
  }

  /// Reads some bytes of whole elements, in the file's order, each as a valid value of this machine.
  void read_data(std::size_t first, void* destination, std::size_t count) const {
    file_.read_at(file_.position() + first, destination, count);
    auto* const bytes = static_cast<unsigned char*>(destination);
    if (header_.byte_order != std::endian::native) swap_byte_order(bytes, count);
    if (header_.dtype.kind == npy_dtype::kind_type::boolean) {
      // NumPy takes any other byte than 0 for true. In a C++ bool it is undefined behaviour.
      for (std::size_t i = 0; i < count; ++i) bytes[i] = bytes[i] != 0;
    }
  }

 private:
  void read_magic() {
    const bool is_long_enough = file_.remaining() >= npy_magic.size();
    const std::string magic = is_long_enough ? file_.read_string(npy_magic.size(), "magic") : "";
    if (magic.starts_with("PK")) fail(file_.context(), ": .npz archives are not supported; unzip it into .npy files");
    if (magic != npy_magic) fail(file_.context(), ": not a .npy file");
  }

  std::size_t read_header_length() {
    unsigned char version[2];
    file_.read(version, sizeof version, "version");
    const int major = version[0], minor = version[1];
    if (major < 1 || major > 3 || minor != 0) {
      fail(file_.context(), ": format version ", major, ".", minor, " is not supported, only 1.0, 2.0 and 3.0");
    }
    unsigned char digits[4]{};  // little-endian
    file_.read(digits, major == 1 ? 2 : 4, "header length");
    std::size_t length = 0;
    for (int i = 3; i >= 0; --i) length = length << 8 | digits[i];
    if (length > npy_header_limit) {
      fail(file_.context(), ": a header of ", length, " characters is over the limit of ", npy_header_limit);
    }
    return length;
  }

  std::size_t count_data_bytes() const {
    auto bytes = static_cast<index_t>(header_.dtype.bytes);
    bool is_empty = false;
    for (const index_t extent : header_.shape) {
      is_empty |= extent == 0;
      // An empty axis does not excuse the others: their strides must still fit.
      if (extent != 0 && __builtin_mul_overflow(bytes, extent, &bytes)) {
        fail(file_.context(), ": the size of shape ", python_tuple(header_.shape), " overflows");
      }
    }
    return is_empty ? 0 : static_cast<std::size_t>(bytes);
  }

  void swap_byte_order(unsigned char* bytes, std::size_t count) const {
    switch (header_.dtype.bytes / (header_.dtype.kind == npy_dtype::kind_type::complex ? 2 : 1)) {
      case 2: return swap_words<std::uint16_t>(bytes, count);
      case 4: return swap_words<std::uint32_t>(bytes, count);
      case 8: return swap_words<std::uint64_t>(bytes, count);
      default: return;
    }
  }

  template <class Word>
  static void swap_words(unsigned char* bytes, std::size_t count) {
    for (std::size_t first = 0; first < count; first += sizeof(Word)) {
      Word word = 0;
      std::memcpy(&word, bytes + first, sizeof word);
      word = static_cast<Word>(__builtin_bswap64(word) >> (64 - 8 * sizeof word));
      std::memcpy(bytes + first, &word, sizeof word);
    }
  }

  input_file file_;
  npy_header header_;
};

/// Writes version 1.0, whose 16-bit header length is ample for any rank. Until `commit` an existing file is untouched.
template <class Demand = on_demand>
class npy_writer {
 public:
  npy_writer(const file_path& path, const npy_header& header, index_t data_bytes) : file_("save_npy", path) {
    constexpr std::size_t prefix_bytes = npy_magic.size() + 4, data_alignment = 64;
    std::string text = format_npy_header(header);
    text.append(data_alignment - 1 - (prefix_bytes + text.size()) % data_alignment, ' ').push_back('\n');
    const std::string version_and_length{1, 0, static_cast<char>(text.size()), static_cast<char>(text.size() >> 8)};
    const std::string preamble = std::string(npy_magic) + version_and_length + text;
    data_start_ = std::ssize(preamble);
    file_.reserve(saturating_add(data_start_, data_bytes));
    file_.write_at(0, preamble.data(), data_start_);
  }

  const std::string& context() const { return file_.context(); }
  const std::string& draft_path() const { return file_.draft_path(); }
  index_t data_start() const { return data_start_; }

  void write_data(index_t first, const void* source, index_t count) {
    file_.write_at(data_start_ + first, source, count);
    if (count >= distant_tuning::least_bytes_flushed) file_.start_flush(data_start_ + first, count);
  }

  void commit() { file_.commit(); }

 private:
  replacement_file<Demand> file_;
  index_t data_start_ = 0;
};

}  // namespace viewfuse::detail
