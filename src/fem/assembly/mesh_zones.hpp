#pragma once
#include <functional>
#include <map>
#include <memory>

#include "fem/assembly/zone.hpp"
#include "fem/space_state.hpp"

namespace kiln::fem {

/// The integrals of a form that have one measure.
struct Merged {
  fe::Measure measure;
  form::Scalar integrand;
  std::vector<form::Scalar> models;  ///< What chooses the rule.
};

/// What the zones of a form share.
struct Setting {
  std::shared_ptr<const MeshDomain> domain;
  Device device;
  bool is_periodic = true;
  std::array<bool, 8> is_affine{};  ///< By shape, on all ranks.
};

/// A zone of a `Mesh`.
class MeshZone : public Zone {
 public:
  /// `places` has a list for each side.
  MeshZone(const Setting& setting, const Merged& integral, form::Reference like, Shape rule_shape,
           std::vector<std::vector<Face>> places);

  [[nodiscard]] Space space(const form::Port& port, const View& view) final;
  [[nodiscard]] Memory vector(const form::Port& port) const final;
  [[nodiscard]] std::vector<double> numbers(const form::Port& port) const final;
  [[nodiscard]] std::span<const double> coordinates() final {
    return domain_->mesh().coordinates();
  }

 protected:
  /// The field of a port, or with no space the geometry.
  struct Origin {
    const SpaceState* space = nullptr;
    int field = 0;
    int side = 0;
    int layer = -1;
    bool is_trace = false;

    auto operator<=>(const Origin&) const = default;
  };

  [[nodiscard]] const fe::Element& element_of(const Origin& origin) const;
  [[nodiscard]] std::vector<std::int32_t> elements(int side) const;
  [[nodiscard]] virtual Basis basis_of(const Origin& origin, const fe::Rule& rule,
                                       const std::vector<int>& axes) const = 0;
  [[nodiscard]] virtual Restriction restriction_of(const Origin& origin,
                                                   const Basis& basis) const = 0;

  std::shared_ptr<const MeshDomain> domain_;
  std::vector<std::vector<Face>> places_;
  fe::Rule rule_;

 private:
  std::map<Origin, Restriction> restrictions_;
};

using ZoneVisit = std::function<void(Zone&)>;

/// Each visits the zones of a measure that have a cell or a face on this rank. Collective.
void for_cell_zones(const Setting& setting, const Merged& integral, const ZoneVisit& visit);
void for_face_zones(const Setting& setting, const Merged& integral, const ZoneVisit& visit);

/// Cells of the mesh's first shape, but none.
[[nodiscard]] std::unique_ptr<Zone> empty_zone(const Setting& setting, const Merged& integral);

/// The regions that a measure names, which must have `dimension`.
[[nodiscard]] std::vector<Region> regions_of(const fe::Measure& measure, const Mesh& mesh,
                                             int dimension);

}  // namespace kiln::fem
