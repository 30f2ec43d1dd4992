// Checks a view's planned kernel against its element access, and times it beside a copy of as many bytes.
#pragma once

#include "../harness.hpp"

namespace bench {

template <class Destination, class Source>
void run_assignment(const std::string& name, const Destination& destination, const Source& source, index_t bytes_read) {
  vf::collect_into(destination, source);
  check(name, destination, vf::adapt(source));
  report_copy(name, bytes_read + bytes_in(destination));
  report(name, "viewfuse", [&] { vf::collect_into(destination, source); });
}

template <class V>
void run_view(const std::string& name, const V& v, index_t bytes_read) {
  run_assignment(name, array<vf::element_t<V>, vf::rank_v<V>>(v.shape()), v, bytes_read);
}

}  // namespace bench
