#pragma once
#include <deque>

#include "mirror.hpp"

/// A named part of a context. An operator uses any label of the same name, type and count.
struct CeedContextFieldLabel_private {
  std::string name, description;
  CeedContextFieldType type;
  std::size_t offset, count;
};

struct CeedQFunctionContext_private final : CeedObject_private {
  explicit CeedQFunctionContext_private(Ceed owner)
      : CeedObject_private(owner), data(owner, 0, {"CeedQFunctionContext", "data"}) {}
  ~CeedQFunctionContext_private() override;
  std::string describe() override;
  void check_unlocked() const override { data.check_unlocked("destroy"); }

  /// Null if there is none.
  [[nodiscard]] CeedContextFieldLabel find(const std::string& name) const;
  /// Copies `values`, which are of `type`, into the field.
  void write(CeedContextFieldLabel label, CeedContextFieldType type, const void* values);
  /// Locks the context for reading, and gives the field's place on the host.
  [[nodiscard]] const void* read(CeedContextFieldLabel label, CeedContextFieldType type,
                                 std::size_t* count);

  kiln::ceed::Mirror data;
  std::deque<CeedContextFieldLabel_private> fields;
  std::vector<CeedContextFieldLabel> labels;
  CeedQFunctionContextDataDestroyUser finalizer = nullptr;
  CeedMemType finalizer_memory = CEED_MEM_HOST;
};
