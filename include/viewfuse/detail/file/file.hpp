// Paths, and reading, on POSIX. Every failure throws and names the file.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <concepts>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include <viewfuse/detail/core/index.hpp>

namespace viewfuse {

/// Converts from any string and from `std::filesystem::path`, without the cost of including `<filesystem>`.
class file_path {
 public:
  template <std::convertible_to<std::string_view> Text>
  file_path(const Text& text) : text_(std::string_view(text)) {}

  template <class Path>
    requires requires(const Path& path) { std::string(path.native()); }
  file_path(const Path& path) : text_(path.native()) {}

  const std::string& string() const { return text_; }

 private:
  std::string text_;
};

namespace detail {

/// An open file, closed on destruction. It is negative if opening failed.
class file_descriptor {
 public:
  explicit file_descriptor(int number = -1) : number_(number) {}
  file_descriptor(file_descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  file_descriptor& operator=(file_descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~file_descriptor() {
    if (number_ >= 0) ::close(number_);
  }

  operator int() const { return number_; }

 private:
  int number_;
};

/// What reading and writing share: the call and the path start each error message.
class file {
 public:
  file(const char* call, const file_path& path) : context_(call + (": " + path.string())) {
    // The system would take it for the end of the path, and so open another file.
    if (path.string().find('\0') != std::string::npos) fail(context_.c_str(), ": the path goes on after a NUL");
  }

  const std::string& context() const { return context_; }

 protected:
  /// Throws the system's last error unless a call succeeded.
  void check(bool succeeded, const char* consequence = "") const {
    if (!succeeded) fail(context_, ": ", static_cast<const char*>(std::strerror(errno)), consequence);
  }

  void write_at(int descriptor, index_t position, const void* source, index_t bytes) const {
    for (index_t done = 0; done < bytes;) {
      const ssize_t written =
          ::pwrite(descriptor, static_cast<const char*>(source) + done, bytes - done, position + done);
      check(written > 0);
      done += written;
    }
  }

  /// Only a regular file has a size to trust, or can be replaced.
  void check_regular(const struct stat& status) const {
    if (!S_ISREG(status.st_mode)) fail(context_, ": not a regular file");
  }

 private:
  std::string context_;
};

class input_file : public file {
 public:
  input_file(const char* call, const file_path& path) : file(call, path) {
    struct stat status{};
    check(::stat(path.string().c_str(), &status) == 0);
    check_regular(status);
    descriptor_ = file_descriptor(::open(path.string().c_str(), O_RDONLY | O_CLOEXEC));
    check(descriptor_ >= 0);
    remaining_ = static_cast<std::size_t>(status.st_size);
  }

  std::size_t position() const { return position_; }
  std::size_t remaining() const { return remaining_; }

  /// Throws unless `bytes` more can be read. `part` says what they were to be.
  void require(std::size_t bytes, const char* part) const {
    if (bytes > remaining_)
      fail(context(), ": truncated: the ", part, " needs ", bytes, " bytes, but ", remaining_, " are left");
  }

  void read(void* destination, std::size_t bytes, const char* part) {
    require(bytes, part);
    read_at(position_, destination, bytes);
    position_ += bytes;
    remaining_ -= bytes;
  }

  /// Any thread may call it.
  void read_at(std::size_t position, void* destination, std::size_t bytes) const {
    for (std::size_t done = 0; done < bytes;) {
      const auto offset = static_cast<off_t>(position + done);
      const ssize_t got = ::pread(descriptor_, static_cast<char*>(destination) + done, bytes - done, offset);
      check(got >= 0);
      if (got == 0) fail(context(), ": the file shrank while it was being read");
      done += static_cast<std::size_t>(got);
    }
  }

  std::string read_string(std::size_t bytes, const char* part) {
    std::string text(bytes, '\0');
    read(text.data(), bytes, part);
    return text;
  }

 private:
  file_descriptor descriptor_;
  std::size_t position_ = 0;
  std::size_t remaining_ = 0;
};

}  // namespace detail
}  // namespace viewfuse
