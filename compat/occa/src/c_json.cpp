#include <utility>

#include "c_values.hpp"

using occa::c::borrowed;
using occa::c::guarded;
using occa::c::object;
using occa::c::owned;
using occa::c::text;

using occa::json;

namespace {

json to_json(const occaType& value) {
  switch (occa::c::type_of(value)) {
    case OCCA_DEFAULT:
      return {};
    case OCCA_NULL:
      return json::null_;
    case OCCA_STRING:
      return text(value.value.ptr);
    case OCCA_JSON:
      return object<json>(value);
    default:
      return occa::c::with_number(value, [](auto number) { return json(number); });
  }
}

occaType member(const json& value) { return value.isNull() ? occaNull : borrowed(value); }

occaType number_as(const json& value, int type) {
  switch (type) {
    case OCCA_BOOL:
      return occaBool(value);
    case OCCA_INT8:
      return occaInt8(value);
    case OCCA_UINT8:
      return occaUInt8(value);
    case OCCA_INT16:
      return occaInt16(value);
    case OCCA_UINT16:
      return occaUInt16(value);
    case OCCA_INT32:
      return occaInt32(value);
    case OCCA_UINT32:
      return occaUInt32(value);
    case OCCA_INT64:
      return occaInt64(value);
    case OCCA_UINT64:
      return occaUInt64(value);
    case OCCA_FLOAT:
      return occaFloat(value);
    case OCCA_DOUBLE:
      return occaDouble(value);
    default:
      throw occa::exception("occaJsonGetNumber needs a numeric type, such as OCCA_INT32");
  }
}

occa::jsonArray& elements(const occaJson& value) {
  json& array = object<json>(value);
  if (array.isInitialized() && !array.isArray())
    throw occa::exception("expected a JSON array, but got " + array.dump(0));
  return array.asArray().array();
}

void insert(occa::jsonArray& array, int index, json value) {
  if (index < 0 || static_cast<std::size_t>(index) > array.size()) {
    throw occa::exception("cannot insert at index " + std::to_string(index) +
                          " of a JSON array of " + std::to_string(array.size()));
  }
  array.insert(array.begin() + index, std::move(value));
}

}  // namespace

occaJson occaCreateJson() {
  return guarded([&] { return owned(json()); });
}

occaJson occaJsonParse(const char* text) {
  return guarded([&] { return owned(json::parse(occa::c::text(text))); });
}

occaJson occaJsonRead(const char* filename) {
  return guarded([&] { return owned(json::read(text(filename))); });
}

void occaJsonWrite(occaJson j, const char* filename) {
  guarded([&] { object<json>(j).write(text(filename)); });
}

const char* occaJsonDump(occaJson j, int indent) {
  return guarded([&] { return occa::c::duplicate(object<json>(j).dump(indent)); });
}

bool occaJsonIsBoolean(occaJson j) {
  return guarded([&] { return object<json>(j).isBool(); });
}

bool occaJsonIsNumber(occaJson j) {
  return guarded([&] { return object<json>(j).isNumber(); });
}

bool occaJsonIsString(occaJson j) {
  return guarded([&] { return object<json>(j).isString(); });
}

bool occaJsonIsArray(occaJson j) {
  return guarded([&] { return object<json>(j).isArray(); });
}

bool occaJsonIsObject(occaJson j) {
  return guarded([&] { return object<json>(j).isObject(); });
}

void occaJsonCastToBoolean(occaJson j) {
  guarded([&] { object<json>(j).asBoolean(); });
}

void occaJsonCastToNumber(occaJson j) {
  guarded([&] { object<json>(j).asNumber(); });
}

void occaJsonCastToString(occaJson j) {
  guarded([&] { object<json>(j).asString(); });
}

void occaJsonCastToArray(occaJson j) {
  guarded([&] { object<json>(j).asArray(); });
}

void occaJsonCastToObject(occaJson j) {
  guarded([&] { object<json>(j).asObject(); });
}

bool occaJsonGetBoolean(occaJson j) {
  return guarded([&] { return std::as_const(object<json>(j)).boolean(); });
}

occaType occaJsonGetNumber(occaJson j, int type) {
  return guarded([&] { return number_as(object<json>(j), type); });
}

const char* occaJsonGetString(occaJson j) {
  return guarded([&] { return object<json>(j).string().c_str(); });
}

occaType occaJsonObjectGet(occaJson j, const char* key, occaType defaultValue) {
  return guarded(
      [&] { return occaJsonObjectHas(j, key) ? member(object<json>(j)[key]) : defaultValue; });
}

void occaJsonObjectSet(occaJson j, const char* key, occaType value) {
  guarded([&] { object<json>(j)[text(key)] = to_json(value); });
}

bool occaJsonObjectHas(occaJson j, const char* key) {
  return guarded([&] { return object<json>(j).has(text(key)); });
}

int occaJsonArraySize(occaJson j) {
  return guarded([&] { return static_cast<int>(elements(j).size()); });
}

occaType occaJsonArrayGet(occaJson j, int index) {
  return guarded([&] { return member(std::as_const(object<json>(j))[index]); });
}

void occaJsonArrayPush(occaJson j, occaType value) {
  guarded([&] { elements(j).push_back(to_json(value)); });
}

void occaJsonArrayPop(occaJson j) {
  guarded([&] {
    if (elements(j).empty()) throw occa::exception("cannot pop from an empty JSON array");
    elements(j).pop_back();
  });
}

void occaJsonArrayInsert(occaJson j, int index, occaType value) {
  guarded([&] { insert(elements(j), index, to_json(value)); });
}

void occaJsonArrayClear(occaJson j) {
  guarded([&] { elements(j).clear(); });
}
