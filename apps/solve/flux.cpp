// Fluxes come from the discrete equations rather than from the gradient of u, so that they balance
// the source exactly, and converge faster.
#include "solve/flux.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

namespace kiln::solve {
namespace {

double dot(const Position& a, const Position& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

/// A point of a rule on a face.
struct FacePoint {
  std::array<int, 2> index{};  ///< Along each of the face's axes.
  double weight = 0;
  /// The gradient of each reference coordinate, times the Jacobian determinant.
  std::array<Position, 3> normals{};
  double determinant = 0;  ///< 0 where the element is degenerate, as at a straight angle.
  double area = 0;         ///< The share of the face's area that the point stands for.
};

/// In the order of `face_grid`.
std::vector<FacePoint> face_points(const Mesh& mesh, Face face, const Quadrature& rule) {
  std::vector<FacePoint> points;
  for (const Position& reference : face_grid(mesh.dimension(), face.local, rule.points)) {
    const auto count = static_cast<int>(points.size());
    FacePoint& point = points.emplace_back();
    point.index = {count % rule.size(), count / rule.size()};
    point.weight =
        rule.weights[point.index[0]] * (mesh.dimension() == 3 ? rule.weights[point.index[1]] : 1);
    const std::array<Position, 3> t = mesh.tangents(face.element, reference);
    for (int axis = 0; axis < 3; ++axis) {
      const Position& a = t[(axis + 1) % 3];
      const Position& b = t[(axis + 2) % 3];
      for (int i = 0; i < 3; ++i) {
        point.normals[axis][i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
      }
    }
    const Position& normal = point.normals[face.local / 2];
    point.area = point.weight * std::sqrt(dot(normal, normal));
    const double determinant = dot(t[0], point.normals[0]);
    const double square = std::sqrt(dot(t[0], t[0]) * dot(t[1], t[1]) * dot(t[2], t[2]));
    if (determinant > 1e-6 * square) point.determinant = determinant;
  }
  return points;
}

/// The flux through each face that has a condition.
class FaceFluxes {
 public:
  FaceFluxes(const System& system, const std::vector<bool>& is_fixed, const Iterate& iterate)
      : system_(system),
        mesh_(system.model.mesh),
        basis_(system.level.space.basis()),
        data_(mesh_, system.model.geometry),
        u_(iterate.v),
        fluxes_(static_cast<std::size_t>(mesh_.element_count()) * 2 * mesh_.dimension()),
        kinds_(fluxes_.size(), Kind::unknown) {
    for (const Face face : system.model.joins.boundary) kinds_[slot(face)] = Kind::given;
    for (const Condition& condition : system.model.conditions) {
      const bool is_dirichlet = condition.kind == ConditionKind::dirichlet;
      const bool is_held = is_dirichlet || condition.is_film();
      for (const Face face : condition.faces)
        kinds_[slot(face)] = is_held ? Kind::held : Kind::given;
      if (is_dirichlet) {
        claim_by_gradient(condition.faces, std::vector(condition.faces.size(), dirichlet_grip));
      } else if (is_held || condition.value.number != 0.0) {
        add_given(condition);
      }
    }
    settle_claims(is_fixed, iterate);
  }

  /// Through the `faces` of all ranks. None if there are none, or if one lies inside the mesh and
  /// has no condition.
  [[nodiscard]] std::optional<Flux> through(const std::string& name,
                                            std::span<const Face> faces) const {
    double sum = 0;
    std::array<std::int64_t, 3> counts{};
    for (const Face face : faces) {
      ++counts[static_cast<int>(kinds_[slot(face)])];
      sum += fluxes_[slot(face)];
    }
    mesh_.comm().reduce(counts);
    const auto [unknown, given, held] = counts;
    if (unknown > 0 || given + held == 0) return std::nullopt;
    return Flux{name, mesh_.comm().sum(sum), held == 0};
  }

  [[nodiscard]] double traffic() const {
    double sum = 0;
    for (const double flux : fluxes_) sum += std::abs(flux);
    return mesh_.comm().sum(sum);
  }

 private:
  enum class Kind : std::uint8_t { unknown, given, held };

  /// A Dirichlet or Robin face's estimate of its flux at one of its nodes.
  struct Claim {
    std::size_t slot;
    std::int32_t node;
    double flux;
    double grip;  ///< H times an area.
  };

  /// An H that stands for a Dirichlet face. A Robin face's is kept well below it.
  static constexpr double dirichlet_grip = 1e100;

  [[nodiscard]] std::size_t slot(Face face) const {
    return static_cast<std::size_t>(face.element) * 2 * mesh_.dimension() + face.local;
  }

  /// The integral of g - h u, by the rule that the equations use. Where h is far above the
  /// element's own conductance, that difference is all rounding and discretisation, so the gradient
  /// stands in.
  void add_given(const Condition& condition) {
    constexpr double stiff = 100;
    const Quadrature& rule = basis_.rule();
    const auto g = data_.values_on_faces(condition.value, condition.faces, rule.points);
    const auto h = data_.values_on_faces(condition.transfer, condition.faces, rule.points);
    const auto k = condition.is_film() ? diffusivities(condition.faces) : std::vector<double>();
    const auto nodes = nodes_on(condition.faces, mesh_.dimension(), system_.level.numbering);
    const std::vector<double> interpolation = basis_.interpolation();
    const int side = basis_.order() + 1;
    const int each = basis_.nodes_per_element() / side;
    std::vector<Face> stiff_faces;
    std::vector<double> stiff_h, shapes(each), flows(each);
    std::size_t next = 0;
    for (std::size_t index = 0; index < condition.faces.size(); ++index) {
      const Face face = condition.faces[index];
      const std::int32_t* own = &nodes[index * each];
      std::ranges::fill(flows, 0);
      double area = 0, grip = 0, volume = 0;
      for (const FacePoint& point : face_points(mesh_, face, rule)) {
        double flux = std::fma(-h[next], system_.datum, g[next]);
        for (int i = 0; i < each; ++i) {
          shapes[i] = interpolation[point.index[0] * side + i % side] *
                      (each == side ? 1 : interpolation[point.index[1] * side + i / side]);
          flux -= h[next] * shapes[i] * u_[own[i]];
        }
        for (int i = 0; i < each; ++i) flows[i] += point.area * shapes[i] * flux;
        area += point.area;
        grip += point.area * std::min(h[next++], std::sqrt(dirichlet_grip));
        volume += 2 * point.weight * point.determinant;
      }
      if (!condition.is_film()) {
        fluxes_[slot(face)] = std::accumulate(flows.begin(), flows.end(), 0.0);
      } else if (grip * volume >
                 stiff * area * area * std::ranges::max(std::span(k).subspan(index * each, each))) {
        stiff_faces.push_back(face);
        stiff_h.push_back(grip / area);
      } else {
        for (int i = 0; i < each; ++i)
          claims_.push_back({slot(face), own[i], flows[i], grip / each});
      }
    }
    claim_by_gradient(stiff_faces, stiff_h);
  }

  /// k at the nodes of each face, as its own element sees it.
  [[nodiscard]] std::vector<double> diffusivities(std::span<const Face> faces) const {
    const Material& k = system_.model.diffusivity;
    std::vector<std::vector<Position>> positions(k.pieces().size());
    for (const auto [element, local] : faces) {
      if (k.pieces()[k.piece_of(element)].number) continue;
      for (Position reference : face_grid(mesh_.dimension(), local, basis_.nodes())) {
        for (double& r : reference) r *= 1 - 1e-10;
        positions[k.piece_of(element)].push_back(mesh_.position(element, reference));
      }
    }
    std::vector<std::vector<double>> found(positions.size());
    for (std::size_t piece = 0; piece < found.size(); ++piece) {
      found[piece] = data_.at(k.pieces()[piece], positions[piece]);
    }
    std::vector<double> values;
    std::vector<std::size_t> used(found.size());
    for (const Face face : faces) {
      const int piece = k.piece_of(face.element);
      const std::optional<double> number = k.pieces()[piece].number;
      for (int i = basis_.nodes_per_element() / (basis_.order() + 1); i > 0; --i) {
        values.push_back(number ? *number : found[piece][used[piece]++]);
      }
    }
    return values;
  }

  /// du/dn times the point's area, at the node `place` of the face's element.
  [[nodiscard]] double slope_at(Face face, int place, const FacePoint& point,
                                std::span<const double> derivative) const {
    const int side = basis_.order() + 1;
    const std::int32_t* nodes =
        &system_.level.numbering
             .element_nodes[static_cast<std::size_t>(face.element) * basis_.nodes_per_element()];
    double sum = 0;
    for (int axis = 0, step = 1; axis < mesh_.dimension(); ++axis, step *= side) {
      const int at = place / step % side;
      double slope = 0;
      for (int i = 0; i < side; ++i) {
        slope +=
            derivative[at * side + i] * (u_[nodes[place + (i - at) * step]] - u_[nodes[place]]);
      }
      sum += slope * dot(point.normals[axis], point.normals[face.local / 2]);
    }
    return (face.local % 2 == 0 ? -sum : sum) * point.weight / point.determinant;
  }

  /// `h` has a number for each face.
  void claim_by_gradient(std::span<const Face> faces, std::span<const double> h) {
    const Quadrature rule = Quadrature::lobatto(basis_.order() + 1);
    const std::vector<double> derivative = Basis(1, basis_.order(), rule).derivative();
    const std::vector<std::int32_t> nodes =
        nodes_on(faces, mesh_.dimension(), system_.level.numbering);
    const std::vector<double> k = diffusivities(faces);
    std::vector<std::vector<int>> places(2 * mesh_.dimension());
    for (int side = 0; side < std::ssize(places); ++side) {
      places[side] = face_nodes(mesh_.dimension(), basis_.order(), side);
    }
    for (std::size_t index = 0, i = 0; index < faces.size(); ++index) {
      const Face face = faces[index];
      auto place = places[face.local].begin();
      for (const FacePoint& point : face_points(mesh_, face, rule)) {
        const double shown = k[i] * slope_at(face, *place++, point, derivative);
        claims_.push_back(
            {slot(face), nodes[i++], std::isfinite(shown) ? shown : 0, h[index] * point.area});
      }
    }
  }

  /// The residual gives the flux at a node through all its faces together. Each face takes what it
  /// claims, and they share the rest by their grips.
  void settle_claims(const std::vector<bool>& is_fixed, const Iterate& iterate) {
    std::vector<double> grips(system_.level.numbering.interior_start), claimed(grips.size());
    for (Claim& claim : claims_) {
      claim.grip = std::max(claim.grip, std::numeric_limits<double>::min());
      grips[claim.node] += claim.grip;
      claimed[claim.node] += claim.flux;
    }
    combine_on_surfaces(system_.level.space, grips, Comm::Op::sum);
    combine_on_surfaces(system_.level.space, claimed, Comm::Op::sum);
    for (const auto& [place, node, flux, grip] : claims_) {
      const double whole = is_fixed[node] ? -iterate.inner[node] : iterate.film[node];
      const double share = grip / grips[node];
      fluxes_[place] += whole * share + (flux - claimed[node] * share);
    }
  }

  const System& system_;
  const Mesh& mesh_;
  const Basis& basis_;
  DataChecker data_;
  std::span<const double> u_;
  std::vector<double> fluxes_;  // By `slot`.
  std::vector<Kind> kinds_;
  std::vector<Claim> claims_;
};

}  // namespace

Fluxes measure_fluxes(const System& system, const std::vector<bool>& is_fixed,
                      const Iterate& iterate) {
  const Mesh& mesh = system.model.mesh;
  const FaceFluxes faces(system, is_fixed, iterate);
  Fluxes fluxes{.traffic = faces.traffic()};
  std::set<std::string> names{""};
  const auto add = [&](const std::string& name, std::span<const Face> group) {
    if (!names.insert(name).second) return false;
    if (const std::optional<Flux> flux = faces.through(name, group)) fluxes.groups.push_back(*flux);
    return true;
  };
  for (const FaceGroup& group : mesh.face_groups()) {
    if (!add(group.name, group.faces)) add(std::to_string(group.number), group.faces);
  }
  add("all", system.model.joins.boundary);
  return fluxes;
}

}  // namespace kiln::solve
