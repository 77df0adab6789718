#pragma once
#include "engine/unfused/steps.hpp"

namespace kiln::engine {

/// Applies a restriction by itself, to vectors that are known to fit it.
class ElementMap {
 public:
  /// `held` is the precision of the restriction's vector, and `precision` that of the other.
  ElementMap(Restriction restriction, Precision precision, Precision held);

  void gather(const Memory& vector, const Memory& by_element);
  void scatter_add(const Memory& by_element, const Memory& vector);
  void scatter_unoriented(const Memory& by_element, const Memory& vector);
  void multiplicity(const Memory& vector);
  void release_scratch() { scratch_ = {}; }

 private:
  void move_local(bool transposed, const Memory& vector, const Memory& by_element);

  Restriction restriction_;
  std::size_t count_;
  Steps steps_;
  Buffer<std::int32_t> places_;
  Memory scratch_;
};

}  // namespace kiln::engine
