"""Every Python that a test starts reads this first.

Most of them do little but import and end. By default a fifth of that time goes to looking for garbage.
"""

import atexit
import gc

gc.set_threshold(200_000)
atexit.register(gc.freeze)
