//! Those who are to hear of something only once it is durable.

use serde::Serialize;

use crate::base::error::Error;
use crate::runtime::command::Caller;
use crate::store::{Answer, RequestId};

type Waiter = Box<dyn FnOnce(Result<(), Error>) + Send + Sync>;

#[derive(Default)]
pub(in crate::runtime) struct Callers {
    here: Vec<Waiter>,
    /// They are stored with the next write.
    pub(super) elsewhere: Vec<Answer>,
}

impl Callers {
    pub fn answer<T: Serialize + Send + Sync + 'static>(
        &mut self,
        caller: Caller<T>,
        answer: Result<T, Error>,
    ) {
        match caller {
            Caller::Here(caller) => {
                self.when_stored(move |stored| drop(caller.send(stored.and(answer))))
            }
            Caller::Elsewhere(request) => self.elsewhere.push(Answer::new(request, answer)),
        }
    }

    pub fn when_stored(&mut self, waiter: impl FnOnce(Result<(), Error>) + Send + Sync + 'static) {
        self.here.push(Box::new(waiter));
    }

    /// The requests that are obeyed, which the store does not know yet.
    pub fn answered_requests(&self) -> Vec<RequestId> {
        self.elsewhere.iter().map(|answer| answer.request).collect()
    }

    pub fn tell(&mut self, stored: &Result<(), Error>) {
        for waiter in std::mem::take(&mut self.here) {
            waiter(stored.clone());
        }
    }
}
