// Arithmetic on vectors, entry by entry, and norms.
#include <algorithm>
#include <cmath>

#include "../kernels/entry.h"
#include "embedded/ceed.hpp"
#include "vector.hpp"

using namespace kiln::ceed;

namespace {

struct Range {
  long first = 0, step = 1, count = 0;
};

kiln::Kernel build(Ceed ceed, const char* name) {
  return ceed->device.build({"vectors.okl", kiln::embedded::vectors_okl}, name,
                            {.headers = {{"entry.h", std::string(kiln::embedded::entry_h)}}});
}

/// w = rule(a, b, x, y) over `range`, which lies within all three.
template <EntryRule rule>
void update(CeedVector w, Range range, double a, double b = 0, CeedVector x = nullptr,
            CeedVector y = nullptr) {
  Ceed ceed = w->ceed;
  const long end = range.count == 0 ? 0 : range.first + (range.count - 1) * range.step + 1;
  const auto read = [&](CeedVector v) {
    return entries(ceed, v, v ? end : 0, Access::read, "an operand");
  };
  const kiln::Buffer<double> xs = read(x);
  const kiln::Buffer<double> ys = read(y);
  const bool keeps_some = range.count < end && w->array.is_set();
  const auto ws =
      entries(ceed, w, end, keeps_some ? Access::modify : Access::overwrite, "the result");
  if (rule == entry_fill && a == 0 && !std::signbit(a) && range.count == end) return ws.zero();
  if (rule == entry_scale && a == 1 && range.count == end) return ws.copy_from(xs);
  if (ceed->is_host()) {
    const double* x_data = xs.data();
    const double* y_data = ys.data();
    double* w_data = ws.data();
    for (long i = range.first; i < end; i += range.step) {
      w_data[i] = entry_result(rule, a, b, x_data, y_data, i);
    }
    return;
  }
  if (!ceed->entrywise) ceed->entrywise = build(ceed, "entrywise");
  ceed->entrywise(int{rule}, range.first, range.step, range.count, a, b, xs, ys, ws);
}

Range all_of(CeedVector vector) { return {.count = vector->length()}; }

/// The whole of `w`, which `other` must match in length.
Range all_of(CeedVector w, CeedVector other) {
  check_real(other, "an operand");
  check(other->length() == w->length(), CEED_ERROR_DIMENSION,
        "the vectors have {} and {} entries, but must be equally long", w->length(),
        other->length());
  return all_of(w);
}

Range strided(CeedSize start, CeedSize stop, CeedSize step, CeedSize length) {
  check(start >= 0 && step > 0 && stop >= -1 && stop <= length, CEED_ERROR_DIMENSION,
        "entries {} to {} in steps of {} do not lie in a vector of {}", start, stop, step, length);
  if (stop == -1) stop = length;
  return {start, step, stop <= start ? 0 : (stop - start - 1) / step + 1};
}

double norm_of(CeedVector vector, int power) {
  Ceed ceed = vector->ceed;
  const auto x = entries(ceed, vector, vector->length(), Access::read, "the vector");
  double norm = 0;
  if (ceed->is_host()) {
    for (const double term : std::span(x.data(), x.size())) norm = norm_with(power, norm, term);
    return norm;
  }
  constexpr int most_groups = 1024;
  if (!ceed->partial_norms) {
    ceed->partial_norms = build(ceed, "partial_norms");
    ceed->partials = ceed->device.allocate<double>(most_groups);
  }
  const int groups = static_cast<int>(std::min<CeedSize>(most_groups, vector->length() / 1024 + 1));
  ceed->partial_norms(power, vector->length(), groups, x, ceed->partials);
  for (const double term : ceed->partials.slice(0, groups).download()) {
    norm = norm_with(std::min(power, 1), norm, term);
  }
  return norm;
}

}  // namespace

void CeedVector_private::fill(double value) {
  if (value == 0 && !std::signbit(value) && array.zero_packed()) return;
  update<entry_fill>(this, all_of(this), value);
}

void kiln::ceed::invert_entries(CeedVector vector) {
  update<entry_invert>(vector, all_of(vector), CEED_EPSILON, 0, vector);
}

int CeedVectorSetValue(CeedVector vector, CeedScalar value) {
  return guard(vector, [&] { vector->fill(value); });
}

int CeedVectorSetValueStrided(CeedVector vector, CeedSize start, CeedSize stop, CeedSize step,
                              CeedScalar value) {
  return guard(vector, [&] {
    update<entry_fill>(vector, strided(start, stop, step, vector->length()), value);
  });
}

int CeedVectorCopy(CeedVector from, CeedVector to) {
  return guard(from, [&] {
    const Range range = all_of(from, to);
    if (from->ceed->device == to->ceed->device) return update<entry_scale>(to, range, 1, 0, from);
    to->array.set(CEED_MEM_HOST, CEED_COPY_VALUES, from->on_host(Access::read));
  });
}

int CeedVectorCopyStrided(CeedVector from, CeedSize start, CeedSize stop, CeedSize step,
                          CeedVector to) {
  return guard(from, [&] {
    check_real(to, "the copy");
    const CeedSize length = std::min(from->length(), to->length());
    update<entry_scale>(to, strided(start, stop, step, length), 1, 0, from);
  });
}

int CeedVectorScale(CeedVector x, CeedScalar a) {
  return guard(x, [&] { update<entry_scale>(x, all_of(x), a, 0, x); });
}

int CeedVectorAXPY(CeedVector y, CeedScalar a, CeedVector x) {
  return guard(y, [&] { update<entry_combine>(y, all_of(y, x), a, 1, x, y); });
}

int CeedVectorAXPBY(CeedVector y, CeedScalar a, CeedScalar b, CeedVector x) {
  return guard(y, [&] { update<entry_combine>(y, all_of(y, x), a, b, x, y); });
}

int CeedVectorPointwiseMult(CeedVector product, CeedVector x, CeedVector y) {
  return guard(product, [&] {
    check_real(x, "the first factor");
    check_real(y, "the second factor");
    update<entry_product>(product, all_of(product), 0, 0, x, y);
  });
}

int CeedVectorReciprocal(CeedVector vector) {
  return guard(vector, [&] { invert_entries(vector); });
}

int CeedVectorFilter(CeedVector x, CeedScalar threshold) {
  return guard(x, [&] { update<entry_filter>(x, all_of(x), threshold, 0, x); });
}

int CeedVectorNorm(CeedVector vector, CeedNormType type, CeedScalar* norm) {
  return guard(vector, [&] {
    put(norm, type == CEED_NORM_2 ? std::sqrt(norm_of(vector, 2))
                                  : norm_of(vector, type == CEED_NORM_1 ? 1 : 0));
  });
}
