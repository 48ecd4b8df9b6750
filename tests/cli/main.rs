//! Every test that goes through the binary.

mod deploy_script;
mod support;
