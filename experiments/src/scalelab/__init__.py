"""Reproducible experiments on how jobs behave as their data changes."""


def load_ipython_extension(shell: object) -> None:
    """`%load_ext scalelab` gives a notebook `%watch`."""
    from scalelab.profiling.watch.magic import add_magic

    add_magic(shell)
