//! Counts what each thread allocates, so that a limit on memory or work needs no estimate from
//! the code that it bounds.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// About what the system's allocator adds to each block.
const OVERHEAD: usize = 16;

/// Running totals, which may wrap. Only the difference between two has a meaning.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub blocks: usize,
    pub bytes: usize,
    freed: usize,
}

thread_local! {
    static USAGE: Cell<Usage> = const { Cell::new(Usage { blocks: 0, bytes: 0, freed: 0 }) };
}

impl Usage {
    pub fn now() -> Self {
        USAGE.get()
    }

    /// What this thread has used since `earlier`.
    pub fn since(earlier: Self) -> Self {
        Self::now().without(earlier)
    }

    pub fn without(self, part: Self) -> Self {
        Self {
            blocks: self.blocks.wrapping_sub(part.blocks),
            bytes: self.bytes.wrapping_sub(part.bytes),
            freed: self.freed.wrapping_sub(part.freed),
        }
    }

    /// The bytes that are not freed yet.
    pub fn held(self) -> usize {
        self.bytes.saturating_sub(self.freed)
    }
}

#[inline]
fn count(blocks: usize, bytes: usize, freed: usize) {
    let before = USAGE.get();
    USAGE.set(Usage {
        blocks: before.blocks.wrapping_add(blocks),
        bytes: before.bytes.wrapping_add(bytes),
        freed: before.freed.wrapping_add(freed),
    });
}

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: each call goes to `System` unchanged. `count` neither allocates nor panics, since its
// thread-local has a constant start and no destructor.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() + OVERHEAD, 0);
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(1, layout.size() + OVERHEAD, 0);
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        count(0, 0, layout.size() + OVERHEAD);
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(1, size, layout.size());
        unsafe { System.realloc(block, layout, size) }
    }
}
