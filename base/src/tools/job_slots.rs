//! Deciding which step runs next: the one with the highest priority, as soon as the limit on jobs
//! and Cargo's [jobserver] allow one more process.
//!
//! [jobserver]: https://doc.rust-lang.org/cargo/reference/build-scripts.html#jobserver

use crate::util::memo::lock;
use jobserver::{Acquired, Client, HelperThread};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::{Arc, Condvar, Mutex, OnceLock, PoisonError};

pub(super) struct JobSlots {
    shared: Arc<Shared>,
    jobserver: Option<Jobserver>,
    /// The most processes that may run at once, however many tokens the jobserver has.
    pub limit: usize,
}

struct Jobserver {
    client: &'static Client,
    /// Waits for the tokens that are requested from it, and adds them to [`State::tokens`].
    helper: Mutex<HelperThread>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// The priority and the arrival number of each waiting step. The highest priority goes next,
    /// and among equals the earliest arrival.
    waiting: BinaryHeap<(u64, Reverse<u64>)>,
    arrivals: u64,
    running: usize,
    /// The tokens taken from the jobserver. A build script also has the implicit token with which
    /// Cargo started it, so it may run one process more than it has tokens here.
    tokens: Vec<Acquired>,
    /// How many tokens the helper thread is still waiting for.
    requested: usize,
    is_closed: bool,
}

impl State {
    fn return_spare_tokens(&mut self) {
        self.tokens.truncate((self.running + self.waiting.len()).saturating_sub(1));
    }
}

/// The right to run `width` processes.
pub(super) struct Slot<'a> {
    slots: &'a JobSlots,
    pub width: usize,
}

impl JobSlots {
    pub fn new(limit: usize, is_under_cargo: bool) -> Self {
        let shared = Arc::<Shared>::default();
        let jobserver = if is_under_cargo { join_jobserver(Arc::clone(&shared)) } else { None };
        Self { shared, jobserver, limit }
    }

    /// Waits for a slot, or returns `None` after [`close`](Self::close). A step that can use up to
    /// `width` processes gets more than one only if no other step wants them.
    pub fn acquire(&self, priority: u64, width: usize) -> Option<Slot<'_>> {
        let mut state = lock(&self.shared.state);
        state.arrivals += 1;
        let ticket = (priority, Reverse(state.arrivals));
        state.waiting.push(ticket);
        self.request_tokens(&mut state);
        loop {
            if state.is_closed {
                return None;
            }
            if state.waiting.peek() == Some(&ticket) && state.running < self.capacity(&state) {
                break;
            }
            state = self.shared.changed.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        state.waiting.pop();
        state.running += 1;
        self.shared.changed.notify_all();
        drop(state);
        let mut slot = Slot { slots: self, width: 1 };
        slot.widen(width);
        Some(slot)
    }

    /// Turns away every step that waits, and every later one.
    pub fn close(&self) {
        lock(&self.shared.state).is_closed = true;
        self.shared.changed.notify_all();
    }

    fn capacity(&self, state: &State) -> usize {
        if self.jobserver.is_some() { self.limit.min(state.tokens.len() + 1) } else { self.limit }
    }

    fn request_tokens(&self, state: &mut State) {
        let Some(Jobserver { helper, .. }) = &self.jobserver else { return };
        let wanted = self.limit.min(state.running + state.waiting.len());
        while 1 + state.tokens.len() + state.requested < wanted {
            state.requested += 1;
            lock(helper).request_token();
        }
    }
}

fn join_jobserver(shared: Arc<Shared>) -> Option<Jobserver> {
    static CARGO: OnceLock<Option<Client>> = OnceLock::new();
    // SAFETY: Cargo passes its jobserver's descriptors to a build script, and they are taken over
    // only once. The `true` checks that they are still pipes.
    let client =
        CARGO.get_or_init(|| unsafe { Client::from_env_ext(true) }.client.ok()).as_ref()?;
    let helper = client.clone().into_helper_thread(move |token| {
        let mut state = lock(&shared.state);
        state.requested -= 1;
        state.tokens.extend(token);
        state.return_spare_tokens();
        shared.changed.notify_all();
    });
    Some(Jobserver { client, helper: Mutex::new(helper.ok()?) })
}

impl Slot<'_> {
    /// Widens this slot to at most `width` processes, as far as no other step wants them.
    fn widen(&mut self, width: usize) {
        let JobSlots { shared, jobserver, limit } = self.slots;
        let mut state = lock(&shared.state);
        while self.width < width && state.waiting.is_empty() && state.running < *limit {
            if let Some(Jobserver { client, .. }) = jobserver {
                let Ok(Some(token)) = client.try_acquire() else { break };
                state.tokens.push(token);
            }
            state.running += 1;
            self.width += 1;
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = lock(&self.slots.shared.state);
        state.running -= self.width;
        state.return_spare_tokens();
        self.slots.shared.changed.notify_all();
    }
}
