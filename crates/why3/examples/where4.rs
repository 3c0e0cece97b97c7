//! Prints the tables of Where4's paper, from the folder that holds its authors' data.

use anyhow::{Context, Result};

fn main() -> Result<()> {
    let (flags, words): (Vec<String>, Vec<String>) = std::env::args().skip(1).partition(|word| word == "--validate");
    let folder = words.first().context("usage: where4 FOLDER [SEED] [--validate]")?;
    let seed = words.get(1).map_or(Ok(1), |seed| seed.parse())?;
    print!("{}", proofmend_why3::where4_tables(folder.as_ref(), seed, !flags.is_empty())?);
    Ok(())
}
