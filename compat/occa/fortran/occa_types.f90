! The types of occa.h.
module occa_types
  use, intrinsic :: iso_c_binding
  implicit none

  integer, parameter :: occaDim_t = c_int64_t, occaUDim_t = c_int64_t
  integer(occaUDim_t), parameter :: occaAllBytes = -1

  type, bind(c) :: occaDim
    integer(occaUDim_t) :: x, y, z
  end type

  type, bind(c) :: occaType
    integer(c_int) :: magicHeader, type
    integer(occaUDim_t) :: bytes
    logical(c_bool) :: needsFree
    integer(c_int64_t) :: value
  end type
end module
