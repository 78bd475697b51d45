//! The wire format: one byte of kind, a call number and a body length (both big-endian `u32`),
//! then the body. Both ends always come from one binary, so the format needs no version.

use std::io;

use tokio::io::{AsyncRead, AsyncReadExt};

/// To the node: a script's name, a NUL, and its source.
pub const LOAD: u8 = 1;
/// To the node: JSON with `script`, `function` and `arguments`. It may say that `input` follows,
/// that it `only_reads`, and that it starts `after` another call.
pub const CALL: u8 = 2;
/// To the node: a chunk of a call's input. An empty one ends it.
pub const INPUT: u8 = 3;
pub const CANCEL: u8 = 4;
/// From the node: JSON that ends a call.
pub const RESULT: u8 = 11;
/// From the node: JSON with `message` and `errno` that ends a call.
pub const ERROR: u8 = 12;
pub const STDOUT: u8 = 13;
pub const STDERR: u8 = 14;
/// From the node, for no call: JSON with the users for whom a new login would differ, or `null`
/// for all. Kind 15 is a heartbeat, which needs no handling.
pub const NOTICE: u8 = 16;

/// Bounds what a broken host can make the controller hold.
pub const LONGEST_BODY: u32 = 128 << 20;

#[derive(Debug, PartialEq, Eq)]
pub struct Frame {
    pub kind: u8,
    pub call: u32,
    pub body: Vec<u8>,
}

pub fn encode(kind: u8, call: u32, body: &[u8]) -> Vec<u8> {
    [&[kind][..], &call.to_be_bytes(), &(body.len() as u32).to_be_bytes(), body].concat()
}

/// Reads a frame that a node sent.
pub async fn read(reader: &mut (impl AsyncRead + Unpin)) -> io::Result<Frame> {
    let (kind, call, length) =
        (reader.read_u8().await?, reader.read_u32().await?, reader.read_u32().await?);
    if !(RESULT..=NOTICE).contains(&kind) || length > LONGEST_BODY {
        return Err(io::Error::new(
            io::ErrorKind::InvalidData,
            "the host sent something that is not a reply",
        ));
    }
    let mut body = vec![0; length as usize];
    reader.read_exact(&mut body).await?;
    Ok(Frame { kind, call, body })
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use futures_util::FutureExt;

    use super::*;

    const QUICK_SEEDS: u64 = 2000;

    /// `DISTGL_FUZZ_SECONDS` makes these tests run longer.
    fn for_each_seed(mut check: impl FnMut(&mut fastrand::Rng)) {
        let seconds = std::env::var("DISTGL_FUZZ_SECONDS").map_or(0, |text| text.parse().unwrap());
        let deadline = Instant::now() + Duration::from_secs(seconds);
        for seed in (0..).take_while(|seed| *seed < QUICK_SEEDS || Instant::now() < deadline) {
            check(&mut fastrand::Rng::with_seed(seed));
        }
    }

    fn random_frames(random: &mut fastrand::Rng) -> (Vec<Frame>, Vec<u8>) {
        let frames: Vec<_> = (0..random.usize(1..5))
            .map(|_| Frame {
                kind: random.u8(RESULT..=NOTICE),
                call: random.u32(..),
                body: (0..random.usize(..300)).map(|_| random.u8(..)).collect(),
            })
            .collect();
        let bytes = frames.iter().flat_map(|one| encode(one.kind, one.call, &one.body)).collect();
        (frames, bytes)
    }

    fn read_all(mut bytes: &[u8]) -> Vec<Frame> {
        std::iter::from_fn(|| {
            tokio::task::unconstrained(read(&mut bytes)).now_or_never().unwrap().ok()
        })
        .collect()
    }

    #[test]
    fn frames_survive_and_a_cut_stream_yields_only_whole_ones() {
        for_each_seed(|random| {
            let (frames, bytes) = random_frames(random);
            assert_eq!(read_all(&bytes), frames);
            let before_the_cut = read_all(&bytes[..random.usize(..bytes.len())]);
            assert!(before_the_cut.len() < frames.len() && frames.starts_with(&before_the_cut));
        });
    }

    #[test]
    fn a_damaged_stream_never_yields_more_than_it_holds() {
        for_each_seed(|random| {
            let (_, mut bytes) = random_frames(random);
            let place = random.usize(..bytes.len());
            bytes[place] = random.u8(..);
            assert!(read_all(&bytes).iter().map(|one| one.body.len()).sum::<usize>() < bytes.len());
        });
    }
}
