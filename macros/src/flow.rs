//! The paths through a body, and a way to follow all of them at once.

use std::collections::BTreeSet;

use proc_macro2::Span;

/// Control flow with everything but hook calls taken out.
pub(crate) enum Flow {
    /// The hook call with this index.
    Call(usize),
    Sequence(Vec<Flow>),
    /// Exactly one of the arms runs.
    Branch(Vec<Arm>),
    /// Repeats until something jumps out of it.
    Loop(Target, Box<Flow>),
    /// A labelled block.
    Block(Target, Box<Flow>),
    Break(Target),
    Continue(Target),
    Return(DetourId),
    /// The path never finishes a render, so no rule is about it.
    Diverge,
}

pub(crate) struct Arm {
    pub(crate) detour: DetourId,
    pub(crate) flow: Flow,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target(pub(crate) usize);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DetourId(pub(crate) usize);

/// A place where a path can go around a hook call, kept to underline it.
pub(crate) struct Detour {
    pub(crate) span: Span,
    pub(crate) kind: DetourKind,
}

#[derive(Clone, Copy)]
pub(crate) enum DetourKind {
    MissingElse,
    Branch,
    MatchArm,
    ShortCircuit(&'static str),
    Return,
}

pub(crate) enum Event<'a> {
    Call(usize),
    Enter { arm: &'a Arm, among: &'a [Arm] },
    Return(DetourId),
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Jump {
    Break(Target),
    Continue(Target),
    Return,
}

impl Flow {
    pub(crate) const EMPTY: Self = Self::Sequence(Vec::new());

    /// Carries a state along every path, and returns the states in which a render can end.
    pub(crate) fn final_states<S: Ord + Clone>(
        &self,
        start: S,
        advance: impl FnMut(S, &Event<'_>) -> S,
    ) -> BTreeSet<S> {
        let mut walk = Walk { advance, jumps: BTreeSet::new() };
        let mut ends = walk.through(self, BTreeSet::from([start]));
        ends.extend(walk.land(Jump::Return));
        ends
    }

    pub(crate) fn any(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::Sequence(steps) => steps.iter().any(|step| step.any(test)),
                Self::Branch(arms) => arms.iter().any(|arm| arm.flow.any(test)),
                Self::Loop(_, body) | Self::Block(_, body) => body.any(test),
                _ => false,
            }
    }
}

struct Walk<S, F> {
    advance: F,
    /// Paths that have jumped and not yet landed.
    jumps: BTreeSet<(Jump, S)>,
}

impl<S: Ord + Clone, F: FnMut(S, &Event<'_>) -> S> Walk<S, F> {
    fn through(&mut self, flow: &Flow, states: BTreeSet<S>) -> BTreeSet<S> {
        match flow {
            Flow::Call(index) => self.apply(states, &Event::Call(*index)),
            Flow::Sequence(steps) => {
                steps.iter().fold(states, |states, step| self.through(step, states))
            }
            Flow::Branch(arms) => {
                let mut after = BTreeSet::new();
                for arm in arms {
                    let entered = self.apply(states.clone(), &Event::Enter { arm, among: arms });
                    after.extend(self.through(&arm.flow, entered));
                }
                after
            }
            Flow::Loop(target, body) => {
                let (mut seen, mut fresh) = (states.clone(), states);
                while !fresh.is_empty() {
                    fresh = self.through(body, fresh);
                    fresh.extend(self.land(Jump::Continue(*target)));
                    fresh.retain(|state| seen.insert(state.clone()));
                }
                self.land(Jump::Break(*target))
            }
            Flow::Block(target, body) => {
                let mut after = self.through(body, states);
                after.extend(self.land(Jump::Break(*target)));
                after
            }
            Flow::Break(target) => self.jump(Jump::Break(*target), states),
            Flow::Continue(target) => self.jump(Jump::Continue(*target), states),
            Flow::Return(detour) => {
                let states = self.apply(states, &Event::Return(*detour));
                self.jump(Jump::Return, states)
            }
            Flow::Diverge => BTreeSet::new(),
        }
    }

    fn apply(&mut self, states: BTreeSet<S>, event: &Event<'_>) -> BTreeSet<S> {
        states.into_iter().map(|state| (self.advance)(state, event)).collect()
    }

    fn jump(&mut self, jump: Jump, states: BTreeSet<S>) -> BTreeSet<S> {
        self.jumps.extend(states.into_iter().map(|state| (jump, state)));
        BTreeSet::new()
    }

    fn land(&mut self, jump: Jump) -> BTreeSet<S> {
        self.jumps.extract_if(.., |(kind, _)| *kind == jump).map(|(_, state)| state).collect()
    }
}
