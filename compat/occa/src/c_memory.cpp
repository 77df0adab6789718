#include "c_values.hpp"

using occa::c::borrowed;
using occa::c::guarded;
using occa::c::handle;
using occa::c::object;
using occa::c::owned;
using occa::c::text;

using occa::detail::Unit;

namespace {

occa::detail::Copy range(Unit unit, occaDim_t count, occaDim_t destination_offset,
                         occaDim_t source_offset) {
  return {unit, count, destination_offset, source_offset};
}

void copy_on_device(occaMemory dest, occaMemory src, const occa::detail::Copy& extent,
                    occaJson props) {
  const auto destination = handle<occa::memory>(dest);
  occa::detail::copy(destination, handle<occa::memory>(src), destination, extent,
                     occa::c::props(props));
}

}  // namespace

bool occaMemoryIsInitialized(occaMemory memory) {
  return guarded([&] { return handle<occa::memory>(memory).isInitialized(); });
}

void* occaMemoryPtr(occaMemory memory) {
  return guarded([&] { return handle<occa::memory>(memory).ptr(); });
}

occaDevice occaMemoryGetDevice(occaMemory memory) {
  return guarded([&] { return owned(handle<occa::memory>(memory).getDevice()); });
}

occaJson occaMemoryGetProperties(occaMemory memory) {
  return guarded([&] { return borrowed(handle<occa::memory>(memory).properties()); });
}

occaMemory occaMemorySlice(occaMemory memory, occaDim_t offset, occaDim_t count) {
  return guarded([&] { return owned(handle<occa::memory>(memory).slice(offset, count)); });
}

occaMemory occaMemoryClone(occaMemory memory) {
  return guarded([&] { return owned(handle<occa::memory>(memory).clone()); });
}

void occaMemoryDetach(occaMemory memory) {
  guarded([&] { handle<occa::memory>(memory).detach(); });
}

occaUDim_t occaMemorySize(occaMemory memory) {
  return guarded([&] { return handle<occa::memory>(memory).length(); });
}

occaUDim_t occaMemorySizeInBytes(occaMemory memory) {
  return guarded([&] { return handle<occa::memory>(memory).byte_size(); });
}

void occaCopyMemToMem(occaMemory dest, occaMemory src, occaUDim_t count, occaUDim_t destOffset,
                      occaUDim_t srcOffset, occaJson props) {
  guarded([&] {
    copy_on_device(dest, src, range(Unit::entries, count, destOffset, srcOffset), props);
  });
}

void occaCopyPtrToMem(occaMemory dest, const void* src, occaUDim_t count, occaUDim_t offset,
                      occaJson props) {
  guarded([&] {
    copy(handle<occa::memory>(dest), src, range(Unit::entries, count, offset, 0),
         occa::c::props(props));
  });
}

void occaCopyMemToPtr(void* dest, occaMemory src, occaUDim_t count, occaUDim_t offset,
                      occaJson props) {
  guarded([&] {
    copy(dest, handle<occa::memory>(src), range(Unit::entries, count, 0, offset),
         occa::c::props(props));
  });
}

void occaCopyMemToMemInBytes(occaMemory dest, occaMemory src, occaUDim_t count,
                             occaUDim_t destOffset, occaUDim_t srcOffset, occaJson props) {
  guarded(
      [&] { copy_on_device(dest, src, range(Unit::bytes, count, destOffset, srcOffset), props); });
}

void occaCopyPtrToMemInBytes(occaMemory dest, const void* src, occaUDim_t count, occaUDim_t offset,
                             occaJson props) {
  guarded([&] {
    copy(handle<occa::memory>(dest), src, range(Unit::bytes, count, offset, 0),
         occa::c::props(props));
  });
}

void occaCopyMemToPtrInBytes(void* dest, occaMemory src, occaUDim_t count, occaUDim_t offset,
                             occaJson props) {
  guarded([&] {
    copy(dest, handle<occa::memory>(src), range(Unit::bytes, count, 0, offset),
         occa::c::props(props));
  });
}

bool occaMemoryPoolIsInitialized(occaMemoryPool pool) {
  return guarded([&] { return handle<occa::memoryPool>(pool).isInitialized(); });
}

occaDevice occaMemoryPoolGetDevice(occaMemoryPool pool) {
  return guarded([&] { return owned(handle<occa::memoryPool>(pool).getDevice()); });
}

const char* occaMemoryPoolMode(occaMemoryPool pool) {
  return guarded([&] { return handle<occa::memoryPool>(pool).mode().c_str(); });
}

occaJson occaMemoryPoolGetProperties(occaMemoryPool pool) {
  return guarded([&] { return borrowed(handle<occa::memoryPool>(pool).properties()); });
}

occaUDim_t occaMemoryPoolSize(occaMemoryPool pool) {
  return guarded([&] { return handle<occa::memoryPool>(pool).size(); });
}

occaUDim_t occaMemoryPoolReserved(occaMemoryPool pool) {
  return guarded([&] { return handle<occa::memoryPool>(pool).reserved(); });
}

occaUDim_t occaMemoryPoolNumReservations(occaMemoryPool pool) {
  return guarded([&] { return handle<occa::memoryPool>(pool).numReservations(); });
}

occaUDim_t occaMemoryPoolAlignment(occaMemoryPool pool) {
  return guarded([&] { return handle<occa::memoryPool>(pool).alignment(); });
}

void occaMemoryPoolSetAlignment(occaMemoryPool pool, occaUDim_t alignment) {
  guarded([&] { handle<occa::memoryPool>(pool).setAlignment(alignment); });
}

void occaMemoryPoolResize(occaMemoryPool pool, occaUDim_t bytes) {
  guarded([&] { handle<occa::memoryPool>(pool).resize(bytes); });
}

void occaMemoryPoolShrinkToFit(occaMemoryPool pool) {
  guarded([&] { handle<occa::memoryPool>(pool).shrinkToFit(); });
}

occaMemory occaMemoryPoolReserve(occaMemoryPool pool, occaUDim_t bytes) {
  return occaMemoryPoolTypedReserve(pool, bytes, occaDtypeByte);
}

occaMemory occaMemoryPoolTypedReserve(occaMemoryPool pool, occaUDim_t entries, occaDtype dtype) {
  return guarded([&] {
    return owned(handle<occa::memoryPool>(pool).reserve(entries, object<occa::dtype_t>(dtype)));
  });
}

occaDtype occaCreateDtype(const char* name, int bytes) {
  return guarded([&] { return owned(occa::dtype_t(text(name), bytes)); });
}

occaDtype occaCreateDtypeTuple(occaDtype dtype, int size) {
  return guarded([&] { return owned(occa::dtype_t::tuple(object<occa::dtype_t>(dtype), size)); });
}

const char* occaDtypeName(occaDtype dtype) {
  return guarded([&] { return object<occa::dtype_t>(dtype).name().c_str(); });
}

int occaDtypeBytes(occaDtype dtype) {
  return guarded([&] { return object<occa::dtype_t>(dtype).bytes(); });
}

void occaDtypeRegisterType(occaDtype dtype) {
  guarded([&] { object<occa::dtype_t>(dtype).registerType(); });
}

bool occaDtypeIsRegistered(occaDtype dtype) {
  return guarded([&] { return object<occa::dtype_t>(dtype).isRegistered(); });
}

void occaDtypeAddField(occaDtype dtype, const char* field, occaDtype fieldType) {
  guarded([&] {
    object<occa::dtype_t>(dtype).addField(text(field), object<occa::dtype_t>(fieldType));
  });
}

bool occaDtypesAreEqual(occaDtype a, occaDtype b) {
  return guarded([&] { return object<occa::dtype_t>(a) == object<occa::dtype_t>(b); });
}

bool occaDtypesMatch(occaDtype a, occaDtype b) {
  return guarded([&] { return object<occa::dtype_t>(a).matches(object<occa::dtype_t>(b)); });
}

#define OCCA_DEFINE(name, c_name, ...) \
  const occaDtype occaDtype##c_name = occa::c::with_pointer(OCCA_DTYPE, &occa::dtype::name, false);
#define OCCA_DEFINE_VECTORS(stem, c_stem, lane) \
  OCCA_DEFINE(stem##2, c_stem##2, )             \
  OCCA_DEFINE(stem##3, c_stem##3, ) OCCA_DEFINE(stem##4, c_stem##4, )
OCCA_DEFINE(none, None, )
OCCA_DEFINE(void_, Void, )
OCCA_DEFINE(byte, Byte, )
OCCA_SCALAR_DTYPES(OCCA_DEFINE)
OCCA_VECTOR_DTYPES(OCCA_DEFINE_VECTORS)
#undef OCCA_DEFINE
