#pragma once
#include <functional>
#include <span>
#include <string_view>

#include "fem/node_sources.hpp"

namespace kiln::fem {

/// Evaluates expressions on the host, at reference points of a mesh's elements. It reads their
/// functions when it is made, builds no kernel and sends no message. Threads may share one.
class Sampler {
 public:
  /// The values in some consecutive elements of a patch.
  struct Batch {
    std::size_t first = 0;
    std::size_t count = 0;
    std::size_t points = 0;
    const double* values = nullptr;  ///< [entry][point][element].

    [[nodiscard]] double operator()(std::size_t entry, std::size_t point, std::size_t i) const {
      return values[(entry * points + point) * count + i];
    }
  };

  /// Unless `mapping` is the identity, `entries` are followed by those of the matrix that pulls a
  /// vector back, as [reference axis][axis]. Throws for a test or trial function, for one side of a
  /// face and for another mesh.
  Sampler(std::shared_ptr<const MeshDomain> domain, std::vector<form::Scalar> entries,
          fe::Mapping mapping = fe::Mapping::identity);
  ~Sampler();

  /// Calls `take` for batches that cover the patch, on all cores. Only a patch of facets has a
  /// normal and an area.
  void run(const Patch& patch, std::span<const fe::Point> points,
           const std::function<void(const Batch&)>& take) const;
  /// The same, as [element][point][entry].
  [[nodiscard]] std::vector<double> values(const Patch& patch,
                                           std::span<const fe::Point> points) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// The mesh of an expression. Throws, naming `user`, if it has none.
[[nodiscard]] std::shared_ptr<const MeshDomain> mesh_of(const fe::Expr& value,
                                                        std::string_view user);

/// "(0.5, 1, 0)".
[[nodiscard]] std::string describe(const Position& place);

}  // namespace kiln::fem
