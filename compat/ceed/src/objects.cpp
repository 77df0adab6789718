// What all kinds of object share: counted references, their Ceed, and views.
#include "operator.hpp"

using namespace kiln::ceed;

CeedObject_private::CeedObject_private(Ceed owner) : ceed(owner), retains_ceed(owner != nullptr) {
  if (retains_ceed) owner->retain();
}

CeedObject_private::~CeedObject_private() {
  if (retains_ceed) ceed->release();
}

void kiln::ceed::check_real(const Object* object, const char* what) {
  check(object != nullptr, CEED_ERROR_MINOR, "{} is null: it was destroyed or never created", what);
  check(!object->is_stand_in(), CEED_ERROR_MINOR,
        "{} is a stand-in, such as CEED_VECTOR_NONE, where an object is needed", what);
}

std::string kiln::ceed::indented(const std::string& text, int tabs) {
  std::string result;
  for (const char letter : text) {
    if (result.empty() || result.back() == '\n') result.append(CEED_TAB_WIDTH * tabs, ' ');
    result += letter;
  }
  return result;
}

namespace {

int let_go(Object* object, const Caller& caller) {
  if (object == nullptr || object->is_stand_in()) return CEED_ERROR_SUCCESS;
  const int code = object->references > 1 ? CEED_ERROR_SUCCESS
                                          : guard(
                                                object, [&] { object->check_unlocked(); }, caller);
  if (code == CEED_ERROR_SUCCESS) object->release();
  return code;
}

template <class T>
int replace(T** handle, T* object, const Caller& caller = Caller()) {
  if (handle == nullptr || *handle == object) return CEED_ERROR_SUCCESS;
  const Ref<T> kept(object);
  const int code = let_go(*handle, caller);
  if (code == CEED_ERROR_SUCCESS) *handle = kept.share();
  return code;
}

}  // namespace

int CeedObjectView(CeedObject object, FILE* stream) {
  return guard(object, [&] { fputs(indented(object->describe(), object->tabs).c_str(), stream); });
}

int CeedObjectSetNumViewTabs(CeedObject object, CeedInt tabs) {
  return guard(object, [&] {
    check(tabs >= 0 && tabs <= 1000, CEED_ERROR_MINOR, "a view has 0 to 1000 tabs, not {}", tabs);
    object->tabs = tabs;
  });
}

int CeedObjectGetNumViewTabs(CeedObject object, CeedInt* tabs) {
  return guard(object, [&] { put(tabs, object->tabs); });
}

int CeedObjectGetCeed(CeedObject object, Ceed* ceed) {
  return guard(object, [&] { *ceed = Ref(object->ceed).share(); });
}

Ceed CeedObjectReturnCeed(CeedObject object) { return object == nullptr ? nullptr : object->ceed; }

int CeedObjectDestroy(CeedObject* object) { return replace<Object>(object, nullptr); }

// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_COUNTED(Type)                                                             \
  int Type##Reference(Type object) {                                                   \
    return guard(object, [&] { object->retain(); });                                   \
  }                                                                                    \
  int Type##ReferenceCopy(Type object, Type* copy) { return replace(copy, object); }   \
  int Type##Destroy(Type* object) { return replace<Type##_private>(object, nullptr); } \
  int Type##SetNumViewTabs(Type object, CeedInt tabs) {                                \
    return CeedObjectSetNumViewTabs(object, tabs);                                     \
  }                                                                                    \
  int Type##GetNumViewTabs(Type object, CeedInt* tabs) {                               \
    return CeedObjectGetNumViewTabs(object, tabs);                                     \
  }
#define KILN_OWNED(Type)                                                                 \
  KILN_COUNTED(Type)                                                                     \
  int Type##GetCeed(Type object, Ceed* ceed) { return CeedObjectGetCeed(object, ceed); } \
  Ceed Type##ReturnCeed(Type object) { return CeedObjectReturnCeed(object); }
#define KILN_VIEWED(Type) \
  KILN_OWNED(Type)        \
  int Type##View(Type object, FILE* stream) { return CeedObjectView(object, stream); }
// NOLINTEND(bugprone-macro-parentheses)

KILN_COUNTED(Ceed)
KILN_OWNED(CeedVector)
KILN_VIEWED(CeedElemRestriction)
KILN_VIEWED(CeedBasis)
KILN_VIEWED(CeedQFunction)
KILN_VIEWED(CeedQFunctionContext)
KILN_VIEWED(CeedOperator)

int CeedView(Ceed ceed, FILE* stream) { return CeedObjectView(ceed, stream); }

// The stand-ins, and the names of enumerators.

namespace {

CeedVector_private the_active_vector(nullptr, 0);
CeedVector_private no_vector(nullptr, 0);
CeedElemRestriction_private no_restriction(nullptr);
CeedBasis_private no_basis(nullptr);
CeedQFunction_private no_qfunction(nullptr);
CeedRequest requests[2];

const char* const error_names[] = {"unsupported",       "back-end error",       "major error",
                                   "success",           "minor error",          "wrong dimension",
                                   "incomplete object", "incompatible objects", "locked"};

}  // namespace

const CeedVector CEED_VECTOR_ACTIVE = &the_active_vector;
const CeedVector CEED_VECTOR_NONE = &no_vector;
const CeedElemRestriction CEED_ELEMRESTRICTION_NONE = &no_restriction;
const CeedBasis CEED_BASIS_NONE = &no_basis;
const CeedQFunction CEED_QFUNCTION_NONE = &no_qfunction;
CeedRequest* const CEED_REQUEST_IMMEDIATE = &requests[0];
CeedRequest* const CEED_REQUEST_ORDERED = &requests[1];
const CeedInt CEED_STRIDES_BACKEND[3] = {0, 0, 0};

const char* const* CeedErrorTypes = error_names - CEED_ERROR_UNSUPPORTED;
const char* const CeedMemTypes[] = {"host", "device"};
const char* const CeedCopyModes[] = {"copy values", "use pointer", "own pointer"};
const char* const CeedTransposeModes[] = {"no transpose", "transpose"};
const char* const CeedQuadModes[] = {"Gauss", "Gauss Lobatto"};
const char* const CeedEvalModes[] = {"none",
                                     "interpolation",
                                     "gradient",
                                     "",
                                     "divergence",
                                     "",
                                     "",
                                     "",
                                     "curl",
                                     "",
                                     "",
                                     "",
                                     "",
                                     "",
                                     "",
                                     "",
                                     "quadrature weights"};
const char* const CeedContextFieldTypes[] = {"", "double", "int32", "bool"};
const char* const CeedFESpaces[] = {"", "H^1 space", "H(div) space", "H(curl) space"};
