"""The global random generators, through which one node's seed or draws can reach the next."""

import pickle
import random
import sys
from importlib import import_module

# Library -> its generator's state, pickled.
States = dict[str, bytes]

# Torch seeds itself with far more bits than people do.
_LARGEST_CHOSEN_SEED = 2**32


def states() -> States:
    found: dict[str, object] = {"random": random.getstate()}
    if "numpy" in sys.modules:
        found["numpy"] = import_module("numpy.random").get_state(legacy=False)
    torch = sys.modules.get("torch")
    if torch and torch.initial_seed() <= _LARGEST_CHOSEN_SEED:
        devices = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        found["torch"] = [state.tolist() for state in (torch.get_rng_state(), *devices)]
    return {library: pickle.dumps(state) for library, state in found.items()}


def changed_since(before: States) -> States:
    return {library: state for library, state in states().items() if before.get(library) != state}


def restore(saved: States) -> None:
    for library, pickled in saved.items():
        state = pickle.loads(pickled)
        if library == "random":
            random.setstate(state)
        elif library == "numpy":
            import_module("numpy.random").set_state(state)
        else:
            torch = import_module("torch")
            own, *devices = (torch.tensor(each, dtype=torch.uint8) for each in state)
            torch.set_rng_state(own)
            if devices:
                torch.cuda.set_rng_state_all(devices)
            else:  # None had been used yet, so each still starts from the seed.
                torch.cuda.manual_seed_all(torch.initial_seed())


def start_afresh(seeded_on_import: States) -> None:
    """As in a new process, whatever the job before this one drew."""
    random.seed()
    if "numpy" in sys.modules:
        import_module("numpy.random").seed()
    if torch := sys.modules.get("torch"):
        torch.seed()
    restore(seeded_on_import)
