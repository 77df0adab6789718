//! Applies a mass operator through Kiln's C interface: the integral of x^2 over [0, 3] is 9.
//!
//!     rustc --edition 2021 mass.rs -L PREFIX/lib && LD_LIBRARY_PATH=PREFIX/lib ./mass
//!
//! An error ends the program with a message, and handles live as long as the program.
use std::ffi::{c_char, c_int, c_void, CStr, CString};
use std::ptr::null_mut;

type Handle = *mut c_void;
const HOST: c_int = 0;
const COPY_VALUES: c_int = 0;
const GAUSS: c_int = 0;

#[link(name = "ceed")]
extern "C" {
    static CEED_VECTOR_ACTIVE: Handle;
    static CEED_VECTOR_NONE: Handle;
    static CEED_BASIS_NONE: Handle;
    static CEED_ELEMRESTRICTION_NONE: Handle;
    static CEED_REQUEST_IMMEDIATE: Handle;
    fn CeedInit(resource: *const c_char, out: *mut Handle) -> c_int;
    fn CeedVectorCreate(ceed: Handle, size: isize, out: *mut Handle) -> c_int;
    fn CeedVectorSetArray(v: Handle, memory: c_int, mode: c_int, values: *const f64) -> c_int;
    fn CeedVectorGetArrayRead(v: Handle, memory: c_int, out: *mut Handle) -> c_int;
    fn CeedElemRestrictionCreate(
        ceed: Handle,
        elements: i32,
        nodes: i32,
        components: i32,
        stride: i32,
        size: isize,
        memory: c_int,
        mode: c_int,
        offsets: *const i32,
        out: *mut Handle,
    ) -> c_int;
    fn CeedBasisCreateTensorH1Lagrange(
        ceed: Handle,
        dimension: i32,
        components: i32,
        nodes: i32,
        points: i32,
        rule: c_int,
        out: *mut Handle,
    ) -> c_int;
    fn CeedQFunctionCreateInteriorByName(
        ceed: Handle,
        name: *const c_char,
        out: *mut Handle,
    ) -> c_int;
    fn CeedOperatorCreate(
        ceed: Handle,
        f: Handle,
        df: Handle,
        dft: Handle,
        out: *mut Handle,
    ) -> c_int;
    fn CeedOperatorSetField(
        op: Handle,
        name: *const c_char,
        r: Handle,
        b: Handle,
        v: Handle,
    ) -> c_int;
    fn CeedOperatorApply(op: Handle, input: Handle, output: Handle, request: Handle) -> c_int;
}

/// Calls a function whose last parameter receives a handle.
fn created(call: impl FnOnce(*mut Handle) -> c_int) -> Handle {
    let mut handle = null_mut();
    assert_eq!(call(&mut handle), 0);
    handle
}

/// Applies the gallery's function `name`. Each field has a restriction, a basis and a vector.
unsafe fn apply(
    ceed: Handle,
    name: &CStr,
    fields: [(&CStr, [Handle; 3]); 3],
    x: Handle,
    y: Handle,
) {
    let f = created(|out| CeedQFunctionCreateInteriorByName(ceed, name.as_ptr(), out));
    let op = created(|out| CeedOperatorCreate(ceed, f, null_mut(), null_mut(), out));
    for (field, [restriction, basis, vector]) in fields {
        CeedOperatorSetField(op, field.as_ptr(), restriction, basis, vector);
    }
    CeedOperatorApply(op, x, y, CEED_REQUEST_IMMEDIATE);
}

fn main() {
    let resource = CString::new(std::env::args().nth(1).unwrap_or("/cpu/self".into())).unwrap();
    let x = [0.0, 0.5, 2.0, 3.0];
    let product = unsafe {
        let ceed = created(|out| CeedInit(resource.as_ptr(), out));
        let vector = |values: &[f64]| {
            let v = created(|out| CeedVectorCreate(ceed, values.len() as isize, out));
            CeedVectorSetArray(v, HOST, COPY_VALUES, values.as_ptr());
            v
        };
        let restriction = |offsets: [i32; 6], size| {
            let first = offsets.as_ptr();
            created(|out| {
                CeedElemRestrictionCreate(ceed, 3, 2, 1, 1, size, HOST, COPY_VALUES, first, out)
            })
        };
        let (nodes, points) =
            (restriction([0, 1, 1, 2, 2, 3], 4), restriction([0, 1, 2, 3, 4, 5], 6));
        let basis = created(|out| CeedBasisCreateTensorH1Lagrange(ceed, 1, 1, 2, 2, GAUSS, out));
        let (u, v, scale) = (vector(&x), vector(&[0.0; 4]), vector(&[0.0; 6]));

        let active = [nodes, basis, CEED_VECTOR_ACTIVE];
        let weights = [CEED_ELEMRESTRICTION_NONE, basis, CEED_VECTOR_NONE];
        let stored = |values| (c"qdata", [points, CEED_BASIS_NONE, values]);
        let build = [(c"dx", active), (c"weights", weights), stored(CEED_VECTOR_ACTIVE)];
        apply(ceed, c"Mass1DBuild", build, u, scale);
        apply(ceed, c"MassApply", [(c"u", active), stored(scale), (c"v", active)], u, v);
        *created(|out| CeedVectorGetArrayRead(v, HOST, out)).cast::<[f64; 4]>()
    };
    let integral: f64 = x.iter().zip(product).map(|(a, b)| a * b).sum();
    println!("the integral of x^2 is {integral}");
    assert!((integral - 9.0).abs() < 1e-12);
}
