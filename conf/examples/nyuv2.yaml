# The prior of NYUDv2's training split, which ships with viewsel.
_target_: viewsel.prior.examples.Nyuv2
