// Work that is large enough for OpenMP, on each path that the CPU has.
#pragma once

#include <viewfuse/reduce.hpp>
#include <viewfuse/viewfuse.hpp>

/// Whether every result is right.
inline bool does_large_job() {
  namespace vf = viewfuse;
  constexpr vf::index_t side = 512;
  constexpr vf::index_t size = side * side;
  const auto x = vf::collect(vf::iota(size) | vf::reshaped({side, side}));
  const auto planned = vf::collect(vf::permuted(x));
  const auto opaque_rule = [](vf::index<2> i) { return vf::index<2>{i[1], i[0]}; };
  const auto by_elements = vf::collect(vf::remapped(x, {side, side}, opaque_rule));
  return planned(side - 1, 0) == side - 1 && by_elements(side - 1, 0) == side - 1 &&
         vf::sum(planned)() == size * (size - 1) / 2;
}
