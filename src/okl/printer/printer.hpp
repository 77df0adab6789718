#pragma once
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "okl/dialects/dialect.hpp"

namespace kiln::okl {

/// The source text of `functions`, which come after their callees, with all that they need.
[[nodiscard]] std::string print(Program& program, const std::vector<Function*>& functions,
                                const Dialect& dialect, const TranslateOptions& options);

/// The name by which the runtime finds a CPU kernel or a GPU's device function.
[[nodiscard]] std::string entry_name(const Function& function);

/// The one printer; its parts are spread over the files of this folder.
class Printer {
 public:
  Printer(Program& program, const Dialect& dialect, const TranslateOptions& options)
      : program_(program), dialect_(dialect), options_(options) {}

  std::string print(const std::vector<Function*>& functions);

 private:
  using Texts = std::vector<std::string>;

  // printer.cpp: the file, and its functions.
  void function(const Function& function);
  std::string function_prefix(const Function& function);
  std::string sub_group_attribute(const Function& device);
  void launcher(const Function& device);
  void unpack_arguments(const Function& kernel);
  std::string globals();
  std::string records();
  void line(std::string_view text, Place place = {});

  // names.cpp
  static std::string fill(std::string_view pattern, const Texts& arguments,
                          std::string_view type = "", std::string_view threads = "");
  [[nodiscard]] bool is_reserved(const std::string& name) const;
  const std::string& name_at_file_scope(const void* node, std::string_view wanted);
  const std::string& declare_name(const Variable& variable);
  const std::string& name_of(const Variable& variable);
  [[nodiscard]] std::string safe_name(std::string_view name) const;
  void close_scope(std::size_t names_before);
  std::string base_type(const Type* type);
  /// C's declarator for `name`, which may be empty.
  std::string declarator(const Type* type, std::string name = "");

  // statements.cpp
  void block(const Block& statements);
  void statement(const Stmt& statement);
  void declaration(const Stmt& statement);
  std::string definition(const Variable& variable, const Expr* value);
  std::string alignment(const Variable& variable);
  void branch(const Stmt& statement);
  void loop(const Stmt& statement);
  void loop_pragma(const Stmt& statement);
  void launch(const Stmt& statement);

  // expressions.cpp
  /// In brackets if it binds less tightly than `least`.
  std::string expression(const Expr* expr, int least = 0);
  std::string bare_expression(const Expr& expr);
  std::string binary(const Expr& expr);
  std::string constant(Value value);
  std::string initializer(const Expr* value);
  Texts arguments(const Exprs& values);
  std::string builtin(const Expr& call);
  std::string intrinsic(const Intrinsic& intrinsic, const Texts& arguments,
                        const Type* result = nullptr);
  std::string group_size();

  Program& program_;
  const Dialect& dialect_;
  const TranslateOptions& options_;
  const Function* function_ = nullptr;

  std::string text_;
  int indent_ = 0;
  Location next_line_;  // Where the vendor's compiler takes the next line to be.

  std::unordered_map<const void*, std::string> names_;
  std::unordered_set<std::string> visible_;
  std::unordered_map<std::string, int> last_suffix_;
  Texts scoped_names_;

  // What the text needs, found while it is printed.
  std::vector<std::string_view> support_;
  Texts vector_definitions_;
  std::vector<const Record*> records_;
  std::vector<const Variable*> globals_;
};

}  // namespace kiln::okl
