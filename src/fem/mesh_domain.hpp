#pragma once
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>

#include "form/symbol.hpp"
#include "kiln/locate.hpp"
#include "kiln/restriction.hpp"
#include "mesh/dof_map.hpp"

namespace kiln::fem {

/// A mesh, with what all spaces and forms on it share. It holds no space and no expression.
class MeshDomain : public form::Domain {
 public:
  /// The one that a mesh and its copies have, for as long as anything holds it.
  [[nodiscard]] static std::shared_ptr<const MeshDomain> of(const Mesh& mesh);
  explicit MeshDomain(Mesh mesh);

  [[nodiscard]] const Mesh& mesh() const noexcept { return mesh_; }
  [[nodiscard]] const Locator& locator() const;
  /// Over the elements and ghosts. It is made again only if nothing holds the last.
  [[nodiscard]] std::shared_ptr<const meshing::DofMap> map(fe::Family family, int order,
                                                           bool is_periodic) const;

  /// The element whose DoFs are `Mesh::nodes_of`.
  [[nodiscard]] const fe::Element& geometry_element(Shape shape) const;
  /// `Mesh::coordinates`, uploaded once for each device.
  [[nodiscard]] Buffer<double> coordinates(const Device& device) const;
  /// Into those, with `space_dimension` components, and joined to no other rank: of one of
  /// `Mesh::blocks`, which is made once, or of any elements and ghosts of one shape.
  [[nodiscard]] Restriction restriction(const Device& device, int block) const;
  [[nodiscard]] Restriction restriction(const Device& device, Shape shape,
                                        std::span<const std::int32_t> elements) const;
  /// The same from the elements' nodes, in whatever order the caller has given them.
  [[nodiscard]] Restriction restriction_of_nodes(const Device& device, Shape shape,
                                                 std::span<const std::int32_t> nodes) const;

 private:
  Mesh mesh_;
  mutable std::mutex mutex_;
  mutable std::optional<Locator> locator_;
  mutable std::map<meshing::DofMap::Options, std::weak_ptr<const meshing::DofMap>> maps_;
  mutable std::map<std::string, Buffer<double>> coordinates_;
  mutable std::map<std::pair<std::string, int>, Restriction> restrictions_;
};

/// Every `form::Domain` is one.
[[nodiscard]] inline const MeshDomain& domain_of(const form::Domain& domain) {
  return static_cast<const MeshDomain&>(domain);
}

[[nodiscard]] std::vector<std::int32_t> elements_of(const ElementBlock& block);

/// Into a vector that is [node][component], from the nodes of each element's DoFs.
[[nodiscard]] Restriction interleaved(const Device& device, const fe::Element& element,
                                      std::span<const std::int32_t> nodes, std::int32_t node_count,
                                      int components);

}  // namespace kiln::fem
