fn main() -> std::process::ExitCode {
    helmsynth::run(std::env::args_os())
}
