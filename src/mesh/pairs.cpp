// Giving a mesh periodic pairs, and taking them away.
#include <set>
#include <utility>

#include "mesh/cell_map.hpp"
#include "mesh/links.hpp"
#include "mesh/pieces.hpp"
#include "mesh/plane.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// A face of a group that is to be periodic, as all ranks see it.
struct Candidate {
  Face face;
  int rank = 0;
  Shape shape = Shape::point;
  bool is_free = false;  ///< On the boundary, and in no pair yet.
  std::array<Position, 4> corners{};
  double size = 0;

  [[nodiscard]] int count() const { return static_cast<int>(fe::orientations(shape)[0].size()); }
  [[nodiscard]] Position centre() const {
    return 1.0 / count() * (corners[0] + corners[1] + corners[2] + corners[3]);
  }
};

std::vector<Candidate> gather_faces(const Mesh& mesh, std::string_view name) {
  const Arrays& arrays = mesh.state();
  std::set<Face> taken;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) taken.insert(tied.face);
  }
  std::vector<Candidate> faces;
  for (const Face face : mesh.face_group(name).faces) {
    const fe::Entity& facet = arrays.topology->facet(face);
    const bool is_free =
        !taken.contains(face) && std::ranges::binary_search(mesh.boundary_faces(), face);
    Candidate& added = faces.emplace_back(Candidate{face, mesh.comm().rank(), facet.type, is_free});
    const ElementMap element(arrays, face.element);
    for (int i = 0; i < added.count(); ++i) {
      added.corners[i] = arrays.to_space(element.nodes()[element.kind.corners[facet.vertices[i]]]);
    }
    added.size = mesh.dimension() == 1 ? length(element.centre().tangents[0]) : Bounds::far;
    for (int i = 1; i < added.count(); ++i) {
      added.size = std::min(added.size, length(added.corners[i] - added.corners[0]));
    }
  }
  faces = mesh.comm().all_gather(faces);
  require(!faces.empty() && std::ranges::all_of(faces, &Candidate::is_free),
          "the group '{}' cannot be made periodic: it needs faces, all on the boundary and none "
          "periodic already",
          name);
  return faces;
}

Position mean_centre(std::span<const Candidate> faces) {
  Position sum{};
  for (const Candidate& face : faces) sum = sum + face.centre();
  return 1.0 / static_cast<double>(faces.size()) * sum;
}

/// The turn that lays the corners of `copy` on those of `image`, or -1.
int turn_between(const Candidate& image, const Candidate& copy, double reach) {
  if (image.shape != copy.shape) return -1;
  std::vector<int> places(copy.count(), -1);
  for (int i = 0; i < copy.count(); ++i) {
    for (int j = 0; j < copy.count(); ++j) {
      if (length(copy.corners[i] - image.corners[j]) <= reach) places[i] = j;
    }
  }
  return turn_to(copy.shape, places);
}

}  // namespace
}  // namespace kiln::meshing

namespace kiln {

Mesh Mesh::with_periodic(std::string_view source, std::string_view copy,
                         const std::function<Position(const Position&)>& map) const {
  using namespace meshing;
  std::vector<Candidate> images = gather_faces(*this, source);
  const std::vector<Candidate> copies = gather_faces(*this, copy);
  require(images.size() == copies.size(), "'{}' has {} faces and '{}' has {}, so they do not match",
          source, images.size(), copy, copies.size());
  const Position shift = mean_centre(copies) - mean_centre(images);
  std::vector<Position> centres;
  for (Candidate& image : images) {
    for (Position& corner : std::span(image.corners).first(image.count())) {
      corner = map ? map(corner) : corner + shift;
    }
    centres.push_back(image.centre());
    require(std::isfinite(length(centres.back())), "the map of '{}' is not finite", source);
  }
  std::vector<std::int32_t> all(centres.size());
  std::iota(all.begin(), all.end(), 0);
  const PlaceFinder finder(all, centres);

  std::int64_t link = 0;
  for (const PeriodicPair& pair : periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) link = std::max(link, tied.link + 1);
  }
  comm().reduce(std::span(&link, 1), Comm::Op::max);
  PeriodicPair pair{{std::string(source), std::string(copy)}};
  for (const Candidate& face : copies) {
    const double reach = 1e-3 * face.size;
    const std::int32_t found = finder.find(face.centre(), reach);
    const int turn = found < 0 ? -1 : turn_between(images[found], face, reach);
    require(
        turn >= 0 && std::exchange(images[found].is_free, false) &&
            std::pair(face.rank, face.face) != std::pair(images[found].rank, images[found].face),
        "the face of '{}' at {} is no copy of another of '{}'; mesh the two alike, as Gmsh's "
        "Periodic does, and give the map between them if it is no translation",
        copy, describe(face.centre(), state()), source);
    if (images[found].rank == comm().rank()) pair.faces.push_back({images[found].face, link, 0, 0});
    if (face.rank == comm().rank()) pair.faces.push_back({face.face, link, turn, 1});
    ++link;
  }
  Arrays arrays = *state_;
  arrays.periodic_pairs.push_back(std::move(pair));
  return arrays.topology->has_ghosts() ? finish(add_ghosts(arrays)) : reshaped(std::move(arrays));
}

Mesh Mesh::without_periodic(std::span<const Face> faces) const {
  if (periodic_pairs().empty()) return *this;
  const std::set<Face> named(faces.begin(), faces.end());
  std::vector<std::int64_t> links;
  for (const PeriodicPair& pair : periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) {
      if (tied.link >= 0 && named.contains(tied.face)) links.push_back(tied.link);
    }
  }
  links = comm().all_gather(links);
  meshing::sort_distinct(links);
  meshing::Arrays arrays = *state_;
  arrays.periodic_pairs.clear();
  for (PeriodicPair pair : periodic_pairs()) {
    std::erase_if(pair.faces, [&](const PeriodicFace& tied) {
      return named.contains(tied.face) || std::ranges::binary_search(links, tied.link);
    });
    if (comm().total(std::ssize(pair.faces)) > 0) arrays.periodic_pairs.push_back(std::move(pair));
  }
  return meshing::reshaped(std::move(arrays));
}

}  // namespace kiln
