#pragma once
#include <span>
#include <string>
#include <vector>

#include "form/lowering/port.hpp"
#include "form/lowering/reference.hpp"
#include "kiln/space.hpp"

namespace kiln::fem {

/// The cells, or the faces, that one kernel integrates over, and where its ports find their values.
class Zone {
 public:
  /// How a port is read.
  struct View {
    bool is_at_centre = false;  ///< At one point, in place of the rule's.
    bool is_trace = false;      ///< No port takes a derivative of the same field.
  };

  Zone(Device on, std::int32_t size, form::Reference like)
      : device(std::move(on)), count(size), reference(std::move(like)) {}
  Zone(const Zone&) = delete;
  virtual ~Zone() = default;

  /// Of a port that has a basis. Ports that can share a gather get the same restriction.
  [[nodiscard]] virtual Space space(const form::Port& port, const View& view) = 0;
  /// Of a function, or of the coordinates.
  [[nodiscard]] virtual Memory vector(const form::Port& port) const = 0;
  /// Of cell values or of a size, as [cell or face][entry].
  [[nodiscard]] virtual std::vector<double> numbers(const form::Port& port) const = 0;
  /// The coordinates' vector, on the host.
  [[nodiscard]] virtual std::span<const double> coordinates() = 0;

  Device device;
  std::int32_t count;
  form::Reference reference;
  int points = 1;
  bool has_tables_as_data = false;
};

/// For each element of a geometry, whether it is affine but for rounding. `element` is its basis.
[[nodiscard]] std::vector<char> which_are_affine(const Restriction& geometry,
                                                 std::span<const double> coordinates,
                                                 const fe::Element& element);
/// Whether all are.
[[nodiscard]] bool is_affine(const Restriction& geometry, std::span<const double> coordinates,
                             const fe::Element& element);

/// Each element's nodes, measured from its first. They lose nothing in single precision.
[[nodiscard]] Function relative_nodes(const Space& geometry, std::span<const double> coordinates,
                                      Precision precision);

}  // namespace kiln::fem
