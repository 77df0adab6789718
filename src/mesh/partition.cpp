// Giving each rank its part of a mesh.
#include "kiln/partition.hpp"

#include <utility>

#include "comm/together.hpp"
#include "kiln/fem/meshes.hpp"
#include "mesh/box.hpp"
#include "mesh/pieces.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// The whole as a part of itself. The vertices that elements of different parts have are named.
meshing::Part as_part(const Mesh& mesh, std::span<const std::int32_t> assignment) {
  const meshing::Skeleton& whole = *mesh.state().topology;
  meshing::Part part;
  for (const ElementBlock& block : whole.blocks) part.whole_counts.push_back(block.count);
  part.whole_elements.resize(assignment.size());
  std::iota(part.whole_elements.begin(), part.whole_elements.end(), 0);
  part.vertex_names.assign(whole.vertex_count, -1);
  std::vector<std::int32_t> last(whole.vertex_count, -1);
  for (std::int32_t element = 0; element < std::ssize(assignment); ++element) {
    for (const std::int32_t vertex : whole.vertices[element]) {
      if (last[vertex] >= 0 && last[vertex] != assignment[element])
        part.vertex_names[vertex] = vertex;
      last[vertex] = assignment[element];
    }
  }
  return part;
}

}  // namespace

Mesh Mesh::partitioned(const Comm& comm) const {
  require(part() == nullptr, "this mesh is a part of another already");
  if (comm.size() == 1) return *this;
  std::vector<std::string> messages(comm.size());
  if (comm.rank() == 0) {
    const std::vector<std::int32_t> assignment = assign_elements(*this, comm.size());
    std::vector<meshing::Arrays> pieces =
        meshing::cut(*state_, as_part(*this, assignment), assignment, comm.size());
    for (int rank = 0; rank < comm.size(); ++rank) {
      messages[rank] = meshing::pack(std::exchange(pieces[rank], {}));
    }
  }
  messages = meshing::exchange_pieces(comm, messages);
  return meshing::finish(meshing::unpack(messages.front(), comm));
}

Mesh Mesh::partitioned(const Comm& comm, int refinements) const {
  require(refinements >= 0, "a mesh cannot be refined {} times", refinements);
  constexpr std::int64_t enough_on_a_rank = 256;
  const bool is_root = comm.rank() == 0;
  Mesh mesh = *this;
  for (; refinements > 0; --refinements) {
    if (comm.total(is_root ? mesh.element_count() : 0) >= enough_on_a_rank * comm.size()) break;
    if (is_root) mesh = mesh.refined();
  }
  mesh = mesh.partitioned(comm);
  for (; refinements > 0; --refinements) mesh = mesh.refined();
  return mesh;
}

Mesh Mesh::open(const std::string& spec) { return open(spec, Comm()); }

Mesh Mesh::open(const std::string& spec, const Comm& comm) {
  const std::vector<std::int64_t> counts = box_counts(spec);
  if (!counts.empty()) return meshing::tensor_box(counts, comm);
  if (comm.size() == 1) return read(spec);
  Mesh whole = box(1, 1);
  comm::together(comm, [&] {
    if (comm.rank() == 0) whole = read(spec);
  });
  return whole.partitioned(comm);
}

Mesh fe::read_mesh(const std::string& path, const Comm& comm) {
  return Mesh::open(path, comm).with_ghosts();
}

}  // namespace kiln
