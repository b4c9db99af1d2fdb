import os
import sys

# uv compiles nothing, and containers often forbid saving bytecode. Each process would then compile torch again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
