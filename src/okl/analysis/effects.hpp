#pragma once
#include <map>
#include <set>

#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// Something that code reads or writes: a variable, or the memory behind a pointer parameter.
struct Object {
  const Variable* variable = nullptr;  ///< Null for memory of unknown origin.
  bool is_pointee = false;

  /// Whether it is device memory, which every group sees.
  [[nodiscard]] bool is_global() const {
    return variable == nullptr || is_pointee || variable->storage == Storage::file;
  }
  [[nodiscard]] bool is_shared() const {
    return !is_global() && variable->storage == Storage::shared;
  }
  [[nodiscard]] bool is_private() const { return !is_global() && !is_shared(); }
  bool operator<(const Object& other) const;
};
using Objects = std::set<Object>;

/// Whether the two sets may have a byte in common.
[[nodiscard]] bool overlap(const Objects& a, const Objects& b);

struct Accesses {
  Objects reads;
  Objects writes;
  Objects atomics;
  bool prints = false;
  bool is_opaque = false;  ///< Whether it calls something that only the vendor's compiler knows.

  void merge(const Accesses& other);
  [[nodiscard]] bool changes(const Objects& objects) const {
    return overlap(writes, objects) || overlap(atomics, objects);
  }
  [[nodiscard]] bool changes(const Variable* variable) const {
    return writes.contains({variable}) || atomics.contains({variable});
  }
  [[nodiscard]] bool changes_nothing() const {
    return writes.empty() && atomics.empty() && !prints;
  }
  /// Whether it changes something that other threads can see.
  [[nodiscard]] bool changes_memory() const;
  /// Whether the order of the two matters, atomic updates aside.
  [[nodiscard]] bool conflicts_with(const Accesses& other) const;
};

/// What the code of one function may read and write, through its pointers and its calls.
/// A declaration does not count as a write.
class Effects {
 public:
  explicit Effects(const Function& function);

  [[nodiscard]] Accesses of(const Expr* expr) const;
  [[nodiscard]] Accesses of(const Block& block) const;
  /// What an lvalue may be a part of.
  [[nodiscard]] Objects objects_of(const Expr* lvalue) const;

 private:
  using Summaries = std::map<const Function*, Accesses>;
  Effects(const Function& function, std::shared_ptr<Summaries> summaries);

  bool learn_pointers(const Function& function);
  bool store_pointers(const Objects& holders, const Objects& targets);
  [[nodiscard]] Objects targets_of(const Expr* value) const;
  [[nodiscard]] Objects bound_to(const Type* type, const Expr* value) const;
  [[nodiscard]] Objects held_by(const Objects& holders) const;
  void add(const Expr* expr, Accesses& into) const;
  void add_address(const Expr* lvalue, Accesses& into) const;
  void add_call(const Expr& call, Accesses& into) const;

  std::map<Object, Objects> pointers_;  // Where the pointers stored in each object may point.
  std::shared_ptr<Summaries> summaries_;
};

}  // namespace kiln::okl
