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
  FaceFluxes(const System& system, std::span<const double> u)
      : system_(system),
        mesh_(system.model.mesh),
        basis_(system.level.space.basis()),
        data_(mesh_, system.model.geometry),
        u_(u),
        fluxes_(static_cast<std::size_t>(mesh_.element_count()) * 2 * mesh_.dimension()),
        known_(fluxes_.size()) {
    std::vector<Face> dirichlet;
    for (const Face face : mesh_.boundary_faces()) known_[slot(face)] = true;
    for (const Condition& condition : system.model.conditions) {
      for (const Face face : condition.faces) known_[slot(face)] = true;
      if (condition.kind == ConditionKind::dirichlet) {
        dirichlet.insert(dirichlet.end(), condition.faces.begin(), condition.faces.end());
      } else if (condition.value.number != 0.0 || condition.transfer.number != 0.0) {
        add_given(condition);
      }
    }
    add_reactions(dirichlet);
  }

  /// Through the `faces` of all ranks. None if there are none, or if one lies inside the mesh and
  /// has no condition.
  [[nodiscard]] std::optional<double> through(std::span<const Face> faces) const {
    double sum = 0;
    std::array<std::int64_t, 2> all_and_known{std::ssize(faces), 0};
    for (const Face face : faces) {
      if (known_[slot(face)]) ++all_and_known[1];
      sum += fluxes_[slot(face)];
    }
    mesh_.comm().reduce(all_and_known);
    if (all_and_known[0] == 0 || all_and_known[1] < all_and_known[0]) return std::nullopt;
    return mesh_.comm().sum(sum);
  }

 private:
  [[nodiscard]] std::size_t slot(Face face) const {
    return static_cast<std::size_t>(face.element) * 2 * mesh_.dimension() + face.local;
  }

  /// The integral of g - h u, by the rule that the equations use.
  void add_given(const Condition& condition) {
    const Quadrature& rule = basis_.rule();
    const auto g = data_.values_on_faces(condition.value, condition.faces, rule.points);
    const auto h = data_.values_on_faces(condition.transfer, condition.faces, rule.points);
    const auto nodes = nodes_on(condition.faces, mesh_.dimension(), system_.level.numbering);
    const std::vector<double> interpolation = basis_.interpolation();
    const int side = basis_.order() + 1;
    const int each = basis_.nodes_per_element() / side;
    std::size_t next = 0;
    for (std::size_t index = 0; index < condition.faces.size(); ++index) {
      const Face face = condition.faces[index];
      for (const FacePoint& point : face_points(mesh_, face, rule)) {
        double value = 0;
        for (int i = 0; i < each && h[next] != 0; ++i) {
          value += interpolation[point.index[0] * side + i % side] *
                   (each == side ? 1 : interpolation[point.index[1] * side + i / side]) *
                   u_[nodes[index * each + i]];
        }
        fluxes_[slot(face)] += point.area * (g[next] - h[next] * value);
        ++next;
      }
    }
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
        slope += derivative[at * side + i] * u_[nodes[place + (i - at) * step]];
      }
      sum += slope * dot(point.normals[axis], point.normals[face.local / 2]);
    }
    return (face.local % 2 == 0 ? -sum : sum) * point.weight / point.determinant;
  }

  /// A fixed node's residual is the flux through all its Dirichlet faces together. Each face takes
  /// what its own gradient shows, and they share the rest by area.
  void add_reactions(std::span<const Face> faces) {
    const Numbering& numbering = system_.level.numbering;
    const Buffer<double> product = system_.level.space.device().allocate<double>(u_.size());
    system_.level.a.apply(system_.solution.values, product);
    const std::vector<double> image = product.slice(0, numbering.interior_start).download();
    const std::vector<double> load = system_.load.slice(0, numbering.interior_start).download();
    std::vector<double> node_areas(image.size());
    std::vector<double> node_shown(image.size());

    const Quadrature rule = Quadrature::lobatto(basis_.order() + 1);
    const std::vector<double> derivative = Basis(1, basis_.order(), rule).derivative();
    const std::vector<std::int32_t> nodes = nodes_on(faces, mesh_.dimension(), numbering);
    const std::vector<double> k = diffusivities(faces);
    std::vector<std::vector<int>> places(2 * mesh_.dimension());
    for (int side = 0; side < std::ssize(places); ++side) {
      places[side] = face_nodes(mesh_.dimension(), basis_.order(), side);
    }
    std::vector<double> areas;
    for (const Face face : faces) {
      auto place = places[face.local].begin();
      for (const FacePoint& point : face_points(mesh_, face, rule)) {
        const std::size_t i = areas.size();
        const double shown = k[i] * slope_at(face, *place++, point, derivative);
        if (std::isfinite(shown)) {
          fluxes_[slot(face)] += shown;
          node_shown[nodes[i]] += shown;
        }
        areas.push_back(std::max(point.area, std::numeric_limits<double>::min()));
        node_areas[nodes[i]] += areas[i];
      }
    }
    combine_on_surfaces(system_.level.space, node_areas, Comm::Op::sum);
    combine_on_surfaces(system_.level.space, node_shown, Comm::Op::sum);
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      fluxes_[slot(faces[i / places[0].size()])] +=
          (image[nodes[i]] - node_shown[nodes[i]] - load[nodes[i]]) *
          (areas[i] / node_areas[nodes[i]]);
    }
  }

  const System& system_;
  const Mesh& mesh_;
  const Basis& basis_;
  DataChecker data_;
  std::span<const double> u_;
  std::vector<double> fluxes_;  // By `slot`.
  std::vector<bool> known_;
};

}  // namespace

std::vector<Flux> measure_fluxes(const System& system, std::span<const double> u) {
  const Mesh& mesh = system.model.mesh;
  const FaceFluxes faces(system, u);
  std::vector<Flux> fluxes;
  std::set<std::string> names{""};
  const auto add = [&](const std::string& name, std::span<const Face> group) {
    if (!names.insert(name).second) return false;
    const std::optional<double> value = faces.through(group);
    if (value) fluxes.push_back({name, *value});
    return true;
  };
  for (const FaceGroup& group : mesh.face_groups()) {
    if (!add(group.name, group.faces)) add(std::to_string(group.number), group.faces);
  }
  add("all", mesh.boundary_faces());
  return fluxes;
}

}  // namespace kiln::solve
