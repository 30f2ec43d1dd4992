// Whole-file reading and all-or-nothing writing, on POSIX. Every failure throws and names the file.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <concepts>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include <viewfuse/detail/core/error.hpp>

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

/// An open file, closed on destruction. `context` starts each error message.
class file {
 public:
  explicit file(std::string context) : context_(std::move(context)) {}
  file(const file&) = delete;
  file& operator=(const file&) = delete;
  ~file() {
    if (stream_) std::fclose(stream_);
  }

  const std::string& context() const { return context_; }

 protected:
  void check(bool succeeded) const {
    if (!succeeded) fail(context_, ": ", static_cast<const char*>(std::strerror(errno)));
  }

  /// Only a regular file has a size to trust, or can be replaced.
  void check_regular(const struct stat& status) const {
    if (!S_ISREG(status.st_mode)) fail(context_, ": not a regular file");
  }

  void open(const std::string& path, const char* mode) {
    stream_ = std::fopen(path.c_str(), mode);
    check(stream_ != nullptr);
  }

  void close() { check(std::fclose(std::exchange(stream_, nullptr)) == 0); }

  std::FILE* stream() const { return stream_; }

 private:
  std::string context_;
  std::FILE* stream_ = nullptr;
};

class input_file : public file {
 public:
  input_file(const char* call, const file_path& path) : file(call + (": " + path.string())) {
    struct stat status{};
    check(::stat(path.string().c_str(), &status) == 0);
    check_regular(status);
    open(path.string(), "rbe");
    remaining_ = static_cast<std::size_t>(status.st_size);
  }

  std::size_t remaining() const { return remaining_; }

  /// Throws unless `bytes` more can be read. `part` says what they were to be.
  void require(std::size_t bytes, const char* part) const {
    if (bytes > remaining_)
      fail(context(), ": truncated: the ", part, " needs ", bytes, " bytes, but ", remaining_, " are left");
  }

  void read(void* destination, std::size_t bytes, const char* part) {
    require(bytes, part);
    if (bytes == 0 || std::fread(destination, bytes, 1, stream()) == 1) {
      remaining_ -= bytes;
      return;
    }
    check(!std::ferror(stream()));
    fail(context(), ": the file shrank while it was being read");
  }

  std::string read_string(std::size_t bytes, const char* part) {
    std::string text(bytes, '\0');
    read(text.data(), bytes, part);
    return text;
  }

 private:
  std::size_t remaining_ = 0;
};

/// Writes beside `path`, and takes its place only in `commit`. Until then an existing file is untouched.
class replacement_file : public file {
 public:
  replacement_file(const char* call, const file_path& path)
      : file(call + (": " + path.string())), target_(path.string()) {
    struct stat existing{};
    const bool exists = ::stat(target_.c_str(), &existing) == 0;
    if (exists) {
      check_regular(existing);
      check(::access(target_.c_str(), W_OK) == 0);  // Renaming alone would overwrite a read-only file.
      target_ = without_links(target_);
    }
    draft_ = target_.substr(0, target_.rfind('/') + 1) + draft_name();
    open(draft_, "wbxe");
    // The result is ignored: this fails only on file systems that have no permissions to keep.
    if (exists) ::fchmod(::fileno(stream()), existing.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO));
  }

  ~replacement_file() {
    if (!draft_.empty()) std::remove(draft_.c_str());
  }

  void write(const void* source, std::size_t bytes) {
    check(bytes == 0 || std::fwrite(source, bytes, 1, stream()) == 1);
  }

  void commit() {
    // A full disk may show at any of these steps, and without the sync a crash could leave an empty file behind.
    check(std::fflush(stream()) == 0);
    check(::fsync(::fileno(stream())) == 0);
    close();
    check(std::rename(draft_.c_str(), target_.c_str()) == 0);
    draft_.clear();
  }

 private:
  std::string without_links(const std::string& path) const {
    char resolved[PATH_MAX];
    check(::realpath(path.c_str(), resolved) != nullptr);
    return resolved;
  }

  /// Random, so that it collides with no other thread or process, nor with what a killed one left.
  std::string draft_name() const {
    unsigned long long random = 0;
    check(::getentropy(&random, sizeof random) == 0);
    return ".viewfuse-" + std::to_string(random) + ".tmp";
  }

  std::string target_;
  std::string draft_;
};

}  // namespace detail
}  // namespace viewfuse
