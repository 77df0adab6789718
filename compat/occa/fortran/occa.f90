! OCCA's Fortran interface: the C functions, and the forms that Fortran needs on top of them.
!
! Nothing here may call the Fortran run-time library (no trim, // or allocate without stat), so
! that C and C++ programs can load libocca on machines that lack it.
module occa
  use occa_types, only: c_ptr, c_void_ptr => c_ptr, c_char_ptr => c_ptr
  use occa_types, only: occaType, occaDevice => occaType, occaKernel => occaType, &
    occaKernelBuilder => occaType, occaMemory => occaType, occaMemoryPool => occaType, &
    occaStream => occaType, occaStreamTag => occaType, occaDtype => occaType, &
    occaScope => occaType, occaJson => occaType
  use occa_c, occa_c_int => occaInt, occa_c_bool => occaBool
  implicit none
  private :: occa_c_int, occa_c_bool, from_logical, unpadded_length

  interface occaInt
    procedure occaInt8, occaInt16, occaInt32, occaInt64
  end interface

  interface occaReal
    procedure occaFloat, occaDouble
  end interface

  interface occaBool
    procedure occa_c_bool, from_logical
  end interface

contains

  function from_logical(truth)
    logical, intent(in) :: truth
    type(occaType) :: from_logical
    from_logical = occa_c_bool(logical(truth, c_bool))
  end function

  pure integer function unpadded_length(text) result(length)
    character(len=*, kind=c_char), intent(in) :: text
    do length = len(text), 1, -1
      if (iachar(text(length:length)) /= iachar(' ')) return
    end do
  end function

  !> The text without its trailing blanks, and with the zero that ends a C string.
  pure function F_C_str(text) result(string)
    character(len=*, kind=c_char), intent(in) :: text
    character(len=unpadded_length(text) + 1, kind=c_char) :: string
    string = text
    string(len(string):) = c_null_char
  end function

  !> The text of a C string; empty for a null pointer.
  function C_F_str(string) result(text)
    type(c_ptr), intent(in) :: string
    character(len=:, kind=c_char), allocatable :: text
    character(kind=c_char), pointer :: characters(:)
    integer :: length, i, status
    length = 0
    if (c_associated(string)) then
      call c_f_pointer(string, characters, [huge(length)])
      do while (characters(length + 1) /= c_null_char)
        length = length + 1
      end do
    end if
    allocate(character(len=length, kind=c_char) :: text, stat=status)
    if (status /= 0) return
    do i = 1, length
      text(i:i) = characters(i)
    end do
  end function

  !> Launches with up to 32 arguments. occaKernelRunWithArgs takes an array of any length.
  subroutine occaKernelRun(kernel, &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32)
    type(occaType), intent(in) :: kernel
    type(occaType), intent(in), optional :: &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32
    call occaKernelRunN(kernel, 32, &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32)
  end subroutine

  !> Launches with the first `argc` of the arguments given.
  subroutine occaKernelRunN(kernel, argc, &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32)
    type(occaType), intent(in) :: kernel
    integer(c_int), intent(in) :: argc
    type(occaType), intent(in), optional :: &
        a1, a2, a3, a4, a5, a6, a7, a8, a9, a10, a11, a12, a13, a14, a15, a16, &
        a17, a18, a19, a20, a21, a22, a23, a24, a25, a26, a27, a28, a29, a30, a31, a32
    type(occaType) :: arguments(32)
    integer(c_int) :: given
    given = 0
    call add(a1); call add(a2); call add(a3); call add(a4); call add(a5)
    call add(a6); call add(a7); call add(a8); call add(a9); call add(a10)
    call add(a11); call add(a12); call add(a13); call add(a14); call add(a15)
    call add(a16); call add(a17); call add(a18); call add(a19); call add(a20)
    call add(a21); call add(a22); call add(a23); call add(a24); call add(a25)
    call add(a26); call add(a27); call add(a28); call add(a29); call add(a30)
    call add(a31); call add(a32)
    call occaKernelRunWithArgs(kernel, min(argc, given), arguments)
  contains
    subroutine add(argument)
      type(occaType), intent(in), optional :: argument
      if (.not. present(argument)) return
      given = given + 1
      arguments(given) = argument
    end subroutine
  end subroutine

end module
