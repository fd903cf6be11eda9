//! The primary context, created contexts, and each thread's stack of them.

use super::error::{Error, Result};
use super::handles::{ContextId, Handle};
use super::objects::{Context, StreamKind};
use super::state::Driver;

/// The bits of `CUctx_flags`.
const ALL_FLAGS: u32 = 0xff;
/// `CU_CTX_MAP_HOST`, which is always on.
const MAPS_HOST: u32 = 0x08;

impl Driver {
    /// The top of the calling thread's stack, which may be null or destroyed.
    pub fn top_context(&mut self) -> ContextId {
        self.thread().contexts.last().copied().unwrap_or(ContextId::NULL)
    }

    /// The current context, which must be usable.
    pub fn current(&mut self) -> Result<ContextId> {
        self.usable(ContextId::NULL)
    }

    /// Checks a context. Null stands for the current one.
    pub fn existing(&mut self, given: ContextId) -> Result<ContextId> {
        let context = if given == ContextId::NULL { self.top_context() } else { given };
        if self.contexts.has(context) {
            Ok(context)
        } else if context == self.primary || context != given {
            Err(Error::ContextIsDestroyed)
        } else {
            Err(Error::InvalidContext)
        }
    }

    /// Like [`existing`](Self::existing), but also fails after a fault.
    pub fn usable(&mut self, given: ContextId) -> Result<ContextId> {
        let context = self.existing(given)?;
        self.check_for_fault()?;
        Ok(context)
    }

    fn current_mut(&mut self) -> Result<&mut Context> {
        let context = self.current()?;
        self.contexts.get_mut(context)
    }

    pub fn push_context(&mut self, context: ContextId) -> Result<()> {
        if context == ContextId::NULL {
            return Err(Error::InvalidValue);
        }
        if context != self.primary {
            self.contexts.get(context)?;
        }
        self.thread().contexts.push(context);
        Ok(())
    }

    pub fn pop_context(&mut self) -> Result<ContextId> {
        self.thread().contexts.pop().ok_or(Error::InvalidContext)
    }

    pub fn set_current(&mut self, context: ContextId) -> Result<()> {
        if context != ContextId::NULL && context != self.primary {
            self.contexts.get(context)?;
        }
        let stack = &mut self.thread().contexts;
        stack.pop();
        if context != ContextId::NULL {
            stack.push(context);
        }
        Ok(())
    }

    pub fn create_context(&mut self, flags: u32) -> Result<ContextId> {
        let context = ContextId::unused();
        self.start_context(context, checked_flags(flags)?)?;
        self.thread().contexts.push(context);
        Ok(context)
    }

    pub fn destroy_context(&mut self, context: ContextId) -> Result<()> {
        if context == ContextId::NULL {
            return Err(Error::InvalidValue);
        }
        if context == self.primary {
            return Err(Error::InvalidContext);
        }
        self.end_context(context)?;
        if self.top_context() == context {
            self.thread().contexts.pop();
        }
        Ok(())
    }

    pub fn retain_primary(&mut self) -> Result<ContextId> {
        if !self.contexts.has(self.primary) {
            self.start_context(self.primary, self.primary_flags)?;
        }
        self.primary_users += 1;
        Ok(self.primary)
    }

    pub fn release_primary(&mut self) -> Result<()> {
        self.primary_users = self.primary_users.checked_sub(1).ok_or(Error::InvalidContext)?;
        if self.primary_users == 0 { self.reset_primary() } else { Ok(()) }
    }

    pub fn reset_primary(&mut self) -> Result<()> {
        self.primary_flags = 0;
        if self.contexts.has(self.primary) { self.end_context(self.primary) } else { Ok(()) }
    }

    /// The primary context's flags, and whether it is active.
    pub fn primary_state(&self) -> (u32, bool) {
        (self.primary_flags, self.contexts.has(self.primary))
    }

    pub fn set_primary_flags(&mut self, flags: u32) -> Result<()> {
        self.primary_flags = checked_flags(flags)?;
        if let Ok(context) = self.contexts.get_mut(self.primary) {
            context.flags = flags;
        }
        Ok(())
    }

    fn start_context(&mut self, handle: ContextId, flags: u32) -> Result<()> {
        self.check_for_fault()?;
        let context = Context {
            id: self.new_id(),
            flags,
            legacy_stream: self.add_stream(handle, StreamKind::Legacy, 0),
            limits: Default::default(),
            cache_config: 0,
            blocking_work: Default::default(),
            all_work: Default::default(),
        };
        self.contexts.put(handle, context);
        Ok(())
    }

    /// Waits for a context's work, and destroys all that belongs to it.
    fn end_context(&mut self, context: ContextId) -> Result<()> {
        self.drain(context)?;
        for stream in self.streams.select(&|stream| stream.context == context) {
            self.failures.retain(|failure| failure.queue.stream != stream);
            self.remove_stream(stream)?;
        }
        for event in self.events.select(&|event| event.context == context) {
            self.events.remove(event)?;
        }
        for module in self.modules.select(&|module| module.context == context) {
            self.remove_module(module)?;
        }
        self.free_buffers_of(context);
        self.contexts.remove(context).map(drop)
    }

    pub fn context_id(&mut self, context: ContextId) -> Result<u64> {
        let context = self.usable(context)?;
        Ok(self.contexts.get(context)?.id)
    }

    pub fn context_flags(&mut self) -> Result<u32> {
        Ok(self.current_mut()?.flags | MAPS_HOST)
    }

    pub fn set_context_flags(&mut self, flags: u32) -> Result<()> {
        self.current_mut()?.flags = checked_flags(flags)?;
        Ok(())
    }

    /// The current context's `CUfunc_cache`, which changes only a real GPU's speed.
    pub fn cache_config(&mut self) -> Result<&mut u32> {
        Ok(&mut self.current_mut()?.cache_config)
    }

    /// The value of a `CUlimit`. The defaults are an H100's.
    pub fn limit(&mut self, limit: u32) -> Result<usize> {
        let default = match limit {
            0 => 1024,
            1 => 8_650_752,
            2 => 8 << 20,
            4 => 2048,
            5 => 64,
            6 | 8 => 0,
            7 => self.gpu.limits.shared_per_block_opt_in as usize,
            3 | 9 | 10 => return Err(Error::UnsupportedLimit),
            _ => return Err(Error::InvalidValue),
        };
        Ok(self.current_mut()?.limits.get(&limit).copied().unwrap_or(default))
    }

    pub fn set_limit(&mut self, limit: u32, value: usize) -> Result<()> {
        self.limit(limit)?;
        // The later limits only describe the context.
        if limit > 6 {
            return Err(Error::InvalidValue);
        }
        self.current_mut()?.limits.insert(limit, value);
        Ok(())
    }

    /// Drops the state of a thread that has ended.
    pub fn forget_thread(&mut self, thread: u64) {
        for stream in self.threads.remove(&thread).unwrap_or_default().streams {
            // The stream is gone already if its context is.
            let _ = self.remove_stream(stream);
        }
    }
}

fn checked_flags(flags: u32) -> Result<u32> {
    if flags & !ALL_FLAGS == 0 { Ok(flags) } else { Err(Error::InvalidValue) }
}
