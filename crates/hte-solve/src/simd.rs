//! The choice of instruction set, made once for all SIMD code.
//!
//! The widest set that the processor has is used. The environment variable `HTE_SIMD` caps it:
//! `scalar` turns SIMD off, `avx2` leaves out AVX-512, and any other value changes nothing.
//! Results on different instruction sets differ by rounding.

use std::sync::LazyLock;

use pulp::{Arch, WithSimd};

static CHOSEN: LazyLock<Arch> =
    LazyLock::new(|| capped(&std::env::var("HTE_SIMD").unwrap_or_default()));

/// Runs `kernel` on the chosen instruction set.
///
/// Its `with_simd`, and every function that this calls in a hot loop, must be `#[inline(always)]`.
#[inline]
pub fn dispatch<K: WithSimd>(kernel: K) -> K::Output {
    chosen().dispatch(kernel)
}

/// The chosen instruction set, for loops that the compiler vectorises by itself.
#[inline]
pub(crate) fn chosen() -> Arch {
    #[cfg(test)]
    let arch = FORCED.get().unwrap_or(*CHOSEN);
    #[cfg(not(test))]
    let arch = *CHOSEN;
    arch
}

fn capped(cap: &str) -> Arch {
    match cap.to_ascii_lowercase().as_str() {
        "scalar" => Arch::Scalar,
        #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
        "avx2" => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => Arch::new(),
    }
}

#[cfg(test)]
thread_local! {
    static FORCED: std::cell::Cell<Option<Arch>> = const { std::cell::Cell::new(None) };
}

/// Runs `test` once on each instruction set that this machine has.
#[cfg(test)]
pub(crate) fn on_each_instruction_set(mut test: impl FnMut()) {
    for cap in ["scalar", "avx2", "avx512"] {
        FORCED.set(Some(capped(cap)));
        test();
    }
    FORCED.set(None);
}
