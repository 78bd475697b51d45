//! The flags of `distgl partition`, which is launched as any job is.

use std::cell::Cell;

use clap::builder::{BoolishValueParser, NonEmptyStringValueParser};
use clap::{Arg, Args, value_parser};

use super::flags::Flags;
use crate::jobs::launchers::Launcher;
use crate::jobs::partition;

#[derive(Args)]
pub struct Partition {
    /// An edge list (text, .parquet, .npy, .npz), a saved DGL graph (.bin, .dgl), or an OGB dataset
    /// such as ogbn-arxiv. All paths are relative to the workspace
    #[arg(value_name = "GRAPH", value_parser = NonEmptyStringValueParser::new())]
    input: String,

    /// The graph's name, which the training script gives to DistGraph [default: the file's]
    #[arg(long, value_parser = parse_name)]
    name: Option<String>,

    /// The folder for NAME.json and the parts
    #[arg(long, value_name = "FOLDER", default_value = "data")]
    #[arg(value_parser = NonEmptyStringValueParser::new())]
    out: String,

    /// The nodes' `feat`: a .npy with a row for each, or a table that starts with their ids
    #[arg(long, value_name = "FILE")]
    features: Option<String>,

    /// The nodes' `label`, in the same forms
    #[arg(long, value_name = "FILE")]
    labels: Option<String>,

    /// Further data of the nodes, such as train_mask=train.npy
    #[arg(long, value_name = "NAME=FILE", value_parser = parse_node_data)]
    node_data: Vec<(String, String)>,

    /// All nodes' ids, in the order of the rows of the .npy files
    #[arg(long, value_name = "FILE")]
    node_ids: Option<String>,

    /// Draw train_mask, val_mask and test_mask [default with --labels and no mask: 0.8,0.1,0.1]
    #[arg(long, value_name = "TRAIN,VAL,TEST", value_parser = parse_split)]
    split: Option<[f64; 3]>,

    /// Follow each edge both ways, and merge repeated edges
    #[arg(long)]
    undirected: bool,

    /// The columns of an edge's two ends, by name or from 1
    #[arg(long, value_name = "FROM,TO", value_parser = parse_columns)]
    columns: Option<[String; 2]>,

    /// Whether the edge list's first row names its columns [default: as it looks]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new())]
    #[arg(hide_possible_values = true)]
    header: Option<bool>,

    /// What is between the edge list's columns [default: a tab, `;`, `|`, `,` or spaces]
    #[arg(long, value_name = "CHARACTER", value_parser = parse_separator)]
    separator: Option<char>,

    /// Read the ids as names, even those that look like numbers
    #[arg(long)]
    text_ids: bool,

    /// How many parts to make [default: one for each selected node]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..))]
    parts: Option<u16>,

    /// How nodes are given to parts
    #[arg(long, default_value = "metis", value_parser = ["metis", "random"])]
    method: String,

    /// Give each part as many training nodes
    #[arg(long)]
    balance_train: bool,

    /// Give each part as many edges
    #[arg(long)]
    balance_edges: bool,

    /// The node that does the work [default: the first]
    #[arg(long, value_name = "HOST")]
    on: Option<String>,

    /// Start even if that node seems to have too little memory
    #[arg(long)]
    ignore_memory: bool,
}

impl Flags for Partition {
    fn launcher(&self) -> Box<dyn Launcher> {
        let Self { split, undirected, header, separator, text_ids, .. } = *self;
        let Self { balance_train, balance_edges, ignore_memory, .. } = *self;
        let usual = [("feat", &self.features), ("label", &self.labels)];
        let usual = usual.into_iter().filter_map(|(name, path)| Some((name.into(), path.clone()?)));
        Box::new(partition::Partition {
            input: self.input.clone(),
            name: self.name.clone().unwrap_or_else(|| partition::name_after(&self.input)),
            out: self.out.clone(),
            parts: Cell::new(self.parts.map(usize::from)),
            on: self.on.clone(),
            method: self.method.clone(),
            node_data: usual.chain(self.node_data.clone()).collect(),
            node_ids: self.node_ids.clone(),
            columns: self.columns.clone(),
            undirected,
            balance_train,
            balance_edges,
            ignore_memory,
            split,
            header,
            separator,
            text_ids,
        })
    }
}

/// Leaves out of the help those flags of a launch that concern servers, or a command of the user's.
pub fn hide_idle_flag(flag: Arg) -> Arg {
    let is_idle = matches!(flag.get_long(), Some("grace" | "local" | "push" | "sweep"));
    if is_idle { flag.hide(true) } else { flag }
}

fn parse_name(text: &str) -> Result<String, &'static str> {
    let is_fit = (1..=100).contains(&text.len()) && text.chars().all(partition::fits_name);
    is_fit.then(|| text.to_owned()).ok_or("expected a name of letters, digits, `_` and `-`")
}

fn parse_node_data(text: &str) -> Result<(String, String), &'static str> {
    let (name, path) = text.split_once('=').ok_or("expected NAME=FILE")?;
    Ok((parse_name(name)?, path.to_owned()))
}

fn parse_split(text: &str) -> Result<[f64; 3], &'static str> {
    let share = |text: &str| text.trim().parse().ok().filter(|share| (0.0..=1.0).contains(share));
    let shares: Option<Vec<f64>> = text.split(',').map(share).collect();
    (shares.and_then(|shares| <[f64; 3]>::try_from(shares).ok()))
        .filter(|shares| shares.iter().sum::<f64>() < 1.0 + 1e-9)
        .ok_or("expected three shares that add up to at most 1, such as 0.8,0.1,0.1")
}

fn parse_columns(text: &str) -> Result<[String; 2], &'static str> {
    let names = Vec::from_iter(text.split(',').map(|name| name.trim().to_owned()));
    names.try_into().map_err(|_| "expected two columns, such as 1,3 or user,item")
}

fn parse_separator(text: &str) -> Result<char, &'static str> {
    let character = if matches!(text, "\\t" | "tab") { Some('\t') } else { text.parse().ok() };
    (character.filter(|&it: &char| " \t".contains(it) || it.is_ascii_punctuation() && it != '"'))
        .ok_or("expected one punctuation mark, a space, or `tab`")
}
