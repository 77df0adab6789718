#pragma once
#include <array>
#include <string>
#include <vector>

#include "flow/equations.hpp"
#include "kiln/comm.hpp"

namespace kiln::flow {

/// A uniform stream along x meets a plate that covers 0 <= x <= 1 of the plane y = 0.
struct Plate {
  double mach = 0.1;
  double reynolds = 1e5;  ///< Of the plate's length.
  std::array<std::int64_t, 3> elements{};
  int order = 1;

  /// Such as "48x32x1".
  [[nodiscard]] std::string mesh() const;
};

/// The planes in which the nodes of the whole mesh lie.
struct Lattice {
  explicit Lattice(const Plate& plate);

  int order;
  std::array<std::vector<double>, 3> planes;

  [[nodiscard]] std::size_t node_count() const {
    return planes[0].size() * planes[1].size() * planes[2].size();
  }
  [[nodiscard]] std::size_t node(std::size_t i, std::size_t j, std::size_t k) const {
    return i + planes[0].size() * (j + planes[1].size() * k);
  }
};

/// This rank's part of the graded mesh.
[[nodiscard]] Mesh plate_mesh(const Plate& plate, const Comm& comm = {});

/// The flow's equations on one rank's part of the mesh. Vectors hold the unknowns node by node.
class Discretisation {
 public:
  Discretisation(const Device& device, const Comm& comm, const Plate& plate);

  [[nodiscard]] const Lattice& lattice() const { return lattice_; }
  [[nodiscard]] const Operator& residual() const { return residual_; }
  [[nodiscard]] const Memory& offset() const { return offset_; }
  void set_shift(double shift) const;

  /// The entries that the plate and the planes of symmetry hold at zero.
  [[nodiscard]] std::vector<std::int32_t> fixed() const;
  /// The free stream, at rest on the plate.
  [[nodiscard]] std::vector<double> first_guess() const;

  /// Between this rank's vector and one for the whole lattice. `whole` is collective.
  [[nodiscard]] std::vector<double> whole(const Memory& part) const;
  [[nodiscard]] std::vector<double> part(std::span<const double> whole) const;

  void write(const std::string& vtu_path, const Memory& solution) const;

 private:
  [[nodiscard]] Operator make_residual() const;

  Comm comm_;
  Volume volume_;
  Lattice lattice_;
  Mesh mesh_;
  Numbering numbering_;
  Space space_;
  std::vector<std::array<std::size_t, 3>> places_;  ///< Of each node, in the lattice.
  Buffer<double> offset_;
  Operator residual_;
};

}  // namespace kiln::flow
