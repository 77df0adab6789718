! // clang-format off
! The constants of the Fortran interface, for fixed and free form.
! Each subroutine has the name and arguments of its C function, with
! integers for handles and a last argument that takes the error code.

! Where an array lies, and who owns it
      integer, parameter :: ceed_mem_host = 0
      integer, parameter :: ceed_mem_device = 1
      integer, parameter :: ceed_copy_values = 0
      integer, parameter :: ceed_use_pointer = 1
      integer, parameter :: ceed_own_pointer = 2
      integer, parameter :: ceed_scalar_fp32 = 0
      integer, parameter :: ceed_scalar_fp64 = 1

! Norms, directions and rules
      integer, parameter :: ceed_norm_1 = 0
      integer, parameter :: ceed_norm_2 = 1
      integer, parameter :: ceed_norm_max = 2
      integer, parameter :: ceed_notranspose = 0
      integer, parameter :: ceed_transpose = 1
      integer, parameter :: ceed_gauss = 0
      integer, parameter :: ceed_gauss_lobatto = 1

! What a field evaluates
      integer, parameter :: ceed_eval_none = 0
      integer, parameter :: ceed_eval_interp = 1
      integer, parameter :: ceed_eval_grad = 2
      integer, parameter :: ceed_eval_div = 4
      integer, parameter :: ceed_eval_curl = 8
      integer, parameter :: ceed_eval_weight = 16

! Shapes: 65536 times the dimension, plus a serial number
      integer, parameter :: ceed_line = 65536
      integer, parameter :: ceed_triangle = 131073
      integer, parameter :: ceed_quad = 131074
      integer, parameter :: ceed_tet = 196611
      integer, parameter :: ceed_pyramid = 196612
      integer, parameter :: ceed_prism = 196613
      integer, parameter :: ceed_hex = 196614

! libCEED spells the pyramid so
      integer, parameter :: ceed_pryamid = 196612

! Stand-ins for handles
      integer, parameter :: ceed_request_immediate = -1
      integer, parameter :: ceed_request_ordered = -2
      integer, parameter :: ceed_null = -3
      integer, parameter :: ceed_strides_backend = -4
      integer, parameter :: ceed_vector_active = -5
      integer, parameter :: ceed_vector_none = -6
      integer, parameter :: ceed_elemrestriction_none = -7
      integer, parameter :: ceed_basis_none = -8
      integer, parameter :: ceed_qfunction_none = -9
