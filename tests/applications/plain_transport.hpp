#pragma once
#include <array>
#include <string>
#include <vector>

namespace kiln::test {

/// A small transport problem with random cross sections and boxes, and a solver of plain loops. It
/// forms no moments: it scatters from direction to direction, by Legendre's addition theorem.
class PlainTransport {
 public:
  PlainTransport(unsigned seed, std::array<int, 3> zones, int groups, int order);

  /// The options that state the problem, which end in `--materials`; and that file's text.
  [[nodiscard]] std::string options() const;
  [[nodiscard]] std::string materials() const;

  /// The scalar flux, as [zone][group].
  [[nodiscard]] std::vector<double> solve(int iterations) const;

 private:
  struct Material {
    std::vector<double> total;
    std::vector<double> source;
    std::vector<double> scattering;  ///< [order][to][from]
    std::array<double, 3> low{};     ///< The corners of its box. The last box is the domain.
    std::array<double, 3> high{};
  };
  struct Ray {
    std::array<double, 3> along;
    double weight;
  };
  using Flux = std::vector<std::vector<double>>;  ///< [zone][ray * groups + group]

  [[nodiscard]] Material material_of(int zone) const;
  [[nodiscard]] std::vector<double> emission(const Material& material,
                                             const std::vector<double>& psi) const;
  void sweep(int unknown, const std::vector<Material>& materials, Flux& flux) const;

  std::array<int, 3> zones_;
  int groups_;
  int order_;
  std::vector<Material> materials_;
  std::vector<Ray> rays_;
};

}  // namespace kiln::test
