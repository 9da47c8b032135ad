//! The caller's pointers, made safe once at the boundary.

use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

use crate::Error;

const MAX_SIZE: usize = 4096;

/// An optional output.
pub struct Out<T>(Option<NonNull<T>>);

impl<T: Copy> Out<T> {
    /// Writes `none` at once, so that the output is defined whatever happens.
    ///
    /// # Safety
    ///
    /// `pointer` is NULL, or valid for writes for as long as the result is used.
    #[inline(always)]
    pub unsafe fn new(pointer: *mut T, none: T) -> Self {
        let out = Self(NonNull::new(pointer));
        out.set(none);
        out
    }

    #[inline(always)]
    pub fn set(&self, value: T) {
        if let Some(pointer) = self.0 {
            // SAFETY: promised to `new`.
            unsafe { pointer.write(value) };
        }
    }
}

impl<T> Out<*mut T> {
    /// A constructor's output.
    ///
    /// # Safety
    ///
    /// As for [`Out::new`].
    pub unsafe fn required(pointer: *mut *mut T) -> Result<Self, Error> {
        // SAFETY: promised by the caller.
        let out = unsafe { Self::new(pointer, std::ptr::null_mut()) };
        if out.0.is_some() { Ok(out) } else { Err(Error::Argument("out is NULL")) }
    }
}

/// A struct that starts with `uint32_t size`, so that either side may know more fields than the other.
///
/// # Safety
///
/// The type is `repr(C)`, starts with a `u32`, has no padding, and any bytes are a valid value of it.
pub unsafe trait Versioned: Copy {
    /// The errors for a NULL pointer, a size out of range, and unknown fields in use.
    const ERRORS: [&'static str; 3];
}

/// Implements [`Versioned`], whose conditions the user vouches for, for a struct passed as `$argument`.
#[doc(hidden)]
#[macro_export]
macro_rules! __versioned {
    ($type:ty, $argument:literal) => {
        // SAFETY: stated where the macro is used.
        unsafe impl $crate::abi::pointers::Versioned for $type {
            const ERRORS: [&'static str; 3] = [
                concat!($argument, " is NULL"),
                concat!(
                    $argument,
                    "->size is not between 8 and 4096; set it to sizeof(",
                    stringify!($type),
                    ")"
                ),
                concat!(
                    $argument,
                    "->size covers fields that this version does not know, and they are not zero"
                ),
            ];
        }
    };
}
pub use __versioned as versioned;

/// The size that a caller's struct declares, and how much of it is whole fields that this version knows.
///
/// # Safety
///
/// `pointer` is NULL or points at a `uint32_t`.
unsafe fn sizes<T: Versioned>(pointer: *const T) -> Result<(usize, usize), Error> {
    if pointer.is_null() {
        return Err(Error::Argument(T::ERRORS[0]));
    }
    // SAFETY: not NULL, so promised by the caller.
    let size = unsafe { pointer.cast::<u32>().read_unaligned() } as usize;
    if !(8..=MAX_SIZE).contains(&size) {
        return Err(Error::Argument(T::ERRORS[1]));
    }
    Ok((size, size.min(size_of::<T>()) / align_of::<T>() * align_of::<T>()))
}

/// Copies a caller's struct. Fields that it lacks are zero.
///
/// # Safety
///
/// `pointer` is NULL, or valid for reads of as many bytes as its `size` says.
#[inline]
pub unsafe fn read<T: Versioned>(pointer: *const T) -> Result<T, Error> {
    // SAFETY: promised by the caller.
    let (size, known) = unsafe { sizes(pointer) }?;
    if size == size_of::<T>() {
        // SAFETY: the whole struct is there, and any bytes are a valid `T`.
        return Ok(unsafe { pointer.read_unaligned() });
    }
    // SAFETY: promised by the caller.
    let bytes = unsafe { std::slice::from_raw_parts(pointer.cast::<u8>(), size) };
    if bytes.iter().skip(size_of::<T>()).any(|&byte| byte != 0) {
        return Err(Error::Argument(T::ERRORS[2]));
    }
    let mut value = MaybeUninit::<T>::zeroed();
    // SAFETY: `known` exceeds the size of neither side, and any bytes are a valid `T`.
    unsafe {
        value.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(bytes.as_ptr(), known);
        Ok(value.assume_init())
    }
}

/// The same for options, where NULL means all zeros.
///
/// # Safety
///
/// As for [`read`].
pub unsafe fn read_options<T: Versioned>(pointer: *const T) -> Result<T, Error> {
    // SAFETY: zeros are a valid `T`, and `read` has the same condition as this function.
    unsafe { if pointer.is_null() { Ok(std::mem::zeroed()) } else { read(pointer) } }
}

/// A caller's struct to be filled in.
pub struct OutStruct<T> {
    /// The bytes after `size`, which stays as the caller set it.
    fields: *mut u8,
    len: usize,
    of: PhantomData<T>,
}

impl<T: Versioned> OutStruct<T> {
    /// Zeroes every field but `size` at once.
    ///
    /// # Safety
    ///
    /// `pointer` is NULL, or valid for as many bytes as its `size` says while the result is used.
    pub unsafe fn new(pointer: *mut T) -> Result<Self, Error> {
        // SAFETY: promised by the caller; `size` is at least 8.
        unsafe {
            let (size, known) = sizes(pointer)?;
            let fields = pointer.cast::<u8>().add(4);
            fields.write_bytes(0, size - 4);
            Ok(Self { fields, len: known - 4, of: PhantomData })
        }
    }

    pub fn set(&self, value: &T) {
        // SAFETY: `len` bytes after the size lie within both structs, as `new` found.
        unsafe {
            self.fields
                .copy_from_nonoverlapping(std::ptr::from_ref(value).cast::<u8>().add(4), self.len)
        };
    }
}

/// A caller's array. It may be NULL if it is empty.
///
/// # Safety
///
/// `pointer` is NULL, or valid for reads of `length` items while the result is used.
pub unsafe fn slice<'a, T>(
    pointer: *const T,
    length: usize,
    cause: &'static str,
) -> Result<&'a [T], Error> {
    match length {
        0 => Ok(&[]),
        _ if pointer.is_null() || length > isize::MAX as usize / size_of::<T>() => {
            Err(Error::Argument(cause))
        }
        // SAFETY: promised by the caller.
        _ => Ok(unsafe { std::slice::from_raw_parts(pointer, length) }),
    }
}

/// # Safety
///
/// As for [`slice`].
pub unsafe fn key_bytes<'a>(
    key: *const std::ffi::c_void,
    length: usize,
) -> Result<&'a [u8], Error> {
    const MAX_KEY: usize = 1 << 16;
    if length > MAX_KEY {
        return Err(Error::Argument("a key is longer than 65536 bytes"));
    }
    // SAFETY: promised by the caller.
    unsafe { slice(key.cast(), length, "a key is NULL") }
}
