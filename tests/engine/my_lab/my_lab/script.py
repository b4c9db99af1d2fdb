"""Acts on import, as scripts do. A checkpoint must not be able to start it."""

import os

from torch import nn

os.environ["MY_LAB_SCRIPT_RAN"] = "1"


class Run(nn.Module):
    pass
