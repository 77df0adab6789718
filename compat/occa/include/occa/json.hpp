#pragma once
#include <initializer_list>
#include <map>
#include <string>
#include <type_traits>
#include <vector>

#include <occa/types.hpp>

namespace occa {

namespace detail {
template <bool condition>
using When = std::enable_if_t<condition, int>;

template <class T>
inline constexpr bool is_number = std::is_arithmetic_v<T> || std::is_enum_v<T>;
}  // namespace detail

/// A number or truth value that remembers its C type.
class primitive {
 public:
  enum class Kind : std::uint8_t { boolean, int32, uint32, int64, uint64, float32, float64 };

  primitive() = default;

  template <class T, detail::When<detail::is_number<T>> = 0>
  primitive(T value) {
    if constexpr (std::is_enum_v<T>) {
      *this = primitive(static_cast<std::underlying_type_t<T>>(value));
    } else if constexpr (std::is_same_v<T, bool>) {
      kind_ = Kind::boolean;
      truth_ = value;
    } else if constexpr (std::is_floating_point_v<T>) {
      kind_ = std::is_same_v<T, float> ? Kind::float32 : Kind::float64;
      real_ = static_cast<double>(value);
    } else {
      constexpr bool is_signed = std::is_signed_v<decltype(+value)>;
      constexpr Kind narrow = is_signed ? Kind::int32 : Kind::uint32;
      constexpr Kind wide = is_signed ? Kind::int64 : Kind::uint64;
      kind_ = sizeof(T) <= 4 ? narrow : wide;
      integer_ = static_cast<std::int64_t>(+value);
    }
  }

  template <class T>
  [[nodiscard]] T to() const {
    if (kind_ == Kind::boolean) return static_cast<T>(truth_);
    if (isFloat()) return static_cast<T>(real_);
    if (kind_ == Kind::uint64) return static_cast<T>(static_cast<std::uint64_t>(integer_));
    return static_cast<T>(integer_);
  }

  template <class T, detail::When<std::is_arithmetic_v<T>> = 0>
  operator T() const {
    return to<T>();
  }

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] bool isBool() const { return kind_ == Kind::boolean; }
  [[nodiscard]] bool isFloat() const { return kind_ >= Kind::float32; }
  [[nodiscard]] bool isInteger() const { return !isBool() && !isFloat(); }
  [[nodiscard]] std::string toString() const;

 private:
  friend class json;
  Kind kind_ = Kind::int32;
  bool truth_ = false;
  std::int64_t integer_ = 0;
  double real_ = 0;
};

class json;
class jsonKeyValue;
using properties = json;
using jsonObject = std::map<std::string, json>;
using jsonArray = std::vector<json>;
using jsonInitializerList = std::initializer_list<jsonKeyValue>;

/// A JSON value; copies are deep. Keys are paths, as in `props["defines/N"] = 4`.
class json {
 public:
  enum type_t { none_ = 1, null_ = 2, number_ = 4, string_ = 8, array_ = 16, object_ = 32 };

  json(type_t kind = none_) noexcept : type(kind) {}
  template <class T, detail::When<detail::is_number<T> && !std::is_same_v<T, type_t>> = 0>
  json(T value) : type(number_), number_value_(value) {}
  json(const primitive& value) : type(number_), number_value_(value) {}
  /// Stores the text. `parse` reads it.
  json(std::string text) : type(string_), string_value_(std::move(text)) {}
  json(const char* text)
      : type(text != nullptr ? string_ : null_), string_value_(text != nullptr ? text : "") {}
  json(const hash_t& digest) : json(digest.getFullString()) {}
  json(jsonArray elements);
  json(jsonObject members);
  json(const std::string& path, json value);
  json(jsonInitializerList members);

  json(const json& other);
  json(json&& other) noexcept;
  json& operator=(json other) noexcept;
  ~json();

  /// Reads JSON, and also bare keys, single quotes, trailing commas and `//` comments.
  static json parse(const std::string& text);
  static json read(const std::string& filename);
  json& load(const std::string& text) { return *this = parse(text); }
  void write(const std::string& filename) const;
  [[nodiscard]] std::string dump(int indent = 2) const;
  /// A string's own text, or the dump of anything else.
  [[nodiscard]] std::string toString() const { return isString() ? string_value_ : dump(); }
  [[nodiscard]] hash_t hash() const { return occa::hash(dump(0)); }

  [[nodiscard]] bool isInitialized() const { return type != none_; }
  [[nodiscard]] bool isNull() const { return type == null_; }
  [[nodiscard]] bool isNumber() const { return type == number_; }
  [[nodiscard]] bool isBool() const { return isNumber() && number_value_.isBool(); }
  [[nodiscard]] bool isString() const { return type == string_; }
  [[nodiscard]] bool isArray() const { return type == array_; }
  [[nodiscard]] bool isObject() const { return type == object_; }

  // These force the kind, and keep the content only if it was of that kind already.
  json& asNull() { return become(null_); }
  json& asNumber() { return become(number_); }
  json& asBoolean() { return *this = static_cast<bool>(*this); }
  json& asString() { return become(string_); }
  json& asArray() { return become(array_); }
  json& asObject() { return become(object_); }
  json& clear() { return become(none_); }

  bool& boolean() { return asBoolean().number_value_.truth_; }
  primitive& number() { return number_value_; }
  std::string& string() { return string_value_; }
  jsonArray& array() { return array_value_; }
  jsonObject& object() { return object_value_; }
  [[nodiscard]] bool boolean() const { return *this; }
  [[nodiscard]] const primitive& number() const { return number_value_; }
  [[nodiscard]] const std::string& string() const { return string_value_; }
  [[nodiscard]] const jsonArray& array() const { return array_value_; }
  [[nodiscard]] const jsonObject& object() const { return object_value_; }

  /// 0 unless it is a number; as a truth value, an array, an object or any text is true.
  template <class T, detail::When<std::is_arithmetic_v<T>> = 0>
  operator T() const {
    if (isNumber()) return number_value_.to<T>();
    return static_cast<T>(std::is_same_v<T, bool> && (isArray() || isObject() || size() > 0));
  }
  operator std::string() const { return toString(); }

  /// Creates what is missing along the path.
  json& operator[](const char* path);
  json& operator[](const std::string& path) { return (*this)[path.c_str()]; }
  /// Gives an uninitialised value if the path leads nowhere.
  const json& operator[](const char* path) const;
  const json& operator[](const std::string& path) const { return (*this)[path.c_str()]; }
  /// Grows the array as needed.
  json& operator[](int index);
  const json& operator[](int index) const;

  [[nodiscard]] bool has(const std::string& path) const { return find(path.c_str()) != nullptr; }
  [[nodiscard]] json getPathValue(const std::string& path) const { return (*this)[path]; }
  json& remove(const std::string& path);

  template <class T>
  [[nodiscard]] T get(const std::string& path, const T& fallback = T()) const {
    const json& value = (*this)[path];
    if (!value.isInitialized()) return fallback;
    return value.as<T>();
  }

  /// Sets one member. Slashes in `key` are part of its name.
  template <class T>
  json& set(const std::string& key, const T& value) {
    json member = value;
    asObject().object_value_[key] = std::move(member);
    return *this;
  }

  template <class T>
  [[nodiscard]] std::vector<T> toVector(const std::vector<T>& fallback = {}) const {
    if (!isArray()) return fallback;
    std::vector<T> values;
    values.reserve(array_value_.size());
    for (const json& element : array_value_) values.push_back(element.as<T>());
    return values;
  }

  template <class T>
  [[nodiscard]] std::vector<T> toVector(const std::string& path,
                                        const std::vector<T>& fallback = {}) const {
    return (*this)[path].toVector<T>(fallback);
  }

  /// The length of a string or array, or the number of an object's members; else 0.
  [[nodiscard]] int size() const;
  [[nodiscard]] strVector keys() const;
  [[nodiscard]] jsonArray values() const;

  /// Adds numbers, joins strings, appends one element to an array, or merges objects deeply.
  json& operator+=(const json& other);
  json operator+(const json& other) const { return json(*this) += other; }
  bool operator==(const json& other) const;
  bool operator!=(const json& other) const { return !(*this == other); }

  type_t type;

 private:
  template <class T>
  [[nodiscard]] T as() const {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(as<std::int64_t>());
    } else {
      return *this;
    }
  }

  json& become(type_t kind) { return type == kind ? *this : *this = json(kind); }
  [[nodiscard]] const json* find(const char* path) const;
  void merge(const jsonObject& members);

  primitive number_value_;
  std::string string_value_;
  jsonArray array_value_;
  jsonObject object_value_;
};

class jsonKeyValue {
 public:
  jsonKeyValue(std::string path, json member) : name(std::move(path)), value(std::move(member)) {}
  jsonKeyValue(std::string path, jsonInitializerList members)
      : name(std::move(path)), value(members) {}

  std::string name;
  json value;
};

std::ostream& operator<<(std::ostream& out, const json& value);

}  // namespace occa
