#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <complex>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <numeric>
#include <string>
#include <vector>

#include <cuda/std/complex>
#include <viewfuse/io/npy.hpp>
#include <viewfuse/views/reversed.hpp>

namespace fs = std::filesystem;

/// Sees each file that is about to be synced, and gives the error that the sync is to end in, or 0.
static std::function<int(const fs::path&)> before_sync;

/// Stands in for the C library's.
extern "C" int fsync(int descriptor) {
  errno = before_sync ? before_sync(fs::read_symlink("/proc/self/fd/" + std::to_string(descriptor))) : 0;
  return errno != 0 ? -1 : static_cast<int>(syscall(SYS_fsync, descriptor));
}

namespace {

namespace vf = viewfuse;
using namespace std::string_literals;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

auto refuses(const std::string& reason) { return testing::ThrowsMessage<vf::error>(HasSubstr(reason)); }

template <class T, auto R>
std::vector<T> values_of(const vf::host_array<T, R>& array) {
  return std::vector<T>(array.data(), array.data() + array.size());
}

vf::host_array<std::int16_t, 2> counted_shorts(vf::index_t rows, vf::index_t columns) {
  vf::host_array<std::int16_t, 2> array({rows, columns});
  std::iota(array.data(), array.data() + array.size(), 0);
  return array;
}

std::string dictionary(const std::string& descr, const std::string& shape, const std::string& order = "False") {
  return "{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }\n";
}

std::string npy_bytes(const std::string& header, const std::string& data, char version = 1) {
  std::string length{static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  length.resize(version == 1 ? 2 : 4);
  return "\x93NUMPY"s + version + '\0' + length + header + data;
}

/// Makes writes past `bytes` fail, as they do on a full disk.
class file_size_limit {
 public:
  explicit file_size_limit(rlim_t bytes) : handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    getrlimit(RLIMIT_FSIZE, &before_);
    const rlimit limit{bytes, before_.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limit);
  }
  ~file_size_limit() {
    setrlimit(RLIMIT_FSIZE, &before_);
    std::signal(SIGXFSZ, handler_);
  }

 private:
  void (*handler_)(int);
  rlimit before_{};
};

/// Lets root act as another user, whose group has the same number.
class acting_as {
 public:
  explicit acting_as(uid_t user) {
    EXPECT_EQ(setegid(user), 0);
    EXPECT_EQ(seteuid(user), 0);
  }
  ~acting_as() {
    EXPECT_EQ(seteuid(0), 0);
    EXPECT_EQ(setegid(0), 0);
  }
};

struct stat status_of(const fs::path& path) {
  struct stat status{};
  EXPECT_EQ(stat(path.c_str(), &status), 0);
  return status;
}

class npy : public testing::Test {
 protected:
  npy() { fs::create_directory(directory); }
  ~npy() override {
    before_sync = nullptr;
    fs::remove_all(directory);
  }

  void write(const std::string& bytes) const { std::ofstream(path, std::ios::binary) << bytes; }

  std::string contents() const {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  auto files_in_directory() const { return std::distance(fs::directory_iterator(directory), {}); }

  template <class T, std::size_t R>
  vf::host_array<T, R> load(const std::string& header, const std::string& data, char version = 1) const {
    write(npy_bytes(header, data, version));
    return vf::load_npy<T, R>(path);
  }

  auto loading(const std::string& bytes) const {
    return [this, bytes] {
      write(bytes);
      vf::load_npy<std::uint8_t, 1>(path);
    };
  }

  template <class T>
  void expect_round_trip(const std::string& descr) const {
    SCOPED_TRACE(descr);
    vf::host_array<T, 1> saved({2});
    saved.data()[1] = T(1);
    vf::save_npy(path, saved);
    EXPECT_THAT(contents(), HasSubstr("{'descr': '" + descr + "', 'fortran_order': False, 'shape': (2,), }"));
    EXPECT_TRUE(values_of(vf::load_npy<T, 1>(path)) == values_of(saved));
  }

  const fs::path directory = fs::path(testing::TempDir()) / ("viewfuse-npy-" + std::to_string(getpid()));
  const fs::path path = directory / "array.npy";
};

TEST_F(npy, saves_the_documented_layout) {
  vf::save_npy(path, counted_shorts(1, 2));
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (1, 2), }";
  header.resize(117, ' ');
  EXPECT_EQ(contents(), "\x93NUMPY\x01\x00\x76\x00"s + header + "\n\0\0\1\0"s);
}

TEST_F(npy, round_trips_every_dtype) {
  expect_round_trip<bool>("|b1");
  expect_round_trip<std::int8_t>("|i1");
  expect_round_trip<std::int16_t>("<i2");
  expect_round_trip<std::int32_t>("<i4");
  expect_round_trip<long long>("<i8");
  expect_round_trip<std::uint8_t>("|u1");
  expect_round_trip<std::uint16_t>("<u2");
  expect_round_trip<std::uint32_t>("<u4");
  expect_round_trip<std::uint64_t>("<u8");
  expect_round_trip<float>("<f4");
  expect_round_trip<double>("<f8");
  expect_round_trip<std::complex<float>>("<c8");
  expect_round_trip<std::complex<double>>("<c16");
  expect_round_trip<cuda::std::complex<float>>("<c8");
#ifdef VF_HAS_FLOAT16
  expect_round_trip<_Float16>("<f2");
#endif
}

TEST_F(npy, saves_a_lazy_view) {
  vf::save_npy(path, vf::reversed(counted_shorts(2, 3), {1}));
  EXPECT_THAT(values_of(vf::load_npy<std::int16_t, 2>(path)), ElementsAre(2, 1, 0, 5, 4, 3));
}

TEST_F(npy, takes_any_kind_of_path) {
  vf::save_npy(path.c_str(), counted_shorts(2, 3));
  EXPECT_THAT(vf::inspect_npy(path.string()).shape, ElementsAre(2, 3));
  EXPECT_EQ(vf::inspect_npy(std::string_view(path.native())).dtype.name(), "int16");
}

TEST_F(npy, moves_elements_bit_for_bit_under_another_dtype) {
  write(npy_bytes(dictionary("'>f4'", "(1,)"), "\x3f\x80\0\0"s));
  const auto words = vf::load_npy<std::uint32_t, 1>(path, vf::npy_dtype_of<float>);
  EXPECT_THAT(values_of(words), ElementsAre(0x3f800000));
  vf::save_npy(path, words, vf::npy_dtype_of<float>);
  EXPECT_THAT(values_of(vf::load_npy<float, 1>(path)), ElementsAre(1.0F));

  EXPECT_THAT([&] { vf::save_npy(path, words, vf::npy_dtype_of<double>); }, refuses("float64 cannot stand for"));
  EXPECT_THAT(([&] { vf::load_npy<std::uint8_t, 1>(path, vf::npy_dtype_of<float>); }),
              refuses("float32 cannot stand for"));
}

TEST_F(npy, reads_versions_1_to_3) {
  for (const char version : {'\1', '\2', '\3'}) {
    EXPECT_THAT(values_of(load<std::uint8_t, 1>(dictionary("'|u1'", "(2,)"), "\7\6", version)), ElementsAre(7, 6));
  }
}

TEST_F(npy, reads_headers_of_other_writers) {
  for (const char* header : {
           "{'shape': (2,), 'fortran_order': False, 'descr': '|u1'}",
           "{'descr': '|u1', 'fortran_order': False, 'shape': (2L,), }",
           R"({"fortran_order":True,"descr":"<u1","shape":(2,)})",
           " { 'descr' : 'u1' ,\n\t'fortran_order' : False , 'shape' : ( 2 , ) , }   \r\n",
       }) {
    EXPECT_THAT(values_of(load<std::uint8_t, 1>(header, "\7\6")), ElementsAre(7, 6)) << header;
  }
}

TEST_F(npy, reads_column_major_files) {
  const auto array = load<std::uint8_t, 3>(dictionary("'|u1'", "(2, 3, 2)", "True"), "\0\1\2\3\4\5\6\7\10\11\12\13"s);
  EXPECT_EQ(array.shape(), (vf::index<3>{2, 3, 2}));
  EXPECT_THAT(values_of(array), ElementsAre(0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11));
  EXPECT_EQ((load<std::int16_t, 2>(dictionary("'<i2'", "(0, 3)", "True"), "").shape()), (vf::index<2>{0, 3}));
}

TEST_F(npy, reads_big_endian_files) {
  EXPECT_THAT(values_of(load<std::int32_t, 1>(dictionary("'>i4'", "(2,)"), "\1\2\3\4\xff\xff\xff\xfe")),
              ElementsAre(0x01020304, -2));
  EXPECT_THAT(values_of(load<std::complex<float>, 1>(dictionary("'>c8'", "(1,)"), "\x3f\x80\0\0\xc0\0\0\0"s)),
              ElementsAre(std::complex<float>(1, -2)));
}

TEST_F(npy, makes_every_byte_a_valid_bool) {
  const auto flags = load<bool, 1>(dictionary("'|b1'", "(3,)"), "\0\1\x80"s);
  EXPECT_EQ(std::memcmp(flags.data(), "\0\1\1", 3), 0);
}

TEST_F(npy, round_trips_scalars_and_empty_arrays) {
  vf::save_npy(path, load<std::uint8_t, 0>(dictionary("'|u1'", "()"), "\7"));
  EXPECT_THAT(values_of(vf::load_npy<std::uint8_t, 0>(path)), ElementsAre(7));
  vf::save_npy(path, load<std::int16_t, 2>(dictionary("'<i2'", "(0, 3)"), ""));
  EXPECT_EQ((vf::load_npy<std::int16_t, 2>(path).shape()), (vf::index<2>{0, 3}));
}

TEST_F(npy, reads_the_first_of_several_arrays_in_one_file) {
  const std::string header = dictionary("'|u1'", "(1,)");
  EXPECT_THAT(values_of(load<std::uint8_t, 1>(header, "\1" + npy_bytes(header, "\2"))), ElementsAre(1));
}

TEST_F(npy, refuses_a_file_cut_at_any_length) {
  const std::string whole = npy_bytes(dictionary("'|u1'", "(3,)"), "abc");
  for (std::size_t length = 0; length < whole.size(); ++length) {
    EXPECT_THAT(loading(whole.substr(0, length)), refuses(length < 6 ? "not a .npy file" : "truncated")) << length;
  }
}

TEST_F(npy, refuses_sizes_before_allocating) {
  const auto with_shape = [&](const char* shape) { return loading(npy_bytes(dictionary("'|u1'", shape), "abc")); };
  EXPECT_THAT(with_shape("(1000000000000000,)"), refuses("needs 1000000000000000 bytes, but 3 are left"));
  EXPECT_THAT(with_shape("(4294967296, 4294967296)"), refuses("overflows"));
  EXPECT_THAT(with_shape("(0, 4294967296, 4294967296)"), refuses("overflows"));
  EXPECT_THAT(with_shape("(9223372036854775808,)"), refuses("overflows"));
  EXPECT_THAT(with_shape("(-1,)"), refuses("negative"));
  EXPECT_THAT(loading("\x93NUMPY\2\0\xff\xff\xff\xff"s), refuses("4294967295 characters is over the limit"));
}

TEST_F(npy, caps_the_header_at_10000_characters) {
  std::string header = dictionary("'|u1'", "(1,)");
  header.resize(10'000, ' ');
  EXPECT_THAT(values_of(load<std::uint8_t, 1>(header, "\7")), ElementsAre(7));
  EXPECT_THAT(loading(npy_bytes(header + ' ', "\7")), refuses("limit of 10000"));
}

TEST_F(npy, refuses_other_formats_by_name) {
  const auto with_descr = [&](const char* descr) { return loading(npy_bytes(dictionary(descr, "(0,)"), "")); };
  EXPECT_THAT(with_descr("'|O'"), refuses("object"));
  EXPECT_THAT(with_descr("[('x', '<f4'), ('y', '<f4')]"), refuses("structured"));
  EXPECT_THAT(with_descr("'|V8'"), refuses("void"));
  EXPECT_THAT(with_descr("'<U5'"), refuses("string"));
  EXPECT_THAT(with_descr("'|S5'"), refuses("string"));
  EXPECT_THAT(with_descr("'<M8[ns]'"), refuses("'M8[ns]' is not supported"));
  EXPECT_THAT(with_descr("'<f16'"), refuses("'f16' is not supported"));
  EXPECT_THAT(with_descr("''"), refuses("'' is not supported"));
  EXPECT_THAT(loading("PK\3\4 and the rest of an archive"), refuses(".npz"));
  EXPECT_THAT(loading("P5 2 2 255 abcd"), refuses("not a .npy file"));
  EXPECT_THAT(loading(npy_bytes(dictionary("'|u1'", "(0,)"), "", 4)), refuses("version 4.0"));
}

TEST_F(npy, refuses_malformed_headers) {
  for (const auto& [header, reason] : std::vector<std::pair<std::string, std::string>>{
           {"", "expected {"},
           {"{'descr", "closing quote"},
           {"{'descr': '|u1' 'shape': (0,)}", "expected }"},
           {"{'descr': '|u1', 'shape': (0,)}", "lacks 'fortran_order'"},
           {"{'descr': '|u1', 'fortran_order': False}", "lacks 'shape'"},
           {"{'fortran_order': False, 'shape': (0,)}", "lacks 'descr'"},
           {"{'shape': (0,), 'shape': (0,)}", "repeated key 'shape'"},
           {"{'colour': 'red'}", "key 'colour'"},
           {dictionary("'|u1'", "(0,)", "0"), "True or False"},
           {dictionary("'|u1'", "(,)"), "an extent"},
           {dictionary("'|u1'", "(1.5,)"), "expected )"},
           {dictionary("'|u1'", "(0,)") + "x", "the end"},
       }) {
    EXPECT_THAT(loading(npy_bytes(header, "")), refuses(reason)) << header;
  }
}

TEST_F(npy, names_both_sides_of_a_mismatch) {
  vf::save_npy(path, counted_shorts(2, 3));
  EXPECT_THAT(([&] { vf::load_npy<std::uint8_t, 3>(path); }),
              testing::ThrowsMessage<vf::error>(AllOf(HasSubstr(path.string()), HasSubstr("holds int16 of rank 2"),
                                                      HasSubstr("uint8 of rank 3 was asked for"))));
  EXPECT_THAT(([&] { vf::load_npy<std::int16_t, 1>(path); }), refuses("int16 of rank 1 was asked for"));
  EXPECT_THAT(([&] { vf::load_npy<std::uint16_t, 2>(path); }), refuses("uint16 of rank 2 was asked for"));
}

TEST_F(npy, refuses_paths_that_are_not_files) {
  EXPECT_THAT([&] { vf::inspect_npy(path); }, refuses(path.string() + ": No such file"));
  EXPECT_THAT([&] { vf::inspect_npy(directory); }, refuses("not a regular file"));
  EXPECT_THAT([&] { vf::save_npy(directory / "absent/a.npy", counted_shorts(1, 1)); }, refuses("No such file"));
  ASSERT_EQ(mkfifo(path.c_str(), 0600), 0);
  EXPECT_THAT([&] { vf::save_npy(path, counted_shorts(1, 1)); }, refuses("not a regular file"));
  EXPECT_TRUE(fs::is_fifo(path));
}

TEST_F(npy, a_full_disk_throws_and_leaves_the_old_file_whole) {
  vf::save_npy(path, counted_shorts(2, 3));
  const std::string before = contents();
  // The small array fails only when it is flushed, the large one while it is written.
  for (const vf::index_t rows : {1, 300}) {
    const auto saving = [&] {
      const file_size_limit limit(200);
      vf::save_npy(path, counted_shorts(rows, 100));
    };
    EXPECT_THAT(saving, refuses("save_npy: " + path.string()));
    EXPECT_EQ(contents(), before);
    EXPECT_EQ(files_in_directory(), 1);
  }
}

TEST_F(npy, replacing_keeps_links_and_permissions) {
  const auto private_to_owner = fs::perms::owner_read | fs::perms::owner_write;
  const fs::path link = directory / "link.npy";
  write("old");
  fs::permissions(path, private_to_owner);
  fs::create_symlink(path.filename(), link);

  vf::save_npy(link, counted_shorts(2, 3));
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_THAT(vf::inspect_npy(path).shape, ElementsAre(2, 3));
  EXPECT_EQ(fs::status(path).permissions(), private_to_owner);
  EXPECT_EQ(files_in_directory(), 2);
}

TEST_F(npy, saves_through_a_chain_of_dangling_links) {
  const fs::path first = directory / "first.npy";
  fs::create_directories(directory / "deep/down");
  fs::create_directory_symlink("deep/down", directory / "shortcut");
  fs::create_symlink("shortcut/second.npy", first);
  fs::create_symlink("../third.npy", directory / "deep/down/second.npy");  // from where it lies, not from the shortcut
  fs::create_symlink(fs::absolute(path), directory / "deep/third.npy");

  vf::save_npy(first, counted_shorts(2, 3));
  EXPECT_TRUE(fs::is_symlink(first));
  EXPECT_THAT(vf::inspect_npy(path).shape, ElementsAre(2, 3));
}

TEST_F(npy, refuses_links_that_lead_nowhere) {
  const auto saving = [&] { vf::save_npy(path, counted_shorts(1, 1)); };
  fs::create_symlink(path.filename(), path);
  EXPECT_THAT(saving, refuses("symbolic links"));
  fs::remove(path);
  fs::create_symlink("absent/a.npy", path);
  EXPECT_THAT(saving, refuses("No such file"));
  EXPECT_TRUE(fs::is_symlink(path));
  EXPECT_EQ(files_in_directory(), 1);
}

TEST_F(npy, refuses_a_path_with_a_nul) {
  vf::save_npy(path, counted_shorts(2, 3));
  const std::string longer = path.string() + "\0.other"s;
  EXPECT_THAT([&] { vf::save_npy(longer, counted_shorts(1, 1)); },
              refuses(path.string() + ": the path goes on after a NUL"));
  EXPECT_THAT([&] { vf::inspect_npy(longer); }, refuses("NUL"));
  EXPECT_THAT(([&] { vf::load_npy<std::int16_t, 2>(fs::path(longer)); }), refuses("NUL"));
  EXPECT_THAT(vf::inspect_npy(path).shape, ElementsAre(2, 3));
}

TEST_F(npy, syncs_the_directory_after_the_rename) {
  std::vector<bool> saved_at_sync;
  before_sync = [&](const fs::path& synced) {
    if (fs::equivalent(synced, directory)) saved_at_sync.push_back(fs::exists(path));
    return 0;
  };
  vf::save_npy(path, counted_shorts(2, 3));
  EXPECT_THAT(saved_at_sync, ElementsAre(true));
}

TEST_F(npy, reports_a_failed_sync_of_the_directory_unless_it_has_none) {
  const auto saving = [&] { vf::save_npy(path, counted_shorts(2, 3)); };
  before_sync = [](const fs::path& synced) { return fs::is_directory(synced) ? EINVAL : 0; };
  EXPECT_NO_THROW(saving());
  before_sync = [](const fs::path& synced) { return fs::is_directory(synced) ? EIO : 0; };
  EXPECT_THAT(saving, refuses("saved, but a crash may undo that"));
}

TEST_F(npy, every_hard_link_gets_the_new_contents) {
  const fs::path other_name = directory / "other.npy";
  write("old");
  fs::create_hard_link(path, other_name);
  for (const vf::index_t rows : {300, 2}) {
    vf::save_npy(other_name, counted_shorts(rows, 100));
    EXPECT_EQ(values_of(vf::load_npy<std::int16_t, 2>(path)), values_of(counted_shorts(rows, 100)));
    EXPECT_EQ(fs::file_size(path), 128 + rows * 200);
  }
  EXPECT_EQ(files_in_directory(), 2);
}

TEST_F(npy, a_full_disk_leaves_a_hard_linked_file_whole) {
  write("old");
  fs::create_hard_link(path, directory / "other.npy");
  const auto saving = [&] {
    const file_size_limit limit(200);
    vf::save_npy(path, counted_shorts(300, 100));
  };
  EXPECT_THAT(saving, refuses("save_npy"));
  EXPECT_EQ(contents(), "old");
  EXPECT_EQ(files_in_directory(), 2);
}

TEST_F(npy, a_failure_while_overwriting_keeps_the_draft) {
  write("old");
  fs::create_hard_link(path, directory / "other.npy");
  fs::path draft;
  before_sync = [&](const fs::path& synced) {
    if (fs::equivalent(synced, path)) return EIO;
    draft = synced;
    return 0;
  };
  EXPECT_THAT([&] { vf::save_npy(path, counted_shorts(2, 3)); },
              refuses("its new contents are in " + directory.string()));
  EXPECT_THAT(vf::inspect_npy(draft).shape, ElementsAre(2, 3));
}

TEST_F(npy, replacing_keeps_extended_attributes) {
  write("old");
  if (setxattr(path.c_str(), "user.origin", "scanner", 7, 0) != 0) GTEST_SKIP() << "this file system has none";
  vf::save_npy(path, counted_shorts(2, 3));
  EXPECT_EQ(getxattr(path.c_str(), "user.origin", nullptr, 0), 7);
  EXPECT_THAT(vf::inspect_npy(path).shape, ElementsAre(2, 3));
}

/// The file belongs to `owner`, in a directory that all may write.
class npy_of_another_user : public npy {
 protected:
  static constexpr uid_t owner = 1001;
  static constexpr gid_t team = 1002;
  static constexpr uid_t colleague = team;

  void SetUp() override {
    write("old");
    if (chown(path.c_str(), owner, team) != 0) GTEST_SKIP() << "only root can give a file away";
    fs::permissions(directory, fs::perms::all);
    fs::permissions(path, fs::perms{0660});
  }

  void expect_only_new_contents() const {
    EXPECT_THAT(vf::inspect_npy(path).shape, ElementsAre(2, 3));
    EXPECT_EQ(status_of(path).st_uid, owner);
    EXPECT_EQ(status_of(path).st_gid, team);
    EXPECT_EQ(fs::status(path).permissions(), fs::perms{0660});
    EXPECT_EQ(files_in_directory(), 1);
  }

  void save_as(uid_t user) const {
    const acting_as acting(user);
    vf::save_npy(path, counted_shorts(2, 3));
  }
};

TEST_F(npy_of_another_user, stays_theirs_when_root_saves) {
  std::ifstream earlier_reader(path);
  save_as(0);
  expect_only_new_contents();
  EXPECT_EQ(earlier_reader.get(), 'o') << "it was overwritten, where it could be replaced at once";
}

TEST_F(npy_of_another_user, stays_theirs_when_a_colleague_saves) {
  save_as(colleague);
  expect_only_new_contents();
}

TEST_F(npy_of_another_user, keeps_a_group_that_its_owner_is_not_in) {
  save_as(owner);
  expect_only_new_contents();
}

TEST_F(npy_of_another_user, is_refused_to_one_who_may_not_write_it) {
  fs::permissions(path, fs::perms{0640});
  EXPECT_THAT([&] { save_as(colleague); }, refuses("Permission denied"));
  EXPECT_EQ(contents(), "old");
}

TEST_F(npy_of_another_user, may_be_made_in_a_directory_that_cannot_be_read) {
  fs::remove(path);
  fs::permissions(directory, fs::perms{0733});
  save_as(colleague);
  EXPECT_THAT(vf::inspect_npy(path).shape, ElementsAre(2, 3));
}

}  // namespace
