#include "c_values.hpp"

#include <fmt/core.h>

#include <atomic>
#include <cstring>
#include <unordered_map>

#include "state.hpp"

namespace occa::c {
namespace {

constexpr int magic = 0x4B494C4E;

std::atomic<occaTextFunction> error_handler;

const char* name_of(int type) {
  static constexpr const char* names[] = {
      "undefined", "default",        "null",   "pointer",     "bool",   "int8",
      "uint8",     "int16",          "uint16", "int32",       "uint32", "int64",
      "uint64",    "float",          "double", "struct",      "string", "device",
      "kernel",    "kernel builder", "memory", "memory pool", "stream", "stream tag",
      "dtype",     "scope",          "json"};
  return names[type];
}

bool is_handle(int type) {
  return type >= OCCA_DEVICE && type <= OCCA_STREAMTAG && type != OCCA_KERNELBUILDER;
}

/// Keeps alive what C code refers to. A handle's value is a serial number, never reused, so a
/// copy that outlives `occaFree` is an empty handle and not a dangling pointer.
struct Registry {
  std::mutex mutex;
  std::unordered_map<std::uint64_t, detail::Handle> handles;
  std::unordered_map<const detail::Resource*, std::uint64_t> numbers;
  std::uint64_t last = 0;
};

Registry& registry() {
  static auto& instance = *new Registry;  // Never destroyed: drivers may be gone at exit.
  return instance;
}

void free_handle(const occaType& value) {
  Registry& all = registry();
  std::unique_lock lock(all.mutex);
  auto entry = all.handles.extract(value.value.uint64_);
  if (entry.empty()) return;
  all.numbers.erase(detail::Access::state(entry.mapped()).get());
  lock.unlock();
  entry.mapped().free();
}

template <class T>
occaType number(int type, T value) noexcept {
  occaType result{magic, type, sizeof(T)};
  std::memcpy(&result.value, &value, sizeof(T));
  return result;
}

template <class T>
void destroy_if_tagged(const occaType& value) {
  if (value.needsFree && value.type == tag<T>) delete &object<T>(value);
}

}  // namespace

occaType with_pointer(int type, const void* pointer, bool needs_free) noexcept {
  return {magic, type, sizeof(void*), needs_free, {static_cast<char*>(const_cast<void*>(pointer))}};
}

int type_of(const occaType& value) noexcept {
  return value.magicHeader == magic && value.type > 0 && value.type <= OCCA_JSON ? value.type
                                                                                 : OCCA_UNDEFINED;
}

void require_type(const occaType& value, int type) {
  if (type_of(value) == type) return;
  throw exception(fmt::format("expected an occaType that holds {}, but it holds {}",
                              type == OCCA_INT32 ? "a number" : name_of(type),
                              name_of(type_of(value))));
}

occaType from_handle(int type, const detail::Handle& handle) {
  if (!handle.isInitialized()) return number(type, std::uint64_t{0});
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  std::uint64_t& serial = all.numbers[detail::Access::state(handle).get()];
  if (serial == 0) all.handles[serial = ++all.last] = handle;
  return number(type, serial);
}

detail::Handle to_handle(const occaType& value, int type) {
  if (type_of(value) == OCCA_UNDEFINED || type_of(value) == OCCA_NULL) return {};
  require_type(value, type);
  Registry& all = registry();
  const std::lock_guard lock(all.mutex);
  const auto found = all.handles.find(value.value.uint64_);
  return found != all.handles.end() ? found->second : detail::Handle();
}

const json& props(const occaJson& value) {
  static const json none;
  return type_of(value) == OCCA_DEFAULT || type_of(value) == OCCA_NULL ? none : object<json>(value);
}

std::string text(const char* string) {
  if (string == nullptr) throw exception("expected a string, but got a null pointer");
  return string;
}

const char* duplicate(const std::string& string) { return strdup(string.c_str()); }

void report_failure() {
  try {
    throw;
  } catch (const std::exception& error) {
    const occaTextFunction handler = error_handler;
    if (handler == nullptr) throw;
    handler(error.what());
  }
}

}  // namespace occa::c

using namespace occa;
using namespace occa::c;

const occaType occaUndefined{magic, OCCA_UNDEFINED};
const occaType occaDefault{magic, OCCA_DEFAULT};
const occaType occaNull{magic, OCCA_NULL};
const occaType occaTrue{magic, OCCA_BOOL, 1, false, {.uint8_ = 1}};
const occaType occaFalse{magic, OCCA_BOOL, 1, false, {.uint8_ = 0}};
const occaUDim_t occaAllBytes = static_cast<occaUDim_t>(-1);

void occaSetErrorHandler(occaTextFunction handler) { error_handler = handler; }
void occaOverrideStdout(occaTextFunction write) {
  detail::redirect(detail::Channel::output, write);
}
void occaOverrideStderr(occaTextFunction write) { detail::redirect(detail::Channel::error, write); }

bool occaIsUndefined(occaType value) { return type_of(value) == OCCA_UNDEFINED; }
bool occaIsDefault(occaType value) { return type_of(value) == OCCA_DEFAULT; }
occaType occaBool(bool value) { return number(OCCA_BOOL, value); }
occaType occaInt8(int8_t value) { return number(OCCA_INT8, value); }
occaType occaUInt8(uint8_t value) { return number(OCCA_UINT8, value); }
occaType occaInt16(int16_t value) { return number(OCCA_INT16, value); }
occaType occaUInt16(uint16_t value) { return number(OCCA_UINT16, value); }
occaType occaInt32(int32_t value) { return number(OCCA_INT32, value); }
occaType occaUInt32(uint32_t value) { return number(OCCA_UINT32, value); }
occaType occaInt64(int64_t value) { return number(OCCA_INT64, value); }
occaType occaUInt64(uint64_t value) { return number(OCCA_UINT64, value); }
occaType occaChar(char value) { return number(OCCA_INT8, value); }
occaType occaUChar(unsigned char value) { return occaUInt8(value); }
occaType occaShort(short value) { return occaInt16(value); }
occaType occaUShort(unsigned short value) { return occaUInt16(value); }
occaType occaInt(int value) { return occaInt32(value); }
occaType occaUInt(unsigned int value) { return occaUInt32(value); }
occaType occaLong(long value) { return occaInt64(value); }
occaType occaULong(unsigned long value) { return occaUInt64(value); }
occaType occaFloat(float value) { return number(OCCA_FLOAT, value); }
occaType occaDouble(double value) { return number(OCCA_DOUBLE, value); }
occaType occaPtr(const void* value) { return with_pointer(OCCA_PTR, value, false); }
occaType occaString(const char* str) { return with_pointer(OCCA_STRING, str, false); }

occaType occaStruct(const void* value, occaUDim_t bytes) {
  occaType result = with_pointer(OCCA_STRUCT, value, false);
  result.bytes = bytes;
  return result;
}

void occaFree(occaType* value) {
  if (value == nullptr || occaIsUndefined(*value)) return;
  const occaType freed = std::exchange(*value, occaUndefined);
  guarded([&] {
    if (is_handle(freed.type)) free_handle(freed);
    destroy_if_tagged<json>(freed);
    destroy_if_tagged<dtype_t>(freed);
    destroy_if_tagged<scope>(freed);
    destroy_if_tagged<kernelBuilder>(freed);
  });
}

void occaPrintTypeInfo(occaType value) {
  detail::print(detail::Channel::output,
                fmt::format("occaType: {}, {} bytes\n", name_of(type_of(value)), value.bytes));
}
