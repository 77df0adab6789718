#include <algorithm>
#include <bit>

#include "okl/parser/parser.hpp"
#include "okl/tree/builtins.hpp"

namespace kiln::okl {
namespace {

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::find(words.begin(), words.end(), word) != words.end();
}

bool is_restrict(std::string_view word) {
  return is_one_of(word, {"restrict", "__restrict", "__restrict__"});
}

bool is_inline(std::string_view word) {
  return is_one_of(word, {"inline", "__inline", "__inline__", "__forceinline__"});
}

bool is_ignored_specifier(std::string_view word) {
  return is_one_of(word, {"extern", "register", "__device__", "__host__", "__constant__"});
}

/// Collects the words of a type such as `unsigned long long int`, which come in any order.
class BasicType {
 public:
  static bool has_word(std::string_view word) {
    return is_one_of(
        word, {"void", "char", "short", "int", "long", "float", "double", "signed", "unsigned"});
  }

  void add(std::string_view word) {
    is_empty_ = false;
    if (word == "long") {
      ++longs_;
    } else if (word == "int") {
      ++ints_;
    } else {
      std::string_view& slot = word.ends_with("signed") ? sign_ : base_;
      is_valid_ = is_valid_ && slot.empty();
      slot = word;
    }
  }

  [[nodiscard]] bool is_empty() const { return is_empty_; }
  [[nodiscard]] bool is_long_double() const { return base_ == "double" && longs_ > 0; }

  /// Null if the words make no type.
  [[nodiscard]] const Type* type() const {
    using enum ScalarKind;
    if (!is_valid_ || ints_ > 1 || longs_ > (base_.empty() ? 2 : 0)) return nullptr;
    const bool no_sign = sign_ == "unsigned";
    if (longs_ > 0) return scalar_type(no_sign ? uint64 : int64);
    if (base_.empty()) return scalar_type(no_sign ? uint32 : int32);
    if (base_ == "short") return scalar_type(no_sign ? uint16 : int16);
    if (ints_ > 0) return nullptr;
    if (base_ == "char") return scalar_type(no_sign ? uint8 : int8);
    if (!sign_.empty()) return nullptr;
    return base_ == "void" ? void_type() : scalar_type(base_ == "float" ? float32 : float64);
  }

 private:
  std::string_view base_;
  std::string_view sign_;
  int longs_ = 0;
  int ints_ = 0;
  bool is_empty_ = true;
  bool is_valid_ = true;
};

}  // namespace

const Type* Parser::named_type(std::string_view name, Qualifier qualifier) {
  const Symbol* symbol = find(name, qualifier);
  return symbol != nullptr ? symbol->type : builtin_type(name);
}

bool Parser::at_type(std::size_t ahead) {
  const Qualifier qualifier = qualifier_at(ahead);
  const std::string_view word = peek(ahead).text;
  if (peek(ahead).kind != TokenKind::identifier) return false;
  if (const Symbol* symbol = find(word, qualifier)) return symbol->type != nullptr;
  return BasicType::has_word(word) || is_inline(word) || is_ignored_specifier(word) ||
         is_one_of(word,
                   {"const", "volatile", "struct", "union", "enum", "typedef", "static", "auto",
                    "constexpr", "alignas", "_Alignas", "__attribute__", "__align__"}) ||
         builtin_type(word) != nullptr;
}

// specifiers = (storage | qualifier | attribute | type word | record | enum | type's name)*
Parser::Specifiers Parser::specifiers(Attributes leading) {
  Specifiers result{.attributes = std::move(leading)};
  const Place place = peek().place;
  BasicType basic;
  while (true) {
    attributes(result.attributes);
    if (vendor_attribute(result.alignment)) continue;
    const bool has_type = result.type != nullptr || !basic.is_empty() || result.is_auto;
    const Qualifier qualifier = has_type ? Qualifier::none : read_qualifier();
    const std::string_view word = peek().text;
    if (!has_type && is_one_of(word, {"struct", "union", "enum"})) {
      result.type = word == "enum" ? enum_specifier() : record_specifier();
      continue;
    }
    if (word == "const" || word == "constexpr") {
      (word == "const" ? result.is_const : result.is_constexpr) = true;
    } else if (word == "volatile") {
      result.is_volatile = true;
    } else if (word == "typedef") {
      result.is_typedef = true;
    } else if (word == "static") {
      result.is_static = true;
    } else if (word == "auto") {
      result.is_auto = true;
    } else if (is_inline(word)) {
      result.is_inline = true;
    } else if (result.type == nullptr && BasicType::has_word(word)) {
      basic.add(word);
    } else if (const Type* named = has_type ? nullptr : named_type(word, qualifier)) {
      result.type = named;
      if (const Symbol* symbol = find(word, qualifier)) {
        result.attributes.insert(result.attributes.end(), symbol->attributes.begin(),
                                 symbol->attributes.end());
      }
    } else if (!is_ignored_specifier(word)) {
      break;
    }
    next();
  }
  if (basic.is_long_double()) program_.fail(place, "devices have no 'long double'; use 'double'");
  if (!basic.is_empty()) {
    result.type = basic.type();
    if (result.type == nullptr) program_.fail(place, "these words do not make a type");
  }
  if (result.is_auto && result.type == nullptr) result.type = unknown_type();
  if (result.type != nullptr) {
    result.type = qualified(result.type, result.is_const, result.is_volatile);
  }
  return result;
}

/// Reads `alignas(n)`, `__attribute__((...))` or `[[...]]`. Only an alignment is kept.
bool Parser::vendor_attribute(std::size_t& alignment) {
  const auto read_alignment = [&] {
    expect("(");
    const Place place = peek().place;
    const std::uint64_t bytes =
        at_type() ? alignment_of(type_name()) : constant_integer("an alignment");
    if (!std::has_single_bit(bytes) || bytes > 4096) {
      program_.fail(place, "an alignment must be a power of two, up to 4096");
    }
    alignment = std::max<std::size_t>(alignment, bytes);
    expect(")");
  };
  if (peek().is("[") && peek(1).is("[")) {
    skip_brackets();
  } else if (accept("alignas") || accept("_Alignas") || accept("__align__")) {
    read_alignment();
  } else if (accept("__attribute__")) {
    expect("(");
    expect("(");
    while (!accept(")")) {
      const Token& word = next();
      if (is_one_of(word.text, {"packed", "__packed__", "vector_size", "ext_vector_type"})) {
        program_.fail(word.place, "OKL has no attribute '{}'", word.text);
      }
      if (!peek().is("(")) continue;
      is_one_of(word.text, {"aligned", "__aligned__"}) ? read_alignment() : skip_brackets();
    }
    expect(")");
  } else {
    return false;
  }
  return true;
}

const Type* Parser::qualified(const Type* type, bool is_const, bool is_volatile) {
  if (!is_const && !is_volatile) return type;
  Type result = *type;
  if (type->is_array()) {
    result.element = qualified(type->element, is_const, is_volatile);
  } else {
    result.is_const = result.is_const || is_const;
    result.is_volatile = result.is_volatile || is_volatile;
  }
  return here().type(result);
}

// record = ("struct" | "union") name? ("{" field* "}")?
const Type* Parser::record_specifier() {
  const Nested nested(*this);
  const Token& keyword = next();
  std::size_t alignment = 1;
  while (vendor_attribute(alignment)) {
  }
  const std::string_view tag = peek().is("{") ? "" : name().text;
  const bool defines = peek().is("{");
  Record* record = nullptr;
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend() && !tag.empty(); ++scope) {
    if (const auto found = scope->tags.find(tag); found != scope->tags.end()) {
      record = found->second;
    }
    if (record != nullptr || defines) break;
  }
  if (record == nullptr) {
    record = &program_.nodes.records.emplace_back(
        Record{.name = tag, .place = keyword.place, .is_union = keyword.is("union")});
  }
  const Type* type = here().type({.kind = TypeKind::record, .record = record});
  if (!tag.empty()) {
    scopes_.back().tags[tag] = record;
    // As in C++, the tag names the type too, unless something else has that name.
    if (!scopes_.back().names.contains(tag) && (defines || find(tag) == nullptr)) {
      bind(tag, keyword.place).type = type;
    }
  }
  if (!defines) return type;
  if (record->is_complete) program_.fail(keyword.place, "'{}' is already defined", tag);
  record_fields(*record);
  while (vendor_attribute(alignment)) {
  }
  record->alignment = std::max(record->alignment, alignment);
  record->fields[0].alignment = std::max(record->fields[0].alignment, alignment);
  record->size = round_up(record->size, record->alignment);
  record->is_complete = true;
  program_.records.push_back(record);
  return type;
}

// field = specifiers declarator ("," declarator)* ";"
void Parser::record_fields(Record& record) {
  expect("{");
  while (!accept("}")) {
    const Specifiers common = specifiers();
    if (common.type == nullptr) unexpected("a member's type");
    do {
      const Declarator field = declarator(common.type);
      if (field.name.empty()) unexpected("a member's name");
      if (peek().is("(") || peek().is(":") || peek().is("=")) {
        program_.fail(peek().place, "OKL has no member functions, bit-fields or default values");
      }
      if (!is_complete(field.type) || field.type->is(TypeKind::reference)) {
        program_.fail(field.place, "a member cannot have the type '{}'", to_string(field.type));
      }
      const std::size_t alignment =
          std::max({alignment_of(field.type), common.alignment, field.alignment});
      const std::size_t offset = record.is_union ? 0 : round_up(record.size, alignment);
      record.fields.push_back({field.name, field.type, offset, alignment});
      record.size = std::max(record.size, offset + size_of(field.type));
      record.alignment = std::max(record.alignment, alignment);
      record.holds_pointers = record.holds_pointers || holds_pointers(field.type);
      record.depth = std::max(record.depth, depth_of(field.type));
      if (record.size >> 40 != 0) program_.fail(field.place, "this struct is too large");
    } while (accept(","));
    expect(";");
  }
  if (record.fields.empty()) program_.fail(record.place, "a struct needs at least one member");
}

// enum = "enum" name? ("{" (name ("=" constant)?),* "}")?
const Type* Parser::enum_specifier() {
  next();
  if (!peek().is("{")) {
    const Token& tag = name();
    if (find(tag.text) == nullptr) bind(tag.text, tag.place).type = int_type();
  }
  if (!accept("{")) return int_type();
  std::int64_t value = 0;
  while (!accept("}")) {
    const Token& enumerator = name();
    if (accept("=")) value = constant_integer("an enumerator's value");
    if (value < INT32_MIN || value > UINT32_MAX) {
      program_.fail(enumerator.place, "an enumerator must fit in 32 bits");
    }
    bind(enumerator.text, enumerator.place).enumerator = at(enumerator.place).integer(value++);
    if (!peek().is("}")) expect(",");
  }
  return int_type();
}

// declarator = ("*" qualifier* | "&")* ("(" declarator ")" | name?) ("[" constant? "]")* attribute*
Parser::Declarator Parser::declarator(const Type* base, bool is_parameter) {
  const Nested nested(*this);
  Declarator result;
  while (peek().is("*") || peek().is("&")) {
    Type pointer = next().is("*") ? *here().pointer_to(base) : *here().reference_to(base);
    while (true) {
      attributes(result.attributes);
      if (accept("const")) {
        pointer.is_const = true;
      } else if (is_restrict(peek().text)) {
        pointer.is_restrict = pointer.is_pointer();
        next();
      } else if (!accept("volatile")) {
        break;
      }
    }
    base = here().type(pointer);
  }
  result.place = peek().place;
  if (peek().is("(") && (peek(1).is("*") || peek(1).is("&"))) {
    // What follows the brackets applies first: `(*p)[3]` is a pointer to an array.
    const std::size_t inside = position_ + 1;
    skip_brackets();
    if (peek().is("(")) program_.fail(result.place, "OKL has no pointers to functions");
    base = array_suffixes(base, false);
    const std::size_t after = std::exchange(position_, inside);
    result = declarator(base);
    expect(")");
    position_ = after;
  } else {
    // Macros leave brackets round a name: `int (f)(int)`.
    const bool is_bracketed = peek().is("(") && peek(2).is(")") && !at_type(1) && accept("(");
    if (at_name() && !peek().is("__attribute__")) result.name = next().text;
    if (is_bracketed) expect(")");
    result.type = array_suffixes(base, is_parameter);
  }
  do {
    attributes(result.attributes);
  } while (vendor_attribute(result.alignment));
  return result;
}

const Type* Parser::array_suffixes(const Type* element, bool is_parameter) {
  if (!peek().is("[") || peek(1).is("[")) return element;
  const Nested nested(*this);
  const Place place = peek().place;
  std::int64_t extent = -1;
  if (is_parameter) {
    skip_brackets();  // The parameter is a pointer, so its first extent means nothing.
  } else {
    next();
    if (pattern_ != nullptr && !peek().is("]")) return pattern_array(place, element);
    if (!peek().is("]")) {
      extent = constant_integer("an array's extent");
      if (extent <= 0) program_.fail(place, "an array's extent must be positive, not {}", extent);
    }
    expect("]");
  }
  return at(place).array_of(array_suffixes(element, false), extent);
}

const Type* Parser::type_name() {
  const Specifiers common = specifiers();
  if (common.type == nullptr || common.is_auto) unexpected("a type");
  const Declarator declared = declarator(common.type);
  if (!declared.name.empty()) program_.fail(declared.place, "expected a type without a name");
  return declared.type;
}

}  // namespace kiln::okl
