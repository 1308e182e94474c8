# A prior.npz that viewsel wrote.
_target_: viewsel.prior.examples.SavedPrior
path: ???
