"""What the names of a table's columns mean."""

import re

CURVE, CURVE_X = "_curve", "_curve_x"
# val_loss and loss.policy, but not steps_to_low_loss.
LOSS = re.compile(r"(?!.*_to_)(.*[\W_])?loss(es)?([\W_].*)?", re.IGNORECASE)
NONE = "none"  # an option that is set to `None`, as it is typed: a `groupby` would drop a NaN
