import numpy as np
import pandas as pd

ROWS = 50_000
LOOKUPS = 150

rng = np.random.default_rng(9)
ledger = pd.DataFrame({"receipt": rng.permutation(ROWS), "amount": rng.gamma(2.0, 30.0, ROWS)})
by_receipt = ledger.set_index("receipt")

total = 0.0
for receipt in rng.integers(0, ROWS, LOOKUPS):
    total += ledger.set_index("receipt").at[receipt, "amount"]  # blame
print(round(total, 2))
