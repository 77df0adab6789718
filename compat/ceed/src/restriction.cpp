// Making restrictions, and what can be asked of them.
#include "restriction.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <tuple>

using namespace kiln::ceed;

namespace {

/// A copy of an array that the caller passed, which is freed if it was handed over.
template <class T>
std::vector<T> received(Ceed ceed, CeedMemType where, CeedCopyMode mode, const void* array,
                        std::size_t count) {
  check(array != nullptr || count == 0, CEED_ERROR_MINOR, "an array of {} entries is null", count);
  std::vector<T> values(count);
  void* address = const_cast<void*>(array);
  const bool is_on_host = where == CEED_MEM_HOST || ceed->is_host();
  if (!is_on_host) {
    ceed->device.wrap(static_cast<T*>(address), count).read(values);
  } else if (count > 0) {
    std::memcpy(values.data(), array, count * sizeof(T));
  }
  if (mode == CEED_OWN_POINTER) (is_on_host ? free : vendor_free(ceed->device))(address);
  return values;
}

RestrictionRef start(Ceed ceed, const RestrictionShape& shape) {
  check(
      shape.elements >= 0 && shape.components > 0 && shape.size >= 0 && shape.block > 0 &&
          (shape.nodes > 0 || shape.type == CEED_RESTRICTION_POINTS),
      CEED_ERROR_DIMENSION,
      "a restriction cannot have {} elements of {} nodes and {} components, in blocks of {}, in a "
      "vector of {} entries",
      shape.elements, shape.nodes, shape.components, shape.block, shape.size);
  return make<CeedElemRestriction_private>(ceed, shape);
}

void orient(CeedElemRestriction restriction) {
  const kiln::Restriction plain = restriction->get();
  if (restriction->type == CEED_RESTRICTION_STANDARD) return;
  restriction->unoriented = plain;
  restriction->made = restriction->type == CEED_RESTRICTION_ORIENTED
                          ? plain.oriented(restriction->flips)
                          : plain.transformed(restriction->factors);
}

RestrictionRef make_indexed(Ceed ceed, const RestrictionShape& shape, CeedMemType where,
                            CeedCopyMode mode, const CeedInt* offsets,
                            const void* orientations = nullptr) {
  RestrictionRef result = start(ceed, shape);
  const std::size_t count = std::size_t{1} * shape.elements * shape.nodes;
  std::vector<CeedInt> copy;
  std::span given(offsets, count);
  if (where != CEED_MEM_HOST || mode == CEED_OWN_POINTER || offsets == nullptr) {
    given = copy = received<CeedInt>(ceed, where, mode, offsets, count);
  }
  result->made = kiln::Restriction::from_offsets(ceed->device, shape.nodes, given, shape.components,
                                                 shape.components > 1 ? shape.component_stride : 1,
                                                 shape.size);
  if (shape.type == CEED_RESTRICTION_ORIENTED) {
    result->flips = received<std::uint8_t>(ceed, where, mode, orientations, count);
  } else if (shape.type == CEED_RESTRICTION_CURL_ORIENTED) {
    result->factors = received<std::int8_t>(ceed, where, mode, orientations, 3 * count);
  }
  orient(result);
  return result;
}

/// `offsets` holds each element's start within itself, one start more, and then the points.
RestrictionRef make_at_points(Ceed ceed, const RestrictionShape& shape,
                              std::span<const CeedInt> offsets) {
  std::vector<CeedInt> starts(offsets.begin(), offsets.begin() + shape.elements + 1);
  check(starts.front() > shape.elements && std::ranges::is_sorted(starts) &&
            starts.back() <= std::ssize(offsets),
        CEED_ERROR_DIMENSION, "the first {} offsets must rise from {} to at most {}", starts.size(),
        starts.size(), offsets.size());
  const auto points = offsets.subspan(starts.front(), starts.back() - starts.front());
  for (CeedInt& first : starts) first -= offsets.front();
  RestrictionRef result = start(ceed, shape);
  result->nodes = result->made
                      .emplace(kiln::Restriction::point_lists(ceed->device, starts, points,
                                                              shape.components, shape.size))
                      .nodes_per_element();
  return result;
}

/// The offsets as they were given.
std::vector<CeedInt> offsets_of(CeedElemRestriction restriction) {
  const kiln::Restriction& map = restriction->get();
  const bool is_at_points = restriction->type == CEED_RESTRICTION_POINTS;
  std::vector<CeedInt> offsets;
  for (CeedInt e = 0; is_at_points && e <= restriction->elements; ++e) {
    offsets.push_back(static_cast<CeedInt>(restriction->elements + 1 + map.nodes_before(e)));
  }
  for (CeedInt e = 0; e < restriction->elements; ++e) {
    for (CeedInt n = 0, count = restriction->nodes_in(e); n < count; ++n) {
      offsets.push_back(
          static_cast<CeedInt>(map.position(e, n) / (is_at_points ? restriction->components : 1)));
    }
  }
  return offsets;
}

template <class T>
void fill(Mirror& mirror, std::vector<T> values) {
  mirror.reset(values.size() * sizeof(T), nullptr);
  mirror.set(CEED_MEM_HOST, CEED_COPY_VALUES, values.data());
}

template <class T>
void lend(CeedElemRestriction restriction, Mirror& mirror, CeedMemType where, const T** array) {
  put(array, mirror.lock(where, Access::read));
  ++restriction->offset_readers;
}

template <class T>
void take_back(CeedElemRestriction restriction, Mirror& mirror, const T** array) {
  mirror.unlock(Access::read);
  --restriction->offset_readers;
  put(array, nullptr);
}

/// Callers write point data through one restriction and read it through another of the same shape,
/// so the first choice for a shape holds for the whole process.
kiln::Basis settled_basis(const CeedElemRestriction_private& restriction,
                          const kiln::Basis& wanted) {
  static std::mutex mutex;
  static std::map<std::tuple<std::string, CeedInt, CeedInt, CeedInt>, kiln::Basis> choices;
  const std::scoped_lock lock(mutex);
  return choices
      .try_emplace({std::string(restriction.ceed->device.backend()), restriction.elements,
                    restriction.nodes, restriction.components},
                   wanted)
      .first->second;
}

/// libCEED's: [element][component][node] on a CPU, and [component][element][node] on a GPU.
std::array<CeedInt, 3> backend_strides(Ceed ceed, const RestrictionShape& shape) {
  const CeedSize per_element = CeedSize{shape.nodes} * shape.components;
  check(shape.elements <= shape.size / per_element && per_element <= INT32_MAX,
        CEED_ERROR_DIMENSION, "{} elements of {} values do not fit a vector of {} entries",
        shape.elements, per_element, shape.size);
  if (ceed->is_host() || ceed->resource.has_plain_strides || shape.size > INT32_MAX ||
      shape.elements == 0) {
    return {1, shape.nodes, static_cast<CeedInt>(per_element)};
  }
  return {1, shape.nodes * shape.elements, shape.nodes};
}

void check_at_points(CeedElemRestriction restriction) {
  check(restriction->type == CEED_RESTRICTION_POINTS, CEED_ERROR_INCOMPATIBLE,
        "this needs a restriction from CeedElemRestrictionCreateAtPoints");
}

}  // namespace

RestrictionRef kiln::ceed::make_strided(Ceed ceed, RestrictionShape shape, const CeedInt* strides) {
  check(strides != nullptr, CEED_ERROR_MINOR, "the strides are null");
  shape.type = CEED_RESTRICTION_STRIDED;
  std::copy_n(strides, 3, shape.strides.begin());
  shape.has_backend_strides = shape.strides == std::array<CeedInt, 3>{};
  RestrictionRef result = start(ceed, shape);
  if (shape.has_backend_strides) result->strides = backend_strides(ceed, shape);
  const auto [node, component, element] = result->strides;
  result->made =
      kiln::Restriction::strided(ceed->device, shape.elements, shape.nodes, shape.components,
                                 {node, component, element}, shape.size);
  return result;
}

RestrictionRef kiln::ceed::with_components(CeedElemRestriction lists, CeedInt components) {
  RestrictionShape shape = *lists;
  shape.size = shape.size / shape.components * components;
  shape.components = components;
  return make_at_points(lists->ceed, shape, offsets_of(lists));
}

RestrictionRef kiln::ceed::without_orientation(CeedElemRestriction restriction) {
  if (!restriction->unoriented) return restriction;
  RestrictionRef result = start(restriction->ceed, *restriction);
  result->type = CEED_RESTRICTION_STANDARD;
  result->made = restriction->unoriented;
  return result;
}

std::optional<Packing> CeedElemRestriction_private::packing(const kiln::Basis& basis) const {
  if (!has_backend_strides || ceed->resource.has_plain_strides || size == 0 ||
      size != CeedSize{elements} * nodes * components) {
    return std::nullopt;
  }
  return Packing{get(), kiln::Restriction::at_points(ceed->device, settled_basis(*this, basis),
                                                     elements, components)};
}

CeedInt CeedElemRestriction_private::nodes_in(CeedInt element) {
  check(element >= 0 && element < elements, CEED_ERROR_DIMENSION, "there is no element {} among {}",
        element, elements);
  if (type != CEED_RESTRICTION_POINTS) return nodes;
  return static_cast<CeedInt>(get().nodes_before(element + 1) - get().nodes_before(element));
}

CeedSize CeedElemRestriction_private::size_by_element() {
  if (type == CEED_RESTRICTION_POINTS) return static_cast<CeedSize>(get().size_by_element());
  return CeedSize{blocks()} * block * nodes * components;
}

void CeedElemRestriction_private::check_unlocked() const {
  check(offset_readers == 0, CEED_ERROR_ACCESS,
        "Cannot destroy CeedElemRestriction, a process has read access to the offset data");
}

std::string CeedElemRestriction_private::describe() {
  const std::string ends =
      fmt::format("from ({}, {}) to {} elements with", size, components, elements);
  if (type == CEED_RESTRICTION_POINTS) {
    return fmt::format("CeedElemRestriction at points {} a maximum of {} points on an element\n",
                       ends, nodes);
  }
  const std::array<CeedInt, 3> given = has_backend_strides ? std::array<CeedInt, 3>{} : strides;
  return fmt::format("{}CeedElemRestriction {} {} nodes each and {}\n", block > 1 ? "Blocked " : "",
                     ends, nodes,
                     type == CEED_RESTRICTION_STRIDED
                         ? fmt::format("strides [{}, {}, {}]", given[0], given[1], given[2])
                         : fmt::format("component stride {}", component_stride));
}

int CeedElemRestrictionCreateBlocked(Ceed ceed, CeedInt elements, CeedInt nodes, CeedInt block,
                                     CeedInt components, CeedInt component_stride, CeedSize size,
                                     CeedMemType where, CeedCopyMode mode, const CeedInt* offsets,
                                     CeedElemRestriction* restriction) {
  return guard(ceed, [&] {
    const RestrictionShape shape{CEED_RESTRICTION_STANDARD, elements, nodes, components, size,
                                 component_stride,          block};
    *restriction = make_indexed(ceed, shape, where, mode, offsets).share();
  });
}

int CeedElemRestrictionCreateBlockedOriented(Ceed ceed, CeedInt elements, CeedInt nodes,
                                             CeedInt block, CeedInt components,
                                             CeedInt component_stride, CeedSize size,
                                             CeedMemType where, CeedCopyMode mode,
                                             const CeedInt* offsets, const bool* flips,
                                             CeedElemRestriction* restriction) {
  return guard(ceed, [&] {
    const RestrictionShape shape{CEED_RESTRICTION_ORIENTED, elements, nodes, components, size,
                                 component_stride,          block};
    *restriction = make_indexed(ceed, shape, where, mode, offsets, flips).share();
  });
}

int CeedElemRestrictionCreateBlockedCurlOriented(Ceed ceed, CeedInt elements, CeedInt nodes,
                                                 CeedInt block, CeedInt components,
                                                 CeedInt component_stride, CeedSize size,
                                                 CeedMemType where, CeedCopyMode mode,
                                                 const CeedInt* offsets, const CeedInt8* factors,
                                                 CeedElemRestriction* restriction) {
  return guard(ceed, [&] {
    const RestrictionShape shape{
        CEED_RESTRICTION_CURL_ORIENTED, elements, nodes, components, size, component_stride, block};
    *restriction = make_indexed(ceed, shape, where, mode, offsets, factors).share();
  });
}

int CeedElemRestrictionCreateBlockedStrided(Ceed ceed, CeedInt elements, CeedInt nodes,
                                            CeedInt block, CeedInt components, CeedSize size,
                                            const CeedInt strides[3],
                                            CeedElemRestriction* restriction) {
  return guard(ceed, [&] {
    const RestrictionShape shape{.elements = elements,
                                 .nodes = nodes,
                                 .components = components,
                                 .size = size,
                                 .block = block};
    *restriction = make_strided(ceed, shape, strides).share();
  });
}

int CeedElemRestrictionCreate(Ceed ceed, CeedInt elements, CeedInt nodes, CeedInt components,
                              CeedInt component_stride, CeedSize size, CeedMemType where,
                              CeedCopyMode mode, const CeedInt* offsets,
                              CeedElemRestriction* restriction) {
  return guard(ceed, [&] {
    const RestrictionShape shape{CEED_RESTRICTION_STANDARD, elements, nodes, components, size,
                                 component_stride};
    *restriction = make_indexed(ceed, shape, where, mode, offsets).share();
  });
}

int CeedElemRestrictionCreateOriented(Ceed ceed, CeedInt elements, CeedInt nodes,
                                      CeedInt components, CeedInt component_stride, CeedSize size,
                                      CeedMemType where, CeedCopyMode mode, const CeedInt* offsets,
                                      const bool* flips, CeedElemRestriction* restriction) {
  return CeedElemRestrictionCreateBlockedOriented(ceed, elements, nodes, 1, components,
                                                  component_stride, size, where, mode, offsets,
                                                  flips, restriction);
}

int CeedElemRestrictionCreateCurlOriented(Ceed ceed, CeedInt elements, CeedInt nodes,
                                          CeedInt components, CeedInt component_stride,
                                          CeedSize size, CeedMemType where, CeedCopyMode mode,
                                          const CeedInt* offsets, const CeedInt8* factors,
                                          CeedElemRestriction* restriction) {
  return CeedElemRestrictionCreateBlockedCurlOriented(ceed, elements, nodes, 1, components,
                                                      component_stride, size, where, mode, offsets,
                                                      factors, restriction);
}

int CeedElemRestrictionCreateStrided(Ceed ceed, CeedInt elements, CeedInt nodes, CeedInt components,
                                     CeedSize size, const CeedInt strides[3],
                                     CeedElemRestriction* restriction) {
  return guard(ceed, [&] {
    const RestrictionShape shape{
        .elements = elements, .nodes = nodes, .components = components, .size = size};
    *restriction = make_strided(ceed, shape, strides).share();
  });
}

int CeedElemRestrictionCreateAtPoints(Ceed ceed, CeedInt elements, CeedInt points,
                                      CeedInt components, CeedSize size, CeedMemType where,
                                      CeedCopyMode mode, const CeedInt* offsets,
                                      CeedElemRestriction* restriction) {
  return guard(ceed, [&] {
    check(elements >= 0 && points >= 0, CEED_ERROR_DIMENSION,
          "a restriction cannot have {} elements and {} points", elements, points);
    const RestrictionShape shape{.type = CEED_RESTRICTION_POINTS,
                                 .elements = elements,
                                 .components = components,
                                 .size = size,
                                 .points = points};
    const auto copy =
        received<CeedInt>(ceed, where, mode, offsets, std::size_t{1} + elements + points);
    *restriction = make_at_points(ceed, shape, copy).share();
  });
}

int CeedElemRestrictionCreateUnorientedCopy(CeedElemRestriction restriction,
                                            CeedElemRestriction* copy) {
  return guard(restriction, [&] { *copy = without_orientation(restriction).share(); });
}

int CeedElemRestrictionCreateUnsignedCopy(CeedElemRestriction restriction,
                                          CeedElemRestriction* copy) {
  return guard(restriction, [&] {
    const RestrictionRef result = without_orientation(restriction);
    if (restriction->type == CEED_RESTRICTION_CURL_ORIENTED) {
      result->type = restriction->type;
      for (const std::int8_t factor : restriction->factors) {
        result->factors.push_back(static_cast<std::int8_t>(std::abs(factor)));
      }
      orient(result);
    }
    *copy = result.share();
  });
}

int CeedElemRestrictionCreateVector(CeedElemRestriction restriction, CeedVector* whole,
                                    CeedVector* by_element) {
  return guard(restriction, [&] {
    if (whole != nullptr) *whole = make_vector(restriction->ceed, restriction->size).share();
    if (by_element != nullptr)
      *by_element = make_vector(restriction->ceed, restriction->size_by_element()).share();
  });
}

int CeedElemRestrictionGetOffsets(CeedElemRestriction restriction, CeedMemType where,
                                  const CeedInt** offsets) {
  return guard(restriction, [&] {
    check(restriction->type != CEED_RESTRICTION_STRIDED, CEED_ERROR_INCOMPATIBLE,
          "a strided restriction has no offsets");
    if (!restriction->offsets.is_set()) fill(restriction->offsets, offsets_of(restriction));
    lend(restriction, restriction->offsets, where, offsets);
  });
}

int CeedElemRestrictionRestoreOffsets(CeedElemRestriction restriction, const CeedInt** offsets) {
  return guard(restriction, [&] { take_back(restriction, restriction->offsets, offsets); });
}

int CeedElemRestrictionGetOrientations(CeedElemRestriction restriction, CeedMemType where,
                                       const bool** flips) {
  return guard(restriction, [&] {
    check(restriction->type == CEED_RESTRICTION_ORIENTED, CEED_ERROR_INCOMPATIBLE,
          "this restriction is not oriented");
    if (!restriction->orientations.is_set()) fill(restriction->orientations, restriction->flips);
    lend(restriction, restriction->orientations, where, flips);
  });
}

int CeedElemRestrictionRestoreOrientations(CeedElemRestriction restriction, const bool** flips) {
  return guard(restriction, [&] { take_back(restriction, restriction->orientations, flips); });
}

int CeedElemRestrictionGetCurlOrientations(CeedElemRestriction restriction, CeedMemType where,
                                           const CeedInt8** factors) {
  return guard(restriction, [&] {
    check(restriction->type == CEED_RESTRICTION_CURL_ORIENTED, CEED_ERROR_INCOMPATIBLE,
          "this restriction is not curl-oriented");
    if (!restriction->orientations.is_set()) fill(restriction->orientations, restriction->factors);
    lend(restriction, restriction->orientations, where, factors);
  });
}

int CeedElemRestrictionRestoreCurlOrientations(CeedElemRestriction restriction,
                                               const CeedInt8** factors) {
  return guard(restriction, [&] { take_back(restriction, restriction->orientations, factors); });
}

int CeedElemRestrictionGetStrides(CeedElemRestriction restriction, CeedInt strides[3]) {
  return guard(restriction, [&] {
    check(restriction->type == CEED_RESTRICTION_STRIDED, CEED_ERROR_MINOR,
          "this restriction has offsets, not strides");
    std::copy_n(
        restriction->has_backend_strides ? CEED_STRIDES_BACKEND : restriction->strides.data(), 3,
        strides);
  });
}

int CeedElemRestrictionGetLLayout(CeedElemRestriction restriction, CeedInt strides[3]) {
  return guard(restriction, [&] {
    check(restriction->type == CEED_RESTRICTION_STRIDED, CEED_ERROR_MINOR,
          "this restriction has offsets, not strides");
    std::ranges::copy(restriction->strides, strides);
  });
}

int CeedElemRestrictionGetELayout(CeedElemRestriction restriction, CeedInt strides[3]) {
  return guard(restriction, [&] {
    const bool is_by_element = restriction->block > 1 || restriction->ceed->is_host();
    const CeedSize component = is_by_element
                                   ? restriction->nodes
                                   : restriction->size_by_element() / restriction->components;
    check(component <= INT32_MAX, CEED_ERROR_DIMENSION, "a stride of {} does not fit a CeedInt",
          component);
    strides[0] = 1;
    strides[1] = static_cast<CeedInt>(component);
    strides[2] = restriction->nodes * (is_by_element ? restriction->components : 1);
  });
}

int CeedElemRestrictionGetAtPointsElementOffset(CeedElemRestriction restriction, CeedInt element,
                                                CeedSize* offset) {
  return guard(restriction, [&] {
    check_at_points(restriction);
    put(offset, restriction->get().nodes_before(element) *
                    (restriction->ceed->is_host() ? restriction->components : 1));
  });
}

int CeedElemRestrictionGetNumPoints(CeedElemRestriction restriction, CeedInt* points) {
  return guard(restriction, [&] {
    check_at_points(restriction);
    put(points, restriction->points);
  });
}

int CeedElemRestrictionGetNumPointsInElement(CeedElemRestriction restriction, CeedInt element,
                                             CeedInt* points) {
  return guard(restriction, [&] { put(points, restriction->nodes_in(element)); });
}

int CeedElemRestrictionGetMinMaxPointsInElement(CeedElemRestriction restriction, CeedInt* least,
                                                CeedInt* most) {
  return guard(restriction, [&] {
    check_at_points(restriction);
    CeedInt fewest = restriction->nodes;
    for (CeedInt e = 0; least != nullptr && e < restriction->elements; ++e) {
      fewest = std::min(fewest, restriction->nodes_in(e));
    }
    put(least, fewest);
    put(most, restriction->nodes);
  });
}

int CeedElemRestrictionGetMinPointsInElement(CeedElemRestriction restriction, CeedInt* least) {
  return CeedElemRestrictionGetMinMaxPointsInElement(restriction, least, nullptr);
}

int CeedElemRestrictionGetMaxPointsInElement(CeedElemRestriction restriction, CeedInt* most) {
  return CeedElemRestrictionGetMinMaxPointsInElement(restriction, nullptr, most);
}

KILN_GETTER(CeedElemRestriction, GetNumElements, CeedInt, self->elements)
KILN_GETTER(CeedElemRestriction, GetElementSize, CeedInt, self->nodes)
KILN_GETTER(CeedElemRestriction, GetNumComponents, CeedInt, self->components)
KILN_GETTER(CeedElemRestriction, GetCompStride, CeedInt, self->component_stride)
KILN_GETTER(CeedElemRestriction, GetLVectorSize, CeedSize, self->size)
KILN_GETTER(CeedElemRestriction, GetEVectorSize, CeedSize, self->size_by_element())
KILN_GETTER(CeedElemRestriction, GetNumBlocks, CeedInt, self->blocks())
KILN_GETTER(CeedElemRestriction, GetBlockSize, CeedInt, self->block)
KILN_GETTER(CeedElemRestriction, GetType, CeedRestrictionType, self->type)
KILN_GETTER(CeedElemRestriction, IsStrided, bool, self->type == CEED_RESTRICTION_STRIDED)
KILN_GETTER(CeedElemRestriction, IsAtPoints, bool, self->type == CEED_RESTRICTION_POINTS)
KILN_GETTER(CeedElemRestriction, HasBackendStrides, bool, self->has_backend_strides)
