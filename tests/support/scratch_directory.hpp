// A directory that lasts as long as a test.
#pragma once

#include <unistd.h>

#include <filesystem>
#include <string>

class scratch_directory {
 public:
  scratch_directory() { std::filesystem::create_directory(path_); }
  scratch_directory(const scratch_directory&) = delete;
  scratch_directory& operator=(const scratch_directory&) = delete;
  ~scratch_directory() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const char* name) const { return path_ / name; }
  [[nodiscard]] auto file_count() const { return std::distance(std::filesystem::directory_iterator(path_), {}); }

 private:
  std::filesystem::path path_ = std::filesystem::temp_directory_path() / ("viewfuse-files-" + std::to_string(getpid()));
};
