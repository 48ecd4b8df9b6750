//! helmsynth
