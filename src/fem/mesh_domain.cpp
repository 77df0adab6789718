#include "fem/mesh_domain.hpp"

#include <numeric>

#include "element/catalogue.hpp"
#include "engine/domain.hpp"
#include "kiln/engine/element_basis.hpp"
#include "support/pages.hpp"

namespace kiln::fem {

std::shared_ptr<const MeshDomain> MeshDomain::of(const Mesh& mesh) {
  static std::mutex mutex;
  static std::map<const void*, std::weak_ptr<const MeshDomain>> known;
  const std::lock_guard lock(mutex);
  if (auto domain = known[&mesh.state()].lock()) return domain;
  std::erase_if(known, [](const auto& entry) { return entry.second.expired(); });
  auto domain = std::make_shared<const MeshDomain>(mesh);
  known[domain->identity] = domain;
  return domain;
}

MeshDomain::MeshDomain(Mesh mesh) : mesh_(std::move(mesh)) {
  dimension = mesh_.dimension();
  space_dimension = mesh_.space_dimension();
  identity = &mesh_.state();
}

const Locator& MeshDomain::locator() const {
  const std::lock_guard lock(mutex_);
  return locator_ ? *locator_ : locator_.emplace(mesh_);
}

std::shared_ptr<const meshing::DofMap> MeshDomain::map(fe::Family family, int order,
                                                       bool is_periodic) const {
  const meshing::DofMap::Options options{
      .family = family,
      .order = order,
      .is_periodic = is_periodic && !mesh_.periodic_pairs().empty(),
      .has_ghosts = true};
  const std::lock_guard lock(mutex_);
  auto found = maps_[options].lock();
  if (!found) maps_[options] = found = std::make_shared<const meshing::DofMap>(mesh_, options);
  return found;
}

const fe::Element& MeshDomain::geometry_element(Shape shape) const {
  return fe::element_of(fe::Family::lagrange, shape, mesh_.geometry_order(),
                        fe::Spacing::equispaced);
}

Buffer<double> MeshDomain::coordinates(const Device& device) const {
  const std::lock_guard lock(mutex_);
  Buffer<double>& buffer = coordinates_[device.name()];
  if (!buffer.has_device()) buffer = device.upload(mesh_.coordinates());
  return buffer;
}

Restriction MeshDomain::restriction(const Device& device, int block) const {
  const std::lock_guard lock(mutex_);
  const std::pair key(device.name(), block);
  if (const auto known = restrictions_.find(key); known != restrictions_.end())
    return known->second;
  const ElementBlock& cells = mesh_.blocks()[block];
  return restrictions_.emplace(key, restriction(device, cells.shape, elements_of(cells)))
      .first->second;
}

Restriction MeshDomain::restriction(const Device& device, Shape shape,
                                    std::span<const std::int32_t> elements) const {
  std::vector<std::int32_t> nodes;
  reserve_pages(nodes, elements.size() * geometry_element(shape).dof_count());
  for (const std::int32_t element : elements) {
    const std::span<const std::int32_t> own = mesh_.nodes_of(element);
    nodes.insert(nodes.end(), own.begin(), own.end());
  }
  return restriction_of_nodes(device, shape, nodes);
}

Restriction MeshDomain::restriction_of_nodes(const Device& device, Shape shape,
                                             std::span<const std::int32_t> nodes) const {
  return engine::placed_on({mesh_}, interleaved(device, geometry_element(shape), nodes,
                                                mesh_.node_count(), space_dimension));
}

std::vector<std::int32_t> elements_of(const ElementBlock& block) {
  auto elements = filled_vector<std::int32_t>(block.count);
  std::iota(elements.begin(), elements.end(), block.first);
  return elements;
}

Restriction interleaved(const Device& device, const fe::Element& element,
                        std::span<const std::int32_t> nodes, std::int32_t node_count,
                        int components) {
  return Restriction::indexed(device, to_basis(element, fe::quadrature(element.cell().type, 0)),
                              nodes, node_count, components, ComponentOrder::interleaved);
}

}  // namespace kiln::fem
