"""`python -m src.train` in a checkout, or `python -m tellframe.train`: the same as `tellframe train`."""

from tellframe.cli.train import main

if __name__ == "__main__":
    main()
