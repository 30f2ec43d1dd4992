// A struct that holds arrays goes into a kernel of your own, and an array of structs splits into its fields.

#include <boost/hana/define_struct.hpp>

#include <viewfuse/soa.hpp>

#include "example.hpp"

using examples::array_of, examples::check_elements;

struct node {
  BOOST_HANA_DEFINE_STRUCT(node, (float, x), (float, fx));
};

template <class Nodes>
struct elastic_body {
  BOOST_HANA_DEFINE_STRUCT(elastic_body, (Nodes, nodes), (float, stiffness));
};

#ifdef __CUDACC__
template <class Nodes>
__global__ void add_spring_forces(elastic_body<Nodes> body) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < body.nodes.size()) body.nodes(i).fx -= body.stiffness * body.nodes(i).x;
}

void pull_back(const elastic_body<vf::device_array<node, 1>>& body) {
  const auto blocks = static_cast<unsigned>((body.nodes.size() + 255) / 256);
  add_spring_forces<<<blocks, 256>>>(vf::adapt(body));
}
#endif

void pull_back(const elastic_body<vf::host_array<node, 1>>& body) {
  for (vf::index_t i = 0; i < body.nodes.size(); ++i) body.nodes(i).fx -= body.stiffness * body.nodes(i).x;
}

template <class Space>
void structs_of_arrays() {
  const auto nodes = array_of<Space>({3}, {node{1, 0}, node{2, 0}, node{3, 10}});
  pull_back(elastic_body<vf::array<node, 1, Space>>{nodes, 2});

  const auto x = vf::field(nodes, &node::x);
  vf::collect_into(x, x + 0.5 * vf::field(nodes, &node::fx));  // leaves fx alone

  const auto columns = vf::split(nodes);  // one kernel, one array a member
  check_elements(boost::hana::at_c<0>(columns), {0, 0, 5});
  check_elements(boost::hana::at_c<1>(columns), {-2, -4, 4});

  vf::collect_into(nodes, vf::joined<node>(columns) | vf::reversed);  // and one kernel back

  const node first = vf::to_host(nodes)(0);
  examples::check(first.x == 5 && first.fx == 4);
}

int main() {
  return examples::run([]<class Space>(Space) { structs_of_arrays<Space>(); });
}
