#pragma once
#include <span>
#include <string>
#include <vector>

#include "model/system.hpp"

namespace kiln::model {

/// An iterate with the two parts of its residual, which sum to zero at a free node of the solution.
/// They have more digits than the iterate: see solution.cpp.
struct Iterate {
  Buffer<double> v;      ///< u less the datum.
  Buffer<double> inner;  ///< What each node gains from the elements and the Neumann faces.
  Buffer<double> film;   ///< What it gains from the Robin faces. Empty if there are none.
};

struct Fluxes {
  /// Through each group whose faces all lie on the boundary or have a condition, and then through
  /// the whole boundary.
  std::vector<fe::Flux> groups;
  double traffic = 0;  ///< The sum over all faces of the flux's magnitude.
};

/// Shares out among the groups what an iterate's residual says flows in. Its calls are collective.
class FluxMeter {
 public:
  FluxMeter(const Model& model, const Held& held);

  [[nodiscard]] Fluxes operator()(const Iterate& iterate) const;

 private:
  /// A face of the boundary, or a face, an edge or a point that has a condition.
  struct Site {
    int dimension = 0;
    Face entity;
    const Wall* wall = nullptr;
    std::uint32_t signature = 0;  ///< Sites with the same have the same condition and groups.
    double given = 0;             ///< The flux of a Neumann face.
  };
  /// A Dirichlet or Robin site at one of its nodes.
  struct Claim {
    std::int32_t site;
    std::int32_t node;
    bool is_fixed;
    double grip;  ///< H times an area.
    double share = 0;
    bool is_border = false;  ///< Whether sites of different signatures meet at the node.
  };
  struct Group {
    std::string name;
    std::vector<std::int32_t> sites;
    bool is_given = false;
  };

  [[nodiscard]] std::int32_t find(int dimension, Face entity) const;
  void add_group(const std::string& name, int dimension, std::span<const Face> entities);
  void add_patch(const Wall& wall, const fem::Patch& patch);
  void settle_shares(std::span<const std::int32_t> fixed);
  /// For each claim at a border, its face's own estimate of its flux.
  [[nodiscard]] std::vector<double> estimates(const Buffer<double>& v) const;

  const Model& model_;
  double datum_;
  std::vector<Site> sites_;  ///< In order.
  std::vector<Claim> claims_;
  Buffer<std::int32_t> claimed_nodes_;     ///< By claim.
  std::vector<std::size_t> first_claims_;  ///< By site.
  std::vector<Group> groups_;
};

}  // namespace kiln::model
