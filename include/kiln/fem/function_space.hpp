#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "kiln/device.hpp"
#include "kiln/form/expr.hpp"
#include "kiln/gather_scatter.hpp"
#include "kiln/mesh.hpp"

namespace kiln::fem {
class SpaceState;
}

namespace kiln::fe {

struct SpaceOptions {
  std::optional<Device> device;  ///< By default this rank's.
  bool is_periodic = true;       ///< Whether the mesh's periodic pairs share their unknowns.
};

/// The functions of one element, or of several, on a mesh. Copies share it. A vector holds the
/// fields one after another, each as [node][component]; on many ranks, every node of this rank's
/// elements and ghosts, with the same value in all copies. Making one is collective.
class FunctionSpace {
 public:
  FunctionSpace(const Mesh& mesh, const ElementKind& element, const SpaceOptions& options = {});
  FunctionSpace(const Mesh& mesh, const std::vector<ElementKind>& fields,
                const SpaceOptions& options = {});

  [[nodiscard]] const Mesh& mesh() const noexcept;
  [[nodiscard]] const Device& device() const noexcept;
  [[nodiscard]] const std::vector<ElementKind>& fields() const noexcept;
  /// Of a value. That of a mixed space is a vector of all its fields' entries.
  [[nodiscard]] const Extents& shape() const noexcept;

  /// The unknowns on all ranks.
  [[nodiscard]] std::int64_t size() const;
  /// The entries of this rank's vector, which for a sub-space is that of the whole.
  [[nodiscard]] std::size_t vector_size() const noexcept;
  [[nodiscard]] const GatherScatter& gather_scatter() const noexcept;

  /// A field of a mixed space, or a component of a field, as a view of the same vectors.
  [[nodiscard]] FunctionSpace sub(int index) const;
  /// The space that a view belongs to; of any other, itself.
  [[nodiscard]] FunctionSpace whole() const;
  /// A view as a space of its own, and where each of that space's entries lies in the whole.
  [[nodiscard]] FunctionSpace collapsed() const;
  [[nodiscard]] std::vector<std::int32_t> entries() const;
  /// Other elements on the same mesh, with the same options.
  [[nodiscard]] FunctionSpace with_fields(const std::vector<ElementKind>& others) const;

  bool operator==(const FunctionSpace& other) const noexcept;

  /// Kiln's own view of it.
  [[nodiscard]] const fem::SpaceState& state() const noexcept { return *state_; }
  explicit FunctionSpace(std::shared_ptr<const fem::SpaceState> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const fem::SpaceState> state_;
};

[[nodiscard]] Expr trial(const FunctionSpace& space);
[[nodiscard]] Expr test(const FunctionSpace& space);
/// One for each field of a mixed space.
[[nodiscard]] std::vector<Expr> trials(const FunctionSpace& space);
[[nodiscard]] std::vector<Expr> tests(const FunctionSpace& space);

}  // namespace kiln::fe
