//! Seeded property tests of the wire format. `DISTGL_FUZZ_SECONDS` makes them run longer.

use std::time::{Duration, Instant};

use distgl::remote::frame::{self, Frame};
use futures_util::FutureExt;

const QUICK_SEEDS: u64 = 2000;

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
            kind: random.u8(frame::RESULT..=frame::HEARTBEAT),
            call: random.u32(..),
            body: (0..random.usize(..300)).map(|_| random.u8(..)).collect(),
        })
        .collect();
    let bytes =
        frames.iter().flat_map(|one| frame::encode(one.kind, one.call, &one.body)).collect();
    (frames, bytes)
}

fn read_all(mut bytes: &[u8]) -> Vec<Frame> {
    std::iter::from_fn(|| {
        tokio::task::unconstrained(frame::read(&mut bytes)).now_or_never().unwrap().ok()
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
