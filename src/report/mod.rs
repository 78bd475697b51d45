//! Turns events into terminal, plain or JSON output. Nothing else prints.

mod console;
mod json;
mod live;
mod plain;
mod timing;
mod unified;
mod wording;

use std::cell::RefCell;
use std::path::PathBuf;

use futures_util::future::LocalBoxFuture;

pub use self::console::{
    Terminal, bars, columns, eprint, error, init, is_terminal, print, print_columns,
    print_unmasked, printable, write_exactly,
};
pub use self::wording::counted;
use crate::engine::{Event, Observer};

#[derive(Clone, Default)]
pub struct ViewOptions {
    pub verbosity: u8,
    pub json: bool,
    pub hide_ok: bool,
    pub hide_skipped: bool,
    /// Where to write a timeline of the run.
    pub trace: Option<PathBuf>,
}

trait View {
    fn show(&mut self, event: &Event<'_>);
}

/// Shows a run in the way that suits where the output goes.
pub struct Reporter {
    views: RefCell<Vec<Box<dyn View>>>,
    shows_results: bool,
}

impl Reporter {
    pub fn new(options: ViewOptions) -> Self {
        let timing = Box::new(timing::Timing::new(&options));
        let shows_results = options.json || options.verbosity > 0;
        let view: Box<dyn View> = match options {
            ViewOptions { json: true, .. } => Box::new(json::Json),
            ViewOptions { verbosity: 0, .. } if is_terminal() => Box::new(live::Live::default()),
            _ => Box::new(plain::Plain::new(options)),
        };
        // The timing comes first, so that the output ends with the recap.
        Self { views: RefCell::new(vec![timing, view]), shows_results }
    }
}

impl Observer for Reporter {
    fn observe(&self, event: &Event<'_>) {
        self.views.borrow_mut().iter_mut().for_each(|view| view.show(event));
    }

    fn shows_results(&self) -> bool {
        self.shows_results
    }

    fn ask(&self, prompt: &str, hidden: bool) -> LocalBoxFuture<'static, Option<String>> {
        // On a thread of its own, so that Ctrl-C is heard meanwhile.
        let prompt = prompt.to_owned();
        let asking =
            tokio::task::spawn_blocking(move || Terminal::attached()?.ask(&prompt, hidden));
        Box::pin(async { asking.await.ok()? })
    }
}
