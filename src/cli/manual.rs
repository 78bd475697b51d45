//! `distgl completions` and `distgl man`, both made from the definition of the command line.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, CommandFactory};

use super::Cli;
use crate::base::exit::Exit;
use crate::report;

#[derive(Args)]
pub struct Completions {
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Exit> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "distgl", &mut script);
        report::write_exactly(&script)?;
        Ok(Exit::SUCCESS)
    }
}

#[derive(Args)]
pub struct Man {
    /// Write a page for every command into this folder, such as ~/.local/share/man/man1
    folder: Option<PathBuf>,
}

impl Man {
    pub fn run(self) -> Result<Exit> {
        if let Some(folder) = &self.folder {
            std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(Cli::command(), folder))
                .with_context(|| format!("cannot write into {}", folder.display()))?;
        } else {
            let mut page = Vec::new();
            clap_mangen::Man::new(Cli::command()).render(&mut page)?;
            report::write_exactly(&page)?;
        }
        Ok(Exit::SUCCESS)
    }
}
