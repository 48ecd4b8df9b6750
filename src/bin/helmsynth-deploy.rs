//! The `helmsynth-deploy` command.

fn main() -> std::process::ExitCode {
    helmsynth::run_deploy(std::env::args_os())
}
