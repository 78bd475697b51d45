fn main() -> std::process::ExitCode {
    distgl::main()
}
