// All-or-nothing writing, which changes nothing about an existing file but its contents.
#pragma once

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <string>
#include <utility>

#include <viewfuse/detail/core/config.hpp>
#include <viewfuse/detail/file/file.hpp>

namespace viewfuse::detail {

/// Writes a draft beside the file that `path` leads to. Until `commit` an existing file is untouched.
template <class = on_demand>
class replacement_file : public file {
 public:
  replacement_file(const char* call, const file_path& path) : file(call, path) {
    struct stat existing{};
    const bool exists = ::stat(path.string().c_str(), &existing) == 0;
    check(exists || errno == ENOENT);
    target_ = behind_links(path.string());
    if (exists) {
      check_regular(existing);
      // Renaming alone would overwrite a read-only file.
      check(::faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) == 0);
    }
    draft_path_ = directory_of(target_) + draft_name();
    const mode_t permissions = exists ? 0600 : 0666;  // the file that it replaces may be private
    draft_ = file_descriptor(::open(draft_path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, permissions));
    check(draft_ >= 0);
    can_rename_ = !exists || make_draft_stand_in_for(existing);
  }

  ~replacement_file() {
    if (!draft_path_.empty()) std::remove(draft_path_.c_str());
  }

  /// Sets the size, and refuses at once if the file system can tell that it lacks the room.
  void reserve(index_t bytes) {
    size_ = bytes;
    const bool lacks_room =
        ::fallocate(draft_, 0, 0, size_) != 0 && (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
    check(!lacks_room);
  }

  void write_at(index_t position, const void* source, index_t bytes) {
    file::write_at(draft_, position, source, bytes);
  }

  [[nodiscard]] const std::string& draft_path() const { return draft_path_; }

  /// Lets the disk work on some bytes while the next are made. `commit` reports any failure.
  void start_flush(index_t position, index_t bytes) {
    ::sync_file_range(draft_, position, bytes, SYNC_FILE_RANGE_WRITE);
  }

  void commit() {
    // A full disk may show only here, and without the sync a crash could leave an empty file behind.
    check(::fsync(draft_) == 0);
    if (can_rename_) {
      rename_draft();
    } else {
      copy_draft();
    }
  }

 private:
  /// Ends in a slash.
  static std::string directory_of(const std::string& path) {
    const std::size_t slash = path.rfind('/');
    return slash == std::string::npos ? "./" : path.substr(0, slash + 1);
  }

  /// Where a chain of symbolic links ends. Unlike `realpath`, it needs no file to be there.
  std::string behind_links(std::string path) const {
    constexpr int most_links = 40;  // Linux's own limit
    for (int followed = 0; followed <= most_links; ++followed) {
      std::string link(PATH_MAX, '\0');
      const ssize_t length = ::readlink(path.c_str(), link.data(), link.size());
      if (length < 0) return path;
      link.resize(static_cast<std::size_t>(length));
      if (!link.starts_with('/')) link.insert(0, directory_of(path));
      path = std::move(link);
    }
    fail(context(), ": too many symbolic links");
  }

  /// Random, so that it collides with no other thread or process, nor with what a killed one left.
  std::string draft_name() const {
    unsigned long long random = 0;
    check(::getentropy(&random, sizeof random) == 0);
    return ".viewfuse-" + std::to_string(random) + ".tmp";
  }

  /// Gives the draft the owner, group and permissions of the target. False if renaming would still lose something.
  bool make_draft_stand_in_for(const struct stat& existing) const {
    const bool has_other_names = existing.st_nlink > 1;
    const bool has_access_list = ::getxattr(target_.c_str(), "system.posix_acl_access", nullptr, 0) > 0;
    // Some attributes, such as SELinux's, come with every new file.
    const bool has_own_attributes = ::listxattr(target_.c_str(), nullptr, 0) != ::flistxattr(draft_, nullptr, 0);
    if (has_other_names || has_access_list || has_own_attributes) return false;
    if (::fchown(draft_, existing.st_uid, existing.st_gid) != 0) return false;
    return ::fchmod(draft_, existing.st_mode & (S_IRWXU | S_IRWXG | S_IRWXO)) == 0;
  }

  void rename_draft() {
    const file_descriptor directory(::open(directory_of(target_).c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    check(directory >= 0 || errno == EACCES);  // one that may be written but not read cannot be synced
    check(std::rename(draft_path_.c_str(), target_.c_str()) == 0);
    draft_path_.clear();
    // Until this a crash could undo the rename. Some file systems have no such sync, and say EINVAL.
    if (directory >= 0) check(::fsync(directory) == 0 || errno == EINVAL, "; saved, but a crash may undo that");
  }

  /// This cannot be atomic, so room is reserved first, and the draft outlives a failure after that.
  void copy_draft() {
    const file_descriptor target(::open(target_.c_str(), O_WRONLY | O_CLOEXEC));
    check(target >= 0);
    check(::fallocate(target, FALLOC_FL_KEEP_SIZE, 0, size_) == 0 || errno == EOPNOTSUPP);

    std::string kept_draft = std::exchange(draft_path_, {});
    const std::string consequence = "; the file is partly overwritten, and its new contents are in " + kept_draft;
    for (off_t copied = 0; copied < size_;) {
      check(::sendfile(target, draft_, &copied, static_cast<std::size_t>(size_ - copied)) > 0, consequence.c_str());
    }
    check(::ftruncate(target, size_) == 0, consequence.c_str());
    check(::fsync(target) == 0, consequence.c_str());
    draft_path_ = std::move(kept_draft);
  }

  std::string target_;
  std::string draft_path_;  ///< removed on destruction, unless it is empty
  file_descriptor draft_;
  off_t size_ = 0;
  bool can_rename_ = true;
};

}  // namespace viewfuse::detail
