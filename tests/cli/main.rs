//! Every test that goes through the binary.
