//! Byte searches on 128-bit vectors, which every x86-64 and 64-bit Arm processor has.

use wide::u8x16;

/// Bit `i` is set where `block[i] == byte`.
#[inline(always)]
pub fn positions_of(byte: u8, block: &[u8; 64]) -> u64 {
    let (lanes, _) = block.as_chunks::<16>();
    lanes.iter().enumerate().fold(0, |mask, (index, lane)| {
        mask | u64::from(u8x16::from_array(*lane).simd_eq(u8x16::splat(byte)).to_bitmask()) << (16 * index)
    })
}

/// Bit `i` is set where `block[i]` is a quote, a backslash or a control character.
#[inline(always)]
pub fn string_stops(block: &[u8; 16]) -> u32 {
    let bytes = u8x16::from_array(*block);
    let control = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
    (control | bytes.simd_eq(u8x16::splat(b'"')) | bytes.simd_eq(u8x16::splat(b'\\'))).to_bitmask()
}

/// Starts loading `value` into the processor's cache.
#[inline(always)]
pub fn prefetch<T>(value: &T) {
    #[cfg(target_arch = "x86_64")]
    safe_arch::prefetch_t0(value);
    #[cfg(not(target_arch = "x86_64"))]
    let _ = value;
}
