//! Values that are computed once, however many threads ask for them.

use std::any::Any;
use std::collections::HashMap;
use std::hash::Hash;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

/// Locks a mutex, even a poisoned one. The thread that panicked reports its own failure.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The place for one value. It hides the value's type, since rustc is slow to compile the code for
/// maps and locks anew for each type.
type Cell = OnceLock<Box<dyn Any + Send + Sync>>;

/// A map whose values are computed on first use.
pub struct Memo<K, V>(Mutex<HashMap<K, Arc<Cell>>>, PhantomData<V>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(Mutex::default(), PhantomData)
    }
}

impl<K: Eq + Hash, V: Any + Clone + Send + Sync> Memo<K, V> {
    /// Returns the value for `key`, and computes it if it is new. Other threads that want the same
    /// key wait for the result, while those that want other keys go on.
    pub fn get(&self, key: K, compute: impl FnOnce() -> V) -> V {
        let cell = Arc::clone(lock(&self.0).entry(key).or_default());
        let compute: Box<dyn FnOnce() -> Box<dyn Any + Send + Sync>> =
            Box::new(|| Box::new(compute()));
        cell.get_or_init(compute).downcast_ref::<V>().expect("every value is a `V`").clone()
    }
}
