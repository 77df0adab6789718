#include "fem/assembly/mesh_zones.hpp"

#include <algorithm>

#include "fem/assembly/sizes.hpp"
#include "fem/assembly/tables.hpp"
#include "fem/symbols.hpp"
#include "form/lowering/degree.hpp"
#include "kiln/engine/element_basis.hpp"
#include "support/fail.hpp"
#include "support/pages.hpp"

namespace kiln::fem {
namespace {

using form::Port;

form::Reference reference_of(const Setting& setting, int block) {
  const Mesh& mesh = setting.domain->mesh();
  const Shape shape = mesh.blocks()[block].shape;
  return {fe::Measure::Kind::cells,
          mesh.space_dimension(),
          mesh.geometry_order(),
          {{shape, setting.is_affine.at(static_cast<int>(shape))}}};
}

class CellZone final : public MeshZone {
 public:
  CellZone(const Setting& setting, const Merged& integral, int block, std::vector<Face> cells)
      : MeshZone(setting, integral, reference_of(setting, block),
                 setting.domain->mesh().blocks()[block].shape, {std::move(cells)}),
        block_(block) {}

 private:
  [[nodiscard]] Basis basis_of(const Origin& origin, const fe::Rule& rule,
                               const std::vector<int>& axes) const override {
    const fe::Element& element = element_of(origin);
    // A tensor basis with fewer points than nodes does not fuse, and a small dense one does.
    const bool is_short = origin.space != nullptr && &rule == &rule_ &&
                          rule.line.size() <= element.order() && element.dof_count() <= 64;
    const bool is_dense = !axes.empty() || (is_short && rule.line.size() > 0);
    return is_dense ? Basis(tabulate(element, rule, axes)) : to_basis(element, rule);
  }

  [[nodiscard]] Restriction restriction_of(const Origin& origin,
                                           const Basis& /*basis*/) const override {
    const ElementBlock& block = domain_->mesh().blocks()[block_];
    if (origin.space == nullptr) {
      return count == block.count ? domain_->restriction(device, block_)
                                  : domain_->restriction(device, block.shape, elements(0));
    }
    return count == block.count ? origin.space->restriction(origin.field, block_)
                                : origin.space->restriction(origin.field, block.shape, elements(0));
  }

  int block_;
};

/// A curved mesh of simplices is straight but near its boundary, and a matrix is twice as fast in
/// straight cells. Their own rule changes no result if the integrand is a polynomial.
std::vector<Face> take_straight_cells(const Setting& setting, const Setting& straight,
                                      const Merged& integral, int block, std::vector<Face>& cells) {
  constexpr std::size_t worth_a_kernel = 4096;
  const MeshDomain& domain = *setting.domain;
  const ElementBlock& all = domain.mesh().blocks()[block];
  if (integral.integrand->terms != form::terms::both || cells.size() < worth_a_kernel ||
      setting.is_affine.at(static_cast<int>(all.shape)) ||
      !fe::reference_cell(all.shape).is_simplex() ||
      (integral.measure.degree < 0 &&
       !are_polynomials(integral.models, reference_of(straight, block)))) {
    return {};
  }
  const std::vector<char> is_straight =
      which_are_affine(domain.restriction(setting.device, block), domain.mesh().coordinates(),
                       domain.geometry_element(all.shape));
  std::vector<Face> taken, others;
  for (const Face& cell : cells)
    (is_straight[cell.element - all.first] != 0 ? taken : others).push_back(cell);
  if (taken.size() < others.size()) return {};
  cells = std::move(others);
  return taken;
}

}  // namespace

MeshZone::MeshZone(const Setting& setting, const Merged& integral, form::Reference like,
                   Shape rule_shape, std::vector<std::vector<Face>> places)
    : Zone(setting.device, static_cast<std::int32_t>(places[0].size()), std::move(like)),
      domain_(setting.domain),
      places_(std::move(places)) {
  const fe::Measure& measure = integral.measure;
  rule_ = quadrature(rule_shape,
                     measure.degree >= 0 ? measure.degree : rule_degree(integral.models, reference),
                     measure.scheme);
  points = static_cast<int>(rule_.points.size());
}

const fe::Element& MeshZone::element_of(const Origin& origin) const {
  const Shape shape = reference.sides[origin.side].shape;
  return origin.space != nullptr ? origin.space->element(origin.field, shape)
                                 : domain_->geometry_element(shape);
}

std::vector<std::int32_t> MeshZone::elements(int side) const {
  std::vector<std::int32_t> list(count);
  std::ranges::transform(places_[side], list.begin(), &Face::element);
  return list;
}

Space MeshZone::space(const Port& port, const View& view) {
  Origin origin{port.symbol ? &space_of(*port.symbol).state() : nullptr, port.key.field,
                port.key.side, port.key.layer};
  origin.is_trace = view.is_trace && reference.kind != fe::Measure::Kind::cells &&
                    !reference.is_layered && !view.is_at_centre &&
                    element_of(origin).mapping() == fe::Mapping::identity;
  const fe::Rule centre = view.is_at_centre ? fe::quadrature(rule_.cell, 0) : fe::Rule{};
  const Basis basis = basis_of(origin, view.is_at_centre ? centre : rule_, port.key.axes);
  auto known = restrictions_.find(origin);
  if (known == restrictions_.end())
    known = restrictions_.emplace(origin, restriction_of(origin, basis)).first;
  return {known->second, basis};
}

Memory MeshZone::vector(const Port& port) const {
  return port.symbol ? vector_of(*port.symbol) : domain_->coordinates(device);
}

std::vector<double> MeshZone::numbers(const Port& port) const {
  const std::vector<Face>& places = places_[port.key.side];
  if (!port.symbol)
    return sizes_of(domain_->mesh(), static_cast<form::Geometric>(port.key.rank), places);
  const std::span<const double> all = numbers_of(*port.symbol);
  std::vector<double> values(places.size() * port.size);
  for (std::size_t i = 0; i < places.size(); ++i) {
    std::copy_n(&all[std::size_t{1} * places[i].element * port.size], port.size,
                &values[i * port.size]);
  }
  return values;
}

std::vector<Region> regions_of(const fe::Measure& measure, const Mesh& mesh, int dimension) {
  std::vector<Region> regions;
  if (measure.region) regions.push_back(*measure.region);
  for (const std::string& group : measure.groups) regions.push_back(mesh.region(group, dimension));
  for (const Region& region : regions) {
    require(region.dimension == dimension,
            "the measure is over entities of dimension {}, but '{}' has dimension {}", dimension,
            region.name, region.dimension);
    for (const Face& entity : region.entities) {
      require(
          entity.element >= 0 && entity.element < mesh.element_count() && entity.local >= 0 &&
              entity.local <
                  std::ssize(fe::reference_cell(mesh.shape(entity.element)).entities.at(dimension)),
          "the region '{}' belongs to another mesh", region.name);
    }
  }
  return regions;
}

void for_cell_zones(const Setting& setting, const Merged& integral, const ZoneVisit& visit) {
  const Mesh& mesh = setting.domain->mesh();
  const std::vector<Region> regions = regions_of(integral.measure, mesh, mesh.dimension());
  std::vector<bool> is_taken(mesh.element_count(), regions.empty());
  for (const Region& region : regions) {
    for (const Face& cell : region.entities) is_taken[cell.element] = true;
  }
  for (int block = 0; block < std::ssize(mesh.blocks()); ++block) {
    const ElementBlock& all = mesh.blocks()[block];
    std::vector<Face> cells;
    if (regions.empty()) reserve_pages(cells, all.count);
    for (std::int32_t e = all.first; e < all.first + all.count; ++e) {
      if (is_taken[e]) cells.push_back({e, 0});
    }
    const auto cover = [&](const Setting& like, std::vector<Face> list) {
      if (list.empty()) return;
      CellZone zone(like, integral, block, std::move(list));
      visit(zone);
    };
    Setting straight = setting;
    straight.is_affine.fill(true);
    cover(straight, take_straight_cells(setting, straight, integral, block, cells));
    cover(setting, std::move(cells));
  }
}

std::unique_ptr<Zone> empty_zone(const Setting& setting, const Merged& integral) {
  return std::make_unique<CellZone>(setting, integral, 0, std::vector<Face>());
}

}  // namespace kiln::fem
