// Vectors: their arrays, locks and views.
#include "vector.hpp"

#include <algorithm>
#include <limits>

using namespace kiln::ceed;

VectorRef kiln::ceed::make_vector(Ceed ceed, CeedSize length) {
  check(length >= 0 && length <= std::numeric_limits<CeedSize>::max() / 16, CEED_ERROR_DIMENSION,
        "a vector cannot have {} entries", length);
  return make<CeedVector_private>(ceed, length);
}

kiln::Buffer<double> kiln::ceed::entries(Ceed user, CeedVector vector, CeedSize count,
                                         Access access, std::string_view role) {
  const bool is_missing = vector == nullptr || vector->is_stand_in();
  if (is_missing && count == 0) return {};
  check(!is_missing, CEED_ERROR_INCOMPLETE, "{} needs {} entries, but no vector was given", role,
        count);
  check(vector->length() >= count, CEED_ERROR_DIMENSION, "{} needs {} entries, but has {}", role,
        count, vector->length());
  check(vector->ceed->device == user->device, CEED_ERROR_INCOMPATIBLE,
        "{} belongs to a Ceed on {}, but is used on {}", role, vector->ceed->device.name(),
        user->device.name());
  if (access == Access::overwrite && count < vector->length() && vector->array.is_set()) {
    access = Access::modify;
  }
  const Buffer<double> all(vector->array.on_device(access));
  return count == vector->length() ? all : all.slice(0, count);
}

kiln::Buffer<double> kiln::ceed::result_entries(Ceed user, CeedVector vector, std::size_t count,
                                                std::string_view role) {
  const auto wanted = static_cast<CeedSize>(count);
  if (vector == nullptr || vector->length() <= wanted)
    return entries(user, vector, wanted, Access::overwrite, role);
  const Buffer<double> all = entries(user, vector, vector->length(), Access::overwrite, role);
  all.slice(count, all.size() - count).zero();
  return all.slice(0, count);
}

std::string CeedVector_private::listing(CeedSize start, CeedSize stop, CeedSize step,
                                        const char* format) {
  check(step != 0, CEED_ERROR_MINOR, "the step of a view cannot be 0");
  std::string text = fmt::format("CeedVector length {}\n", length());
  if (start != 0 || stop != length() || step != 1) {
    text.insert(text.size() - 1, fmt::format(" start: {} stop: {} step: {}", start, stop, step));
  }
  const double* values = on_host(Access::read);
  for (CeedSize i = start; i >= 0 && i < length() && (step > 0 ? i < stop : i > stop); i += step) {
    std::string number(std::max(0, snprintf(nullptr, 0, format, values[i])), ' ');
    snprintf(number.data(), number.size() + 1, format, values[i]);
    text += "  " + number + "\n";
  }
  return text;
}

int CeedVectorCreate(Ceed ceed, CeedSize length, CeedVector* vector) {
  return guard(ceed, [&] { *vector = make_vector(ceed, length).share(); });
}

int CeedVectorGetLength(CeedVector vector, CeedSize* length) {
  return guard(vector, [&] { put(length, vector->length()); });
}

int CeedVectorSetArray(CeedVector vector, CeedMemType where, CeedCopyMode mode, CeedScalar* array) {
  return guard(vector, [&] { vector->array.set(where, mode, array); });
}

int CeedVectorTakeArray(CeedVector vector, CeedMemType where, CeedScalar** array) {
  return guard(vector, [&] { put(array, vector->array.take(where)); });
}

int CeedVectorSyncArray(CeedVector vector, CeedMemType where) {
  return guard(vector, [&] { vector->array.sync(where); });
}

int CeedVectorGetArray(CeedVector vector, CeedMemType where, CeedScalar** array) {
  return guard(vector, [&] { put(array, vector->array.lock(where, Access::modify)); });
}

int CeedVectorGetArrayRead(CeedVector vector, CeedMemType where, const CeedScalar** array) {
  return guard(vector, [&] { put(array, vector->array.lock(where, Access::read)); });
}

int CeedVectorGetArrayWrite(CeedVector vector, CeedMemType where, CeedScalar** array) {
  return guard(vector, [&] { put(array, vector->array.lock(where, Access::overwrite)); });
}

int CeedVectorRestoreArray(CeedVector vector, CeedScalar** array) {
  return guard(vector, [&] {
    vector->array.unlock(Access::modify);
    put(array, nullptr);
  });
}

int CeedVectorRestoreArrayRead(CeedVector vector, const CeedScalar** array) {
  return guard(vector, [&] {
    vector->array.unlock(Access::read);
    put(array, nullptr);
  });
}

int CeedVectorHasValidArray(CeedVector vector, bool* answer) {
  return guard(vector, [&] { put(answer, vector->array.is_set() || vector->length() == 0); });
}

int CeedVectorHasBorrowedArrayOfType(CeedVector vector, CeedMemType where, bool* answer) {
  return guard(vector, [&] { put(answer, vector->array.is_borrowed(where)); });
}

int CeedVectorGetState(CeedVector vector, uint64_t* state) {
  return guard(vector, [&] { put(state, vector->array.state()); });
}

int CeedVectorViewRange(CeedVector vector, CeedSize start, CeedSize stop, CeedInt step,
                        const char* format, FILE* stream) {
  return guard(vector, [&] {
    const std::string text = vector->listing(start, stop, step, format == nullptr ? "%g" : format);
    fputs(indented(text, vector->tabs).c_str(), stream);
  });
}

int CeedVectorView(CeedVector vector, const char* format, FILE* stream) {
  return CeedVectorViewRange(vector, 0, vector == nullptr ? 0 : vector->length(), 1, format,
                             stream);
}
