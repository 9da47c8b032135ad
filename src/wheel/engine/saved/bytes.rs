//! Little-endian numbers, written without aborting and read without panicking.

use crate::Error;
use crate::error::OutOfMemory;

pub(super) const DAMAGED: Error =
    Error::Format("the saved wheel contradicts itself, though its checksum holds");

pub(super) fn require(holds: bool) -> Result<(), Error> {
    if holds { Ok(()) } else { Err(DAMAGED) }
}

pub(super) trait Number: Copy {
    fn append_to(self, writer: &mut Writer) -> Result<(), OutOfMemory>;
    fn take_from(reader: &mut Reader<'_>) -> Result<Self, Error>;
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Number for $type {
            #[inline(always)]
            fn append_to(self, writer: &mut Writer) -> Result<(), OutOfMemory> {
                writer.bytes(&self.to_le_bytes())
            }

            #[inline(always)]
            fn take_from(reader: &mut Reader<'_>) -> Result<Self, Error> {
                let (bytes, rest) = reader.0.split_first_chunk().ok_or(DAMAGED)?;
                reader.0 = rest;
                Ok(Self::from_le_bytes(*bytes))
            }
        }
    )*};
}
numbers!(u8, u32, u64, i64, i128);

pub(super) struct Writer(pub Vec<u8>);

impl Writer {
    #[inline(always)]
    pub fn bytes(&mut self, bytes: &[u8]) -> Result<(), OutOfMemory> {
        self.0.try_reserve(bytes.len())?;
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    #[inline(always)]
    pub fn put<N: Number>(
        &mut self,
        numbers: impl IntoIterator<Item = N>,
    ) -> Result<(), OutOfMemory> {
        numbers.into_iter().try_for_each(|number| number.append_to(self))
    }

    /// A count, then that many numbers.
    pub fn list(&mut self, numbers: impl IntoIterator<Item = u32>) -> Result<(), OutOfMemory> {
        let start = self.0.len();
        self.put([0u32])?;
        self.put(numbers)?;
        let count = ((self.0.len() - start) / 4 - 1) as u32;
        self.overwrite(start, &count.to_le_bytes());
        Ok(())
    }

    pub fn overwrite(&mut self, start: usize, bytes: &[u8]) {
        self.0[start..start + bytes.len()].copy_from_slice(bytes);
    }
}

#[derive(Clone)]
pub(super) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline(always)]
    pub fn get<N: Number>(&mut self) -> Result<N, Error> {
        N::take_from(self)
    }

    /// A count that has room to go on counting.
    pub fn count(&mut self) -> Result<u64, Error> {
        self.get::<i64>()?.try_into().or(Err(DAMAGED))
    }

    pub fn flag(&mut self) -> Result<bool, Error> {
        let flag: u8 = self.get()?;
        require(flag <= 1).map(|()| flag == 1)
    }

    #[inline(always)]
    pub fn items(&mut self, count: u32, size: usize) -> Result<&'a [u8], Error> {
        let length = (count as usize).checked_mul(size).ok_or(DAMAGED)?;
        self.0.split_off(..length).ok_or(DAMAGED)
    }

    /// What [`Writer::list`] wrote.
    pub fn list(&mut self) -> Result<impl ExactSizeIterator<Item = u32> + Clone + use<'a>, Error> {
        let count = self.get()?;
        Ok(self.items(count, 4)?.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes)))
    }
}
