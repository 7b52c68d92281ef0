//! Ways to weaken a rule, to show that a check can fail. They live in the node's model and in the harness.

/// One rule, weakened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flaw {
    /// A ledger outlives a restart.
    NoIncarnation,
    /// A ledger outlives a change of term.
    NoTerm,
    /// An epoch is the call's nonce alone.
    ReusedNonce,
    /// An epoch is born old.
    NoQuarantine,
    /// A report counts whichever epoch it names.
    AgeOfAnyEpoch,
    /// Quarantine lasts for the claimant's lease.
    OwnLeaseQuarantine,
    /// An entry is over after the watcher's lease.
    OwnLeaseWatch,
    /// Work starts on a majority of claims.
    NoConfirm,
    /// As `NoConfirm`, with the token picked when the claim is sent.
    OneCall,
    /// A confirm creates an absent entry.
    ConfirmHeals,
    /// A confirm goes to every node, and matches the attempt rather than the stamp.
    LooseConfirm,
    /// A renewal swaps on any stamp that it has been shown.
    EagerSwap,
    /// A renewal overwrites any entry.
    BlindHeal,
    /// An answer counts after the deadline.
    Revive,
    /// Nobody asks the witnesses about a confirm or a renewal.
    NoAuthority,
    /// One witness elects a primary.
    MinorityTerm,
    /// Without `INFO`, a new connection is trusted at once.
    NoWaitWhenBlind,
    /// Without `INFO`, stamps are remembered across connections.
    KeepStampsWhenBlind,
    /// Another client's lock key refuses nothing.
    IgnoreForeignKey,
    /// Only a claim sets the lock key.
    KeyOnlyOnClaim,
    /// A release deletes whoever's lock key.
    ReleaseAnyKey,
}

/// The flaws of one run.
pub type Flaws = &'static [Flaw];
