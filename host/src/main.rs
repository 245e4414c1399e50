fn main() -> std::process::ExitCode {
    browser_control_host::cli::main()
}
