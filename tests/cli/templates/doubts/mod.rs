//! Nothing is deleted or written on a guess.

mod conditions;
mod folders;
mod pruning;
mod values;
