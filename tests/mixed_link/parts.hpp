// What a .cpp file offers to a .cu file. Both are built without optimisation and instantiate the same templates, so the
// linker keeps one copy of each, from whichever comes first.
#pragma once

#include <viewfuse/viewfuse.hpp>

template <class Space>
using matrix = viewfuse::array<int, 2, Space>;
template <class Space>
using transposed = viewfuse::permuted_view<matrix<Space>>;

transposed<viewfuse::host> make_host_view(int side);
transposed<viewfuse::device> make_device_view(int side);
matrix<viewfuse::host> collect_on_host(const transposed<viewfuse::host>& view);
matrix<viewfuse::host> download(const matrix<viewfuse::device>& array);
