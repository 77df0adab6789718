#include "solve/joins.hpp"

#include <algorithm>

#include "cli/command.hpp"
#include "kiln/comm.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

/// The faces for which the user gave a condition, in order.
std::vector<Face> named_faces(const std::vector<Condition>& conditions) {
  std::vector<Face> named;
  for (const Condition& condition : conditions) {
    if (condition.is_default) continue;
    named.insert(named.end(), condition.faces.begin(), condition.faces.end());
  }
  std::sort(named.begin(), named.end());
  return named;
}

/// The links that have one of `faces` on any rank, in order.
std::vector<std::int64_t> links_of(const std::vector<Face>& faces, const Mesh& mesh) {
  std::vector<std::int64_t> links;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) {
      if (std::ranges::binary_search(faces, tied.face)) links.push_back(tied.link);
    }
  }
  links = mesh.comm().all_gather(links);
  std::sort(links.begin(), links.end());
  return links;
}

}  // namespace

Joins join_periodic_faces(const Mesh& mesh, std::vector<Condition>& conditions) {
  Joins joins{.boundary = {mesh.boundary_faces().begin(), mesh.boundary_faces().end()}};
  if (mesh.periodic_pairs().empty()) return joins;
  const std::vector<Face> named = named_faces(conditions);
  const std::vector<std::int64_t> cut = links_of(named, mesh);
  std::vector<Face> inside;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    std::array<std::int64_t, 3> counts{};
    auto& [unmatched, insulated, joined] = counts;
    for (const PeriodicFace& tied : pair.faces) {
      if (std::ranges::binary_search(named, tied.face)) continue;
      if (tied.link < 0) {
        ++unmatched;
      } else if (std::ranges::binary_search(cut, tied.link)) {
        ++insulated;
      } else {
        ++joined;
        joins.faces.push_back(tied);
        inside.push_back(tied.face);
      }
    }
    mesh.comm().reduce(counts);
    const auto& [source, copy] = pair.names;
    if (unmatched > 0) {
      refuse(
          "{} is a periodic copy of {}, but the elements' faces on the two do not match, so they "
          "cannot be joined. Mesh both alike (transfinite tetrahedra may cut them along different "
          "diagonals), or give them a condition",
          copy, source);
    }
    if (insulated > 0 && mesh.comm().rank() == 0) {
      cli::note(fmt::format(
          "kiln: note: {} is a periodic copy of {}, but where a condition names one of them they "
          "are not joined, and the other is insulated",
          copy, source));
    }
    if (joined > 0) joins.pairs.push_back(pair.names);
  }

  std::sort(inside.begin(), inside.end());
  const auto is_inside = [&](Face face) { return std::ranges::binary_search(inside, face); };
  std::erase_if(joins.boundary, is_inside);
  if (!conditions.empty() && conditions[0].is_default) {
    conditions[0].faces = joins.boundary;
    if (mesh.comm().total(std::ssize(joins.boundary)) == 0) conditions.clear();
  }
  return joins;
}

}  // namespace kiln::solve
