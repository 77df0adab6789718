#include "occa/json.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace occa {
namespace {

constexpr int max_path_keys = 200;

const json& nothing() {
  static const json value;
  return value;
}

const char* kind_of(const json& value) {
  if (value.isNumber()) return "a number";
  if (value.isString()) return "a string";
  if (value.isArray()) return "an array";
  return value.isObject() ? "an object" : "null";
}

/// Consumes one key and the slash after it. "\/" is a slash within a key.
std::string take_key(const char*& path) {
  std::string key;
  for (; *path != '\0' && *path != '/'; ++path) {
    if (path[0] == '\\' && path[1] == '/') ++path;
    key += *path;
  }
  if (*path == '/') ++path;
  return key;
}

primitive sum(const primitive& a, const primitive& b) {
  const std::uint64_t integer =
      a.isFloat() || b.isFloat() ? 0 : a.to<std::uint64_t>() + b.to<std::uint64_t>();
  switch (std::max(a.kind(), b.kind())) {
    case primitive::Kind::float64:
      return a.to<double>() + b.to<double>();
    case primitive::Kind::float32:
      return a.to<float>() + b.to<float>();
    case primitive::Kind::uint64:
      return integer;
    case primitive::Kind::int64:
      return static_cast<std::int64_t>(integer);
    case primitive::Kind::uint32:
      return static_cast<std::uint32_t>(integer);
    default:
      return static_cast<std::int32_t>(integer);
  }
}

}  // namespace

json::json(jsonArray elements) : type(array_), array_value_(std::move(elements)) {}
json::json(jsonObject members) : type(object_), object_value_(std::move(members)) {}
json::json(const std::string& path, json value) : type(object_) {
  (*this)[path] = std::move(value);
}

json::json(jsonInitializerList members) : type(object_) {
  for (const jsonKeyValue& member : members) (*this)[member.name] = member.value;
}

json::json(const json& other) = default;
json::json(json&& other) noexcept = default;
json::~json() = default;

// `other` is a copy, so a value can be assigned one of its own members.
json& json::operator=(json other) noexcept {
  type = other.type;
  number_value_ = other.number_value_;
  string_value_.swap(other.string_value_);
  array_value_.swap(other.array_value_);
  object_value_.swap(other.object_value_);
  return *this;
}

json& json::operator[](const char* path) {
  json* value = this;
  int keys = 0;
  for (const char* rest = path; *rest != '\0';) {
    if (++keys > max_path_keys) {
      throw exception(fmt::format("a JSON path passes the limit of {} keys", max_path_keys));
    }
    if (value->isInitialized() && !value->isObject()) {
      throw exception(
          fmt::format("the JSON path '{}' leads through {}, not an object", path, kind_of(*value)));
    }
    value = &value->asObject().object_value_[take_key(rest)];
  }
  return *value;
}

const json* json::find(const char* path) const {
  const json* value = this;
  while (*path != '\0') {
    if (!value->isObject()) return nullptr;
    const auto member = value->object_value_.find(take_key(path));
    if (member == value->object_value_.end()) return nullptr;
    value = &member->second;
  }
  return value;
}

const json& json::operator[](const char* path) const {
  const json* value = find(path);
  return value != nullptr ? *value : nothing();
}

json& json::operator[](int index) {
  if (!isInitialized()) asArray();
  if (isArray() && index >= size()) array_value_.resize(static_cast<std::size_t>(index) + 1, null_);
  return const_cast<json&>(static_cast<const json&>(*this)[index]);
}

const json& json::operator[](int index) const {
  if (!isArray()) throw exception(fmt::format("cannot index {} by a number", kind_of(*this)));
  if (index < 0 || index >= size()) {
    throw exception(fmt::format("index {} is outside a JSON array of {}", index, size()));
  }
  return array_value_[index];
}

json& json::remove(const std::string& path) {
  json* parent = this;
  for (const char* rest = path.c_str(); *rest != '\0';) {
    const auto member = parent->object_value_.find(take_key(rest));
    if (member == parent->object_value_.end()) break;
    if (*rest == '\0') {
      parent->object_value_.erase(member);
      break;
    }
    parent = &member->second;
  }
  return *this;
}

int json::size() const {
  if (isString()) return static_cast<int>(string_value_.size());
  if (isArray()) return static_cast<int>(array_value_.size());
  return isObject() ? static_cast<int>(object_value_.size()) : 0;
}

strVector json::keys() const {
  strVector names;
  for (const auto& member : object_value_) names.push_back(member.first);
  return names;
}

jsonArray json::values() const {
  jsonArray members;
  for (const auto& member : object_value_) members.push_back(member.second);
  return members;
}

void json::merge(const jsonObject& members) {
  for (const auto& [key, value] : members) {
    json& mine = object_value_[key];
    if (mine.isObject() && value.isObject()) {
      mine.merge(value.object_value_);
    } else if (value.isInitialized()) {
      mine = value;
    }
  }
}

json& json::operator+=(const json& other) {
  if (!other.isInitialized()) return *this;
  if (!isInitialized()) return *this = other;
  if (isArray()) {
    array_value_.push_back(json(other));
  } else if (type != other.type) {
    throw exception(fmt::format("cannot add {} to {}", kind_of(other), kind_of(*this)));
  } else if (isNumber()) {
    number_value_ = sum(number_value_, other.number_value_);
  } else if (isString()) {
    string_value_ += other.string_value_;
  } else if (isObject()) {
    merge(jsonObject(other.object_value_));  // A copy, since `other` may be part of this value.
  }
  return *this;
}

bool json::operator==(const json& other) const {
  if (type != other.type) return false;
  if (isNumber()) return number_value_.to<long double>() == other.number_value_.to<long double>();
  return string_value_ == other.string_value_ && array_value_ == other.array_value_ &&
         object_value_ == other.object_value_;
}

}  // namespace occa
