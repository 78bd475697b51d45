# The file that each shell reads even when ssh runs a single command.
startup_files:
  bash: .bashrc
  zsh: .zshenv
  fish: .config/fish/conf.d/distgl.fish
  csh: .cshrc
  tcsh: .cshrc
