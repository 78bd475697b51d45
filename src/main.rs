fn main() -> std::process::ExitCode {
    distgl::cli::main()
}
