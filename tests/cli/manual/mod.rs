//! The docs and the examples.

mod architecture;
pub mod docs;
pub mod platform;
pub mod tutorial;
