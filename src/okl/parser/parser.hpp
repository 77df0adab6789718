#pragma once
#include <functional>
#include <unordered_map>
#include <utility>

#include "okl/parser/template.hpp"
#include "okl/preprocessor.hpp"
#include "okl/tree/builder.hpp"

namespace kiln::okl {

/// Parses OKL into `program`, with names resolved and expressions typed.
void parse(const Preprocessed& input, Program& program);

/// The value of a number or character token.
[[nodiscard]] Value read_literal(const Program& program, const Token& token);

/// A recursive-descent parser. Its functions are named for the rules of the grammar, and spread
/// over the files of this folder.
class Parser {
 public:
  Parser(const Preprocessed& input, Program& program);
  void translation_unit();

 private:
  /// `@name(arguments)`. The arguments are parsed by whoever knows what they mean.
  struct Attribute {
    std::string_view name;
    Place place;
    std::size_t arguments = 0;  ///< The position of the first argument's token, or 0.
  };
  using Attributes = std::vector<Attribute>;
  using Types = std::vector<const Type*>;

  struct Specifiers {
    const Type* type = nullptr;  ///< Null if none was named.
    bool is_typedef = false;
    bool is_static = false;
    bool is_inline = false;
    bool is_auto = false;
    bool is_constexpr = false;
    bool is_const = false;
    bool is_volatile = false;
    std::size_t alignment = 0;
    Attributes attributes;
  };

  struct Declarator {
    std::string_view name;  ///< Empty in a type name.
    Place place;
    const Type* type = nullptr;
    std::size_t alignment = 0;
    Attributes attributes;
  };

  /// What a name stands for: exactly one of the first three, or functions and templates.
  struct Symbol {
    Variable* variable = nullptr;
    const Type* type = nullptr;
    const Expr* enumerator = nullptr;
    std::vector<std::pair<Function*, std::size_t>> functions;  ///< With where each is declared.
    std::vector<Template*> templates;
    int parameter_index = Pattern::not_deduced;  ///< Of a stand-in for a template's value.
    Exprs extents;                               ///< From @dim.
    std::vector<int> order;                      ///< Its index positions, fastest first.
    Attributes attributes;  ///< Of a typedef: they apply to what is declared with it.
  };

  struct Scope {
    std::unordered_map<std::string_view, Symbol> names;
    std::unordered_map<std::string_view, Record*> tags;
  };

  /// What stands before a name: nothing, `::` or `occa::`, or `std::`.
  enum class Qualifier : std::uint8_t { none, file, standard };

  /// Counts one level of nesting for as long as it lives.
  class Nested {
   public:
    explicit Nested(Parser& parser);
    ~Nested() { --parser_.depth_; }
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;

   private:
    Parser& parser_;
  };

  // parser.cpp: tokens and scopes.
  [[nodiscard]] const Token& peek(std::size_t ahead = 0) const;
  const Token& next();
  bool accept(std::string_view text);
  void expect(std::string_view text);
  [[noreturn]] void unexpected(std::string_view wanted) const;
  [[nodiscard]] bool at_name() const;
  const Token& name();
  void skip_brackets();
  Qualifier qualifier_at(std::size_t& ahead) const;
  Qualifier read_qualifier();
  [[nodiscard]] Builder at(Place place) const { return {program_, place}; }
  [[nodiscard]] Builder here() const { return at(peek().place); }
  [[nodiscard]] Symbol* find(std::string_view name, Qualifier qualifier = Qualifier::none);
  Symbol& bind(std::string_view name, Place place);

  // types.cpp
  [[nodiscard]] bool at_type(std::size_t ahead = 0);
  [[nodiscard]] const Type* named_type(std::string_view name, Qualifier qualifier);
  Specifiers specifiers(Attributes attributes = {});
  bool vendor_attribute(std::size_t& alignment);
  const Type* qualified(const Type* type, bool is_const, bool is_volatile);
  const Type* record_specifier();
  void record_fields(Record& record);
  const Type* enum_specifier();
  Declarator declarator(const Type* base, bool is_parameter = false);
  const Type* array_suffixes(const Type* element, bool is_parameter);
  const Type* type_name();

  // declarations.cpp
  void external_declaration();
  bool ignorable_declaration();
  void declaration(Block* block, Attributes attributes);
  void declare_variable(Block* block, const Specifiers& common, Declarator declared);
  void function(const Specifiers& common, const Declarator& declared);
  std::vector<Variable*> parameters();
  static bool same_parameters(const std::vector<Variable*>& a, const std::vector<Variable*>& b);
  bool is_kernel(const Declarator& declared);
  void function_body(Function& function, const Specifiers& common, const Declarator& declared,
                     const std::vector<Variable*>& named);
  Symbol& function_symbol(const Declarator& declared);
  Function* declare_function(const Declarator& declared, const std::vector<Variable*>& parameters);

  // templates.cpp
  void template_declaration();
  TemplateParameter template_parameter(std::size_t index);
  std::pair<Specifiers, Declarator> template_function();
  const Type* pattern_array(Place place, const Type* element);
  void specialization();
  TemplateArguments template_arguments();
  TemplateArgument template_argument();
  const Expr* value_in_angles();
  void close_angle();
  const Expr* type_trait(const Token& word);

  // instances.cpp
  void reread(Place use, std::size_t tokens, const std::function<void()>& read);
  void bind_argument(const TemplateParameter& parameter, const TemplateArgument& argument);
  std::string complete_arguments(Place use, const Template& callee, TemplateArguments& arguments);
  void read_instance(Instance& instance, const TemplateText& text, bool with_body);
  Instance& declare_instance(Place use, Template& callee, TemplateArguments arguments);
  Function* use_instance(Place use, Instance& instance);
  void define_instances();
  [[nodiscard]] std::string instance_notes() const;

  // overloads.cpp
  [[nodiscard]] bool is_callable(std::size_t declared_at, const Types& values) const;
  [[nodiscard]] Function* best_function(const Symbol& symbol, const Types& values) const;
  Instance* best_instance(Place place, const Symbol& symbol, const TemplateArguments& written,
                          const Types& values, const Function* rival);

  // initializers.cpp
  const Expr* initializer(const Type* type);
  const Expr* braced_list(const Type* type);
  const Expr* list_items(const Type* type, bool is_braced, const Expr*& pending);
  const Expr* list_item(const Type* type, const Expr*& pending);
  std::size_t designator(const Type* type);

  // attributes.cpp
  void attributes(Attributes& into);
  void read_arguments(const Attribute& attribute, const std::function<void()>& read);
  int integer_argument(const Attribute& attribute, int least, int most);
  [[noreturn]] void misplaced(const Attribute& attribute) const;
  void apply_to_variable(const Attributes& attributes, Variable& variable, Symbol& symbol);
  void apply_to_loop(const Attributes& attributes, Stmt& loop);
  void loop_role(const Attribute& attribute, LoopRole& role, int& axis);
  const Tile* tile(const Attribute& attribute);
  Stmt* barrier(const Attribute& attribute);
  void pragma(LoopInfo& next_loop);

  // statements.cpp
  void statement(Block& into);
  void plain_statement(Block& into);
  Block compound();
  Block substatement();
  void for_statement(Block& into, Attributes attributes, const LoopInfo& pragmas);
  const Expr* condition();
  void if_statement(Stmt& result);
  void skip_statement();
  const Expr* returned_value(Place place);

  // expressions.cpp
  const Expr* expression();
  const Expr* assignment();
  const Expr* conditional();
  const Expr* binary(int least_precedence);
  const Expr* unary();
  [[nodiscard]] bool at_construction(std::size_t ahead) const;
  const Expr* cast();
  const Expr* size_query();
  const Expr* postfix(const Expr* base);
  const Expr* primary();
  const Expr* identifier();
  Exprs arguments();
  const Expr* construct(Place place, const Type* type, const Exprs& values);
  const Expr* call(const Token& callee, const Symbol* symbol);
  const Expr* dim_access(const Token& array, const Symbol& symbol);
  std::int64_t constant_integer(std::string_view what);
  [[nodiscard]] std::int64_t integer_of(const Expr* value, Place place,
                                        std::string_view what) const;

  const Preprocessed& input_;
  Program& program_;
  std::size_t position_ = 0;
  int depth_ = 0;
  std::deque<Scope> scopes_;
  Function* function_ = nullptr;

  std::deque<Template> templates_;
  std::deque<Instance> instances_;
  std::deque<Instance*> awaiting_bodies_;
  const Instance* instance_ = nullptr;  // The one being read. An error leaves it set.
  Pattern* pattern_ = nullptr;          // Set while a template's own parameter types are read.
  std::size_t reread_tokens_ = 0;
  bool is_in_angles_ = false;    // Whether `>` ends the expression at hand.
  bool is_half_closed_ = false;  // Whether the first half of the `>>` at hand has been read.
};

}  // namespace kiln::okl
