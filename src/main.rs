//! The `cbr` command.

fn main() -> std::process::ExitCode {
    cbr::cli::main()
}
