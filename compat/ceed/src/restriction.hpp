#pragma once
#include <optional>

#include "kiln/restriction.hpp"
#include "vector.hpp"

namespace kiln::ceed {

/// What the caller said of a restriction.
struct RestrictionShape {
  CeedRestrictionType type = CEED_RESTRICTION_STANDARD;
  CeedInt elements = 0;
  CeedInt nodes = 0;  ///< At points: the most in an element.
  CeedInt components = 0;
  CeedSize size = 0;
  CeedInt component_stride = 1;
  CeedInt block = 1;  ///< Elements that are interleaved in an E-vector.
  CeedInt points = 0;
  std::array<CeedInt, 3> strides{};
  bool has_backend_strides = false;
};

}  // namespace kiln::ceed

struct CeedElemRestriction_private final : CeedObject_private, kiln::ceed::RestrictionShape {
  explicit CeedElemRestriction_private(Ceed owner, const RestrictionShape& shape = {})
      : CeedObject_private(owner),
        RestrictionShape(shape),
        offsets(owner, 0, {"CeedElemRestriction", "offset"}),
        orientations(owner, 0, {"CeedElemRestriction", "orientation"}) {}
  std::string describe() override;
  void check_unlocked() const override;

  /// Kiln's restriction.
  [[nodiscard]] const kiln::Restriction& get() const {
    return made.value();  // NOLINT(bugprone-unchecked-optional-access)
  }
  /// For `CEED_STRIDES_BACKEND` on a whole vector: how operators hold the data, if it is read at
  /// the points of `basis`.
  [[nodiscard]] std::optional<kiln::ceed::Packing> packing(const kiln::Basis& basis) const;
  [[nodiscard]] CeedInt nodes_in(CeedInt element);
  [[nodiscard]] CeedInt blocks() const noexcept { return (elements + block - 1) / block; }
  [[nodiscard]] CeedSize size_by_element();

  std::optional<kiln::Restriction> made;
  std::optional<kiln::Restriction> unoriented;  ///< If there are flips or factors.
  std::vector<std::uint8_t> flips;
  std::vector<std::int8_t> factors;
  kiln::ceed::Mirror offsets;       ///< Empty until the caller asks for them back.
  kiln::ceed::Mirror orientations;  ///< The same, for the flips or the factors.
  int offset_readers = 0;
};

namespace kiln::ceed {

using RestrictionRef = Ref<CeedElemRestriction_private>;

[[nodiscard]] RestrictionRef make_strided(Ceed ceed, RestrictionShape shape,
                                          const CeedInt* strides);
/// The same points as `lists`, with another number of components.
[[nodiscard]] RestrictionRef with_components(CeedElemRestriction lists, CeedInt components);
[[nodiscard]] RestrictionRef without_orientation(CeedElemRestriction restriction);

}  // namespace kiln::ceed
