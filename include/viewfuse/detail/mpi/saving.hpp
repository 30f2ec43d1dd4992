// Writes a sharded array to one .npy file, on a file system that all ranks share.
#pragma once

#include <optional>
#include <viewfuse/detail/file/npy_file.hpp>
#include <viewfuse/detail/mpi/shard.hpp>

namespace viewfuse::detail {

/// A draft that another process has made.
class shared_draft : public file {
 public:
  shared_draft(const file_path& target, const std::string& draft)
      : file("save_npy", target), descriptor_(::open(draft.c_str(), O_WRONLY | O_CLOEXEC)) {
    check(descriptor_ >= 0, "; all ranks must see one file system");
  }

  void write(const shard& source, index_t data_start) const {
    const excerpt part(source.shape, source.own.box);
    const index_t bytes = source.element_bytes;
    part.for_each_run(0, part.size(), [&](const excerpt::run& r) {
      write_at(descriptor_, data_start + r.in_array * bytes, source.own.data + r.in_excerpt * bytes, r.length * bytes);
    });
    check(::fsync(descriptor_) == 0);
  }

 private:
  file_descriptor descriptor_;
};

/// Rank 0 makes the draft, and replaces the file once every rank has written its block.
template <class Demand = on_demand>
void save_shards(const file_path& path, const shard& source, npy_dtype dtype) {
  const team& ranks = *source.ranks;
  std::optional<npy_writer<Demand>> writer;
  ranks.together("save_npy", [&](claims& own) {
    own.arguments.add(source.number);
    const index_t bytes = box_size(whole_box(source.shape)) * source.element_bytes;
    if (ranks.rank == 0) writer.emplace(path, npy_header{dtype, {source.shape.begin(), source.shape.end()}}, bytes);
  });
  std::string draft = writer ? writer->draft_path() : "";
  index_t data_start = writer ? writer->data_start() : 0;
  ranks.share(draft, 0);
  MPI_Bcast(&data_start, 1, MPI_INT64_T, 0, ranks.comm);
  ranks.together("save_npy", [&](claims& /*none*/) {
    if (source.own.data != nullptr) shared_draft(path, draft).write(source, data_start);
  });
  ranks.together("save_npy", [&](claims& /*none*/) {
    if (writer) writer->commit();
  });
}

}  // namespace viewfuse::detail
